"""Suggests known operator names that resemble an unknown one."""

from collections.abc import Iterable, Sequence

from codegen.diagnostics import closest, listed, quoted
from codegen.model.schema import OperatorName


def suggestion(
    name: OperatorName, overloads: Sequence[OperatorName], bare_names: Iterable[str]
) -> str:
    """Returns a note with the name's real `overloads`, or else the closest of `bare_names`."""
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
