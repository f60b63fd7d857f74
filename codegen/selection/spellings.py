"""Parses an operator's name in C++, Python or FX style, and suggests names for a misspelt one."""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import NamedTuple

from codegen.diagnostics import closest, listed, quoted
from codegen.model.schema import OperatorName
from codegen.runtimes import runtime_namespaces

_NAME = re.compile(r"(?:([A-Za-z_]\w*)::)?([A-Za-z_]\w*)(?:\.(\w+))?", re.ASCII)
_PYTHON_PREFIX = (
    r"torch\._?ops\.|exir_ops\.(?:edge|backend)\."
    r"|executorch\.exir\.dialects\.(?:edge|backend)\._?ops\."
)
_NODE_PREFIX = r"executorch_exir_dialects_(?:edge|backend)__ops_|torch_ops_"
_MAX_UNDERSCORES = 24  # To bound the work, a word with more `_` is not read as an FX node's name.


class KnownOperators(NamedTuple):
    """The operators that a run's schema and kernel files define, to resolve ambiguous names."""

    namespaces: Collection[str] = ()
    overloads: Callable[[OperatorName], Sequence[OperatorName]] = lambda _: ()

    def has(self, text: str) -> bool:
        """Returns whether `text` names a known operator."""
        name, is_exact = parse_name(text, self.namespaces) or (None, False)
        overloads = self.overloads(name) if name else ()
        return name in overloads if is_exact else bool(overloads)


def _with_colons(text: str, namespaces: Collection[str]) -> str:
    """Turns a Python path such as `torch.ops.aten.add.Tensor` into `aten::add.Tensor`."""
    if "::" in text or "." not in text:
        return text
    prefix = re.match(_PYTHON_PREFIX, text)
    first, _, rest = text[prefix.end() if prefix else 0 :].partition(".")
    has_namespace = prefix or "." in rest or first in namespaces or first in runtime_namespaces()
    return f"{first}::{rest}" if has_namespace else text


def parse_name(text: str, namespaces: Collection[str] = ()) -> tuple[OperatorName, bool] | None:
    """Returns the name and whether it gives an overload, or None if `text` is not a name.

    `namespaces` has the custom namespaces, which distinguish `acme.scale` from `add.Tensor`.
    """
    match = _NAME.fullmatch(_with_colons(text, namespaces))
    if match is None:
        return None
    namespace, name, overload = match.groups("")
    is_exact = bool(overload)
    # `default` is Python's name for the empty overload, but a real overload of some prim ops.
    if overload == "default" and namespace != "executorch_prim":  # As in `et_view.default`.
        overload = ""
    return OperatorName(namespace or "aten", name, overload), is_exact


def is_qualified(text: str, namespaces: Collection[str] = ()) -> bool:
    """Returns whether `text` is a name with a namespace, and so cannot be an ordinary word."""
    if "::" in text:
        return _NAME.fullmatch(text) is not None
    first = text.partition(".")[0]
    is_dotted = first != text and (first in namespaces or first in runtime_namespaces())
    has_prefix = is_dotted or re.match(_PYTHON_PREFIX, text) or re.match(_NODE_PREFIX, text)
    return bool(has_prefix or text.startswith("aten_")) and parse_name(text, namespaces) is not None


def parse_node_name(text: str, known: KnownOperators) -> OperatorName | None:
    """Returns the operator of a graph node's name, such as `aten_add_Tensor` or `aten_t_default_2`.

    The known schemas decide which `_` starts the overload. Raises ValueError if that is unclear.
    """
    if "_" not in text or not text.isidentifier():
        return None
    prefix = re.match(_NODE_PREFIX, text)
    flat = text[prefix.end() :] if prefix else text
    namespaces = [n for n in {*known.namespaces, *runtime_namespaces()} if flat.startswith(f"{n}_")]
    if not (prefix or namespaces) or flat.count("_") > _MAX_UNDERSCORES or known.has(text):
        return None
    found: dict[OperatorName, None] = {}
    for namespace in sorted(namespaces):
        rest = re.sub(r"_[0-9]+$", "", flat[len(namespace) + 1 :])
        for cut in (match.start() for match in re.finditer("(?<=.)_", rest)):
            for name in known.overloads(OperatorName(namespace, rest[:cut])):
                if (name.overload or "default").lower() == rest[cut + 1 :].lower():
                    found[name] = None
        if not found and (prefix or namespace == "aten") and rest.endswith("_default"):
            found[OperatorName(namespace, rest.removesuffix("_default"))] = None
    if len(found) > 1:
        choices = " or ".join(quoted(name.qualified) for name in found)
        raise ValueError(f"{quoted(text)} is ambiguous: it may be {choices}")
    if prefix and not found:
        raise ValueError(f"cannot split {quoted(flat)} into a known operator and overload")
    return next(iter(found), None)


def suggestion(
    name: OperatorName, overloads: Sequence[OperatorName], bare_names: Iterable[str]
) -> str:
    """Returns a hint that lists `overloads` or, if there are none, the closest `bare_names`."""
    if overloads:
        qualified = [other.qualified for other in overloads]
        nearest = closest(name.qualified, qualified, 0.85)[:1] if name.overload else []
        return f"the overloads of {name.bare} are {listed(dict.fromkeys([*nearest, *qualified]))}"
    # Namespaces stay out of the comparison: a shared prefix makes any two names look alike.
    by_name: dict[str, list[str]] = {}
    for bare in sorted(bare_names):
        by_name.setdefault(bare.partition("::")[2], []).append(bare)
    found = closest(name.name, by_name)
    if found and found[0].lower() == name.name.lower():
        del found[1:]
    matches = [closest(name.bare, by_name[match], 0)[0] for match in found]
    matches = [m for m in matches if m.startswith(f"{name.namespace}::")] or matches[:1]
    return f"did you mean {' or '.join(map(quoted, matches))}?" if matches else ""
