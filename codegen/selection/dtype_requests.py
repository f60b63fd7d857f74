"""Reads the items of `--keep-dtypes` and `--narrow-dtypes`."""

import re
from collections.abc import Iterable

from codegen.diagnostics import Position, Report, did_you_mean, fault, quoted
from codegen.model.dtypes import OperatorPattern, ScalarType
from codegen.model.types import NAMED_CONSTANTS, BaseType
from codegen.selection.spellings import parse_name

_KEEP_FLAG = Position("--keep-dtypes")
_NARROW_FLAG = Position("--narrow-dtypes")
_DTYPES: dict[str, ScalarType | None] = {
    **{name: ScalarType(n) for name, n in NAMED_CONSTANTS[BaseType.SCALAR_TYPE].items()},
    **{dtype.name.lower(): dtype for dtype in ScalarType},
    "all": None,
}


def read_dtype_requests(items: Iterable[str], report: Report) -> list[OperatorPattern]:
    """Parses the items of `--keep-dtypes`, such as `aten::add=Half,Int`."""
    requests = []
    for item in items:
        with report.collecting():
            requests.append(_request(item))
    return requests


def _request(item: str) -> OperatorPattern:
    operator, _, rest = (part.strip() for part in item.partition("="))
    parsed, words = parse_name(operator), re.findall(r"[^\s,]+", rest)
    if not words or not (parsed or operator == "*"):
        hint = "write OPERATOR=DTYPE,..., as in 'aten::add=Half,Int' or '*=Double'"
        raise fault(f"{quoted(item)} is not of the form OPERATOR=DTYPE", _KEEP_FLAG, hint)
    names = [word.lower().removeprefix("torch.") for word in words]
    for word, name in zip(words, names, strict=True):
        if name not in _DTYPES:
            hint = did_you_mean(name, [*_DTYPES, *ScalarType.__members__])
            raise fault(f"unknown dtype {quoted(word)}", _KEEP_FLAG, hint)
    dtypes = tuple(_DTYPES[name] for name in names)
    if parsed:
        return OperatorPattern(parsed[0].qualified, None, parsed[0], dtypes)
    return OperatorPattern("*", None, None, dtypes)


def read_operator_patterns(items: Iterable[str], report: Report) -> list[OperatorPattern]:
    """Parses the items of `--narrow-dtypes`: operator names, `NAMESPACE::*` or `*`."""
    patterns = []
    for word in (word for item in items for word in re.findall(r"[^\s,;]+", item)):
        if whole := re.fullmatch(r"(?:(\w+)::)?\*", word):
            patterns.append(OperatorPattern(word, whole[1], None))
        elif parsed := parse_name(word):
            patterns.append(OperatorPattern(word, parsed[0].namespace, parsed[0]))
        else:
            report.error(f"{quoted(word)} is not an operator, 'NAMESPACE::*' or '*'", _NARROW_FLAG)
    return patterns
