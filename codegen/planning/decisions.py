"""Records why each operator is in the build or is not, after `Target.bind` has run."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from codegen.diagnostics import Report, quoted
from codegen.model.schema import OperatorName
from codegen.operators.index import OperatorIndex
from codegen.operators.provided import ProvidedOperators
from codegen.planning.plan import Decision
from codegen.planning.unresolved import UnresolvedRequests
from codegen.runtimes import RuntimeOperators
from codegen.selection.requests import Selection
from codegen.selection.spellings import parse_name
from codegen.targets.protocol import Binding, Reason, Refusal

Outcomes = dict[OperatorName, Binding | Refusal]  # What `Target.bind` gave for each operator.


class Decider(NamedTuple):
    """Makes each operator's Decision from the selection and from where operators are defined."""

    selection: Selection
    operators: OperatorIndex
    runtime: RuntimeOperators
    provided: ProvidedOperators
    unresolved: UnresolvedRequests

    def decisions(
        self, outcomes: Outcomes, asked_about: Sequence[OperatorName]
    ) -> dict[OperatorName, Decision]:
        """Returns a decision for each operator that is in `outcomes`, requested or asked about."""
        decisions = {name: self._selected(name, outcome) for name, outcome in outcomes.items()}
        unresolved, overloads = self.unresolved, self.operators.overloads
        covered = (n for r in self.selection.requests for n in overloads(r.name) if r.covers(n))
        others = (*unresolved.built_in, *unresolved.provided, *unresolved.missing)
        for name in (*covered, *others, *asked_about):
            if name not in decisions:
                decisions[name] = self._not_selected(name)
        return decisions

    def _selected(self, name: OperatorName, outcome: Binding | Refusal) -> Decision:
        """Returns the decision on an operator that the target was asked to bind."""
        requests, entries = self.selection.requests_for(name), self.operators.library_entries(name)
        if isinstance(outcome, Refusal):
            function = self.operators.function(name)
            return Decision(outcome.reason, outcome.text, requests, function, entries)
        is_everything = self.selection.selector.include_all_operators
        detail = "every operator is selected" if is_everything else ""
        return Decision(Reason.SELECTED, detail, requests, outcome.function, entries, outcome)

    def _not_selected(self, name: OperatorName) -> Decision:
        """Returns the decision on an operator that the target was not asked to bind."""
        index, detail = self.operators, ""
        requests = self.selection.requests_for(name)
        function = self.provided.function(name) or index.function(name)
        is_defined = name in index.overloads(name)
        if (
            name in self.unresolved.built_in
            or name.qualified in self.runtime.overloads
            or index.is_registered_already(name)
        ):
            reason = Reason.RUNTIME
        elif (model := self.selection.removed.get(name)) and not requests:
            reason, detail = Reason.NOT_REQUESTED, f"the passes remove its calls from {model}"
        elif (place := self.provided.position_of(name)) or name in self.unresolved.provided:
            reason, detail = Reason.PROVIDED, str(place or "--provided")
        elif not is_defined and function:
            reason, detail = Reason.NO_KERNEL, f"searched {index.searched}"
        elif not is_defined:
            reason, detail = Reason.UNKNOWN, self.unresolved.suggestion(name)
        elif requests:
            reason = Reason.NOT_ROOT
        elif others := self.selection.requests_by_bare_name.get(name.bare):
            reason = Reason.OTHER_OVERLOAD
            detail = ", ".join(sorted({request.name.qualified for request in others}))
        else:
            reason = Reason.NOT_REQUESTED
        return Decision(reason, detail, requests, function, index.library_entries(name))

    def resolve_names(self, words: Iterable[str], report: Report) -> list[OperatorName]:
        """Returns the operators that the arguments of `explain` name, and reports typos."""
        names: list[OperatorName] = []
        for word in words:
            parsed = parse_name(word, self.operators.namespaces())
            found = self._matching_overloads(*parsed) if parsed else []
            if not found:
                hint = "to pass a list or a model, put it after --select"
                hint = self.unresolved.suggestion(parsed[0]) if parsed else hint
                report.error(f"unknown operator {quoted(word)}", None, hint)
            names += found
        return list(dict.fromkeys(names))

    def _matching_overloads(self, name: OperatorName, is_exact: bool) -> list[OperatorName]:
        unresolved = self.unresolved
        found = self.operators.aten.overloads(name) + self.operators.overloads(name)
        # If a bare name such as `aten::add` has overloads with schemas, it matches one of the
        # runtime's built-in overloads only if the selection asks for that overload.
        found += [
            other
            for other in self.runtime.overloads_of(name)
            if is_exact or not found or other in unresolved.built_in
        ]
        found += [n for n in (*unresolved.provided, *unresolved.missing) if n.bare == name.bare]
        found += [n for n in self.selection.removed if n.bare == name.bare]
        if (is_exact or not found) and self.provided.position_of(name):
            found.append(name)
        return [other for other in found if other == name or not is_exact]
