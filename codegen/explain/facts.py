"""Gathers what a plan says of its operators, as plain data. `--json` prints just this."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import TypedDict

from codegen.cpp.literals import comment
from codegen.model.function import NativeFunction
from codegen.model.schema import OperatorName
from codegen.pipeline.plan import Plan
from codegen.selection.accounting import suggestion
from codegen.selection.sources import Request

REASONS = {
    "selected": "selected",
    "not_requested": "not selected: no input asks for it",
    "not_root": "not selected: not a root, so it is only reached from other operators",
    "other_overload": "not selected: only another overload is asked for",
    "runtime": "not selected: provided by the runtime",
    "no_kernel": "not selected: no kernel",
    "refused": "not selected: it cannot be generated",
    "unknown": "not selected: no such operator is defined",
}


class Asker(TypedDict):
    position: str
    name: str
    is_root: bool
    provenance: list[str]


class Slot(TypedDict):
    name: str
    type: str
    holds: str


class Snippet(TypedDict):
    file: str
    text: str


class OperatorFacts(TypedDict):
    name: str
    selected: bool
    reason: str
    detail: str
    schema: str | None
    defined_at: str | None
    derived_from: str | None
    requested_by: list[Asker]
    kernel_library: str | None
    losing_libraries: list[str]
    files: list[str]
    calls: list[str]
    stack: list[Slot]
    code: list[Snippet]


class InputFacts(TypedDict):
    input: str
    kind: str
    names: int
    operators: int
    alone: int


class Summary(TypedDict):
    target: str
    operators: int
    includes_all: bool
    inputs: list[InputFacts]
    provided_by_runtime: list[str]
    missing: list[str]
    files: dict[str, dict[str, int]]


class Explainer:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._generated = {function.name: function for function in plan.functions}
        self._requests: dict[str, list[Request]] = {}
        for request in plan.selection.requests:
            self._requests.setdefault(request.name.bare, []).append(request)

    def names_under(self, name: OperatorName, is_exact: bool) -> list[OperatorName]:
        """The operators that a user's word stands for. Empty for a typo."""
        plan = self._plan
        found = [function.name for function in plan.defined(name)] + plan.known.overloads(name)
        asked = [request.name for request in self._requests.get(name.bare, ())]
        built_in = sorted(
            OperatorName.split(other)
            for other in plan.known.runtime.overloads
            if other.partition(".")[0] == name.bare
        )
        # Beside real overloads, the built-ins that nobody asks for are only noise.
        found += [other for other in built_in if is_exact or not found or other in asked]
        found += [r.name for r in plan.account.missing if r.name.bare == name.bare]
        return [other for other in dict.fromkeys(found) if other == name or not is_exact]

    def suggestion(self, name: OperatorName) -> str:
        known = self._plan.known
        return suggestion(name, known, {*known.bare_names(), *known.runtime.wholly})

    def operator(self, name: OperatorName, texts: Mapping[str, str]) -> OperatorFacts:
        plan, generated = self._plan, self._generated.get(name)
        function = generated or next((f for f in plan.defined(name) if f.name == name), None)
        reason, detail = self._reason(name, function)
        winner, *losers = [str(position) for position in plan.libraries(name)] or [""]
        code = [snippet for file in texts.items() for snippet in _snippets(*file, generated)]
        return OperatorFacts(
            name=name.qualified,
            selected=generated is not None,
            reason=reason,
            detail=detail,
            schema=str(function) if function else None,
            defined_at=str(function.position) if function else None,
            derived_from=function.derived_from.qualified
            if function and function.derived_from
            else None,
            requested_by=[
                Asker(
                    position=str(request.position),
                    name=request.name.qualified,
                    is_root=request.entry.is_root_operator,
                    provenance=list(request.entry.debug_info),
                )
                for request in self._requests.get(name.bare, ())
                if request.covers(name)
            ],
            kernel_library=winner or None,
            losing_libraries=losers,
            files=list(dict.fromkeys(snippet["file"] for snippet in code)),
            calls=plan.calls(generated) if generated else [],
            stack=[Slot(name=n, type=t, holds=h) for n, t, h in plan.slots(generated)]
            if generated
            else [],
            code=code,
        )

    def _reason(self, name: OperatorName, function: NativeFunction | None) -> tuple[str, str]:
        plan = self._plan
        requests = self._requests.get(name.bare, [])
        if name in self._generated:
            everything = plan.selection.selector.include_all_operators
            return "selected", "every operator is selected" if everything else ""
        if name in plan.refused:
            return plan.refused[name]
        if name.qualified in plan.known.runtime.overloads or plan.is_registered_already(name):
            return "runtime", ""
        if name not in plan.known.overloads(name):
            if function:
                return "no_kernel", f"searched {plan.known.searched}"
            return "unknown", self.suggestion(name)
        if any(request.covers(name) for request in requests):
            return "not_root", ""
        if others := sorted({request.name.qualified for request in requests}):
            return "other_overload", ", ".join(others)
        return "not_requested", ""

    def summary(self, texts: Mapping[str, str]) -> Summary:
        plan = self._plan
        names = [name.qualified for name in self._generated]
        sources = plan.selection.sources
        wanted = [[name for name in names if s.selector.is_root_operator(name)] for s in sources]
        askers = Counter(name for group in wanted for name in group)
        markers = {f"// {comment(str(function))}" for function in plan.functions}
        return Summary(
            target=plan.target,
            operators=len(names),
            includes_all=plan.selection.selector.include_all_operators,
            inputs=[
                InputFacts(
                    input=source.label,
                    kind=source.kind,
                    names=len(source.selector.operators),
                    operators=len(group),
                    alone=sum(askers[name] == 1 for name in group),
                )
                for source, group in zip(sources, wanted, strict=True)
            ],
            provided_by_runtime=_sorted(request.name for request in plan.account.provided),
            missing=_sorted([*(request.name for request in plan.account.missing), *plan.refused]),
            files={
                file: {
                    "operators": len(markers.intersection(map(str.strip, text.split("\n")))),
                    "bytes": len(text.encode()),
                }
                for file, text in texts.items()
                if file.endswith(".cpp")
            },
        )


def _sorted(names: Iterable[OperatorName]) -> list[str]:
    return sorted({name.qualified for name in names})


def _snippets(file: str, text: str, function: NativeFunction | None) -> Iterable[Snippet]:
    """Every template puts an operator's code under its schema. This cuts that out again."""
    marker = f"// {comment(str(function))}\n"
    start = text.find(marker) if function else -1
    while start >= 0:
        line_start = text.rfind("\n", 0, start) + 1
        indent, end = text[line_start:start], start + len(marker)
        while text.startswith(indent + "//", end):  # Code that two schemas share.
            end = text.index("\n", end) + 1
        while text.startswith(indent, end) and not text.startswith(("\n", indent + "//"), end):
            if end == len(text):
                break
            end = text.index("\n", end) + 1
        yield Snippet(file=file, text=text[line_start:end])
        start = text.find(marker, end)
