"""Accounts for every requested name: it is defined, the runtime provides it, or it is unknown."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import NamedTuple

from codegen.diagnostics import Note, Report, Severity, closest, counted, quoted
from codegen.model.schema import OperatorName
from codegen.selection.runtime_operators import RuntimeOperators
from codegen.selection.sources import Request, Selection

_MOST_SUGGESTED = 50  # Each search takes some milliseconds.
_MOST_LISTED = 12


class Known(NamedTuple):
    """What a target has to offer."""

    overloads: Callable[[OperatorName], list[OperatorName]]  # Those of a name's bare name.
    bare_names: Callable[[], Iterable[str]]
    runtime: RuntimeOperators
    searched: str  # For a note: where the definitions were looked for.
    problem: str = "unknown operator"


class Account(NamedTuple):
    """The requests that no definition answers."""

    provided: list[Request]
    missing: list[Request]


def account_for(requests: Iterable[Request], known: Known) -> Account:
    runtime = known.runtime
    account = Account([], [])
    for request in requests:
        if not any(map(request.covers, known.overloads(request.name))):
            names = runtime.wholly if request.covers_all_overloads else runtime.overloads
            is_provided = request.name.qualified in names
            (account.provided if is_provided else account.missing).append(request)
    return account


def report_account(
    account: Account, selection: Selection, known: Known, severity: Severity, report: Report
) -> None:
    places: dict[OperatorName, list[Request]] = {}
    for request in account.missing:
        places.setdefault(request.name, []).append(request)
    candidates = {*known.bare_names(), *known.runtime.wholly} if places else set()
    for number, (name, (first, *others)) in enumerate(places.items()):
        also = [Note("also asked for here", r.position) for r in others[:_MOST_LISTED]]
        report.add(
            severity,
            f"{known.problem} {quoted(name.qualified)}",
            first.position,
            suggestion(name, known, candidates if number < _MOST_SUGGESTED else ()),
            *(note for note in also if note.position != first.position),
            f"searched {known.searched}",
        )
    _warn_of_built_in_namesakes(account, selection, known, report)
    if provided := len({request.name for request in account.provided}):
        report.add("note", f"the runtime provides {counted(provided, 'selected operator')} itself")


def suggestion(name: OperatorName, known: Known, candidates: Iterable[str]) -> str:
    """The overloads that do exist, or else the closest names."""
    overloads = [other.qualified for other in known.overloads(name)]
    if name.overload:
        overloads += sorted(o for o in known.runtime.overloads if o.partition(".")[0] == name.bare)
    if overloads:
        nearest = closest(name.qualified, overloads, 0.85)[:1] if name.overload else []
        listed = _listed(list(dict.fromkeys([*nearest, *overloads])))
        return f"the overloads of {name.bare} are {listed}"
    # Namespaces stay out of the comparison: a shared prefix makes any two names look alike.
    by_name: dict[str, list[str]] = {}
    for bare in sorted(candidates):
        by_name.setdefault(bare.partition("::")[2], []).append(bare)
    found = closest(name.name, by_name)
    if found and found[0].lower() == name.name.lower():
        del found[1:]
    matches = [closest(name.bare, by_name[match], 0)[0] for match in found]
    matches = [m for m in matches if m.startswith(f"{name.namespace}::")] or matches[:1]
    return f"did you mean {' or '.join(map(quoted, matches))}?" if matches else ""


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - _MOST_LISTED} more" if len(names) > _MOST_LISTED else ""
    return ", ".join(names[:_MOST_LISTED]) + more


def _warn_of_built_in_namesakes(
    account: Account, selection: Selection, known: Known, report: Report
) -> None:
    """`aten::add` without its overloads is the built-in for two numbers: seldom what is meant."""
    from_models = {r for s in selection.sources if s.kind == "model" for r in s.requests}
    for request in account.provided:
        if request.name.overload or request in from_models or not request.entry.is_root_operator:
            continue
        overloads = known.overloads(request.name)
        if overloads and not any(map(selection.wants, overloads)):
            report.warning(
                f"{quoted(request.name.bare)} without its overloads is only a built-in",
                request.position,
                f"those with a wrapper are {_listed([name.qualified for name in overloads])}",
                "name one of them, or set 'include_all_overloads: true'",
            )
