"""The ways in which people and tools write an operator's name."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from codegen.diagnostics import quoted
from codegen.model.schema import OperatorName
from codegen.runtimes import runtime_namespaces

_NAME = re.compile(r"(?:([A-Za-z_]\w*)::)?([A-Za-z_]\w*)(?:\.(\w+))?", re.ASCII)
_PYTHON_PATH = re.compile(
    r"torch\.(?:_?ops\.)|executorch\.exir\.dialects\.(?:edge|backend)\._?ops\.|exir_ops\.(?:edge|backend)\."
)
_FLATTENED_PATH = re.compile(r"executorch_exir_dialects_(?:edge|backend)__ops_|torch_ops_")
_MOST_FLATTENED_PARTS = 24


class KnownOperators(NamedTuple):
    """What a run's operator sources define, for the spellings that need it."""

    namespaces: Collection[str] = ()
    overloads: Callable[[OperatorName], Sequence[OperatorName]] = lambda _: ()

    def has(self, text: str) -> bool:
        """Whether `text` names one of them."""
        name, is_exact = parse_name(text, self.namespaces) or (None, False)
        overloads = self.overloads(name) if name else ()
        return name in overloads if is_exact else bool(overloads)


def _with_colons(text: str, namespaces: Collection[str]) -> str:
    if "::" in text or "." not in text:
        return text
    prefix = _PYTHON_PATH.match(text)
    first, _, rest = text[prefix.end() if prefix else 0 :].partition(".")
    has_namespace = prefix or "." in rest or first in namespaces or first in runtime_namespaces()
    return f"{first}::{rest}" if has_namespace else text


def parse_name(text: str, namespaces: Collection[str] = ()) -> tuple[OperatorName, bool] | None:
    """The name, and whether it stands for one overload. None if `text` is no name.

    `namespaces` are the user's own, which tell `acme.scale` from `add.Tensor`.
    """
    match = _NAME.fullmatch(_with_colons(text, namespaces))
    if match is None:
        return None
    namespace, name, overload = match.groups("")
    is_exact = bool(overload)
    if overload == "default" and namespace != "executorch_prim":  # There it is a real name.
        overload = ""
    return OperatorName(namespace or "aten", name, overload), is_exact


def is_qualified(text: str, namespaces: Collection[str] = ()) -> bool:
    """Whether `text` is a name with a namespace, which no ordinary word or module path is."""
    if "::" in text:
        return _NAME.fullmatch(text) is not None
    first = text.partition(".")[0]
    is_dotted = first != text and (first in namespaces or first in runtime_namespaces())
    is_marked = is_dotted or _PYTHON_PATH.match(text) or _FLATTENED_PATH.match(text)
    return bool(is_marked or text.startswith("aten_")) and parse_name(text, namespaces) is not None


def unflattened(text: str, known: KnownOperators) -> OperatorName | None:
    """Returns the operator of a graph node's name, such as `aten_add_Tensor` or `aten_t_default_2`.

    Only the schemas show where the overload starts. Raises ValueError if they leave that open.
    """
    if "_" not in text or not text.isidentifier():
        return None
    prefix = _FLATTENED_PATH.match(text)
    flat = text[prefix.end() :] if prefix else text
    spaces = [n for n in {*known.namespaces, *runtime_namespaces()} if flat.startswith(f"{n}_")]
    if not (prefix or spaces) or flat.count("_") > _MOST_FLATTENED_PARTS or known.has(text):
        return None
    found: dict[OperatorName, None] = {}
    for namespace in sorted(spaces):
        rest = re.sub(r"_[0-9]+$", "", flat[len(namespace) + 1 :])
        for cut in (match.start() for match in re.finditer("(?<=.)_", rest)):
            for name in known.overloads(OperatorName(namespace, rest[:cut])):
                if (name.overload or "default").lower() == rest[cut + 1 :].lower():
                    found[name] = None
        if not found and (prefix or namespace == "aten") and rest.endswith("_default"):
            found[OperatorName(namespace, rest.removesuffix("_default"))] = None
    if len(found) > 1:
        choices = " or ".join(quoted(name.qualified) for name in found)
        raise ValueError(f"{quoted(text)} may be {choices}")
    if prefix and not found:
        raise ValueError(f"no known schema shows where the overload starts in {quoted(flat)}")
    return next(iter(found), None)
