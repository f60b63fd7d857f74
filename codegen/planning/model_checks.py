"""Reports models that would fail on the build even though it has all their operators."""

from collections.abc import Mapping
from typing import Any

from codegen.diagnostics import Note, Position, quoted
from codegen.model.schema import OperatorName
from codegen.planning.plan import Decision
from codegen.selection.requests import Selection
from codegen.targets.protocol import Reason, Target

_CALLABLE = (Reason.SELECTED, Reason.PROVIDED)


def warn_of_other_runtimes(selection: Selection, target: Target[Any]) -> None:
    """Warns of each input that was exported for another runtime than the target's."""
    for each in selection.inputs:
        if each.origin and (hint := target.wrong_runtime_hints.get(each.origin)):
            message = f"this is {each.origin.value}, and the target is {target.options.target}"
            target.report.warning(message, Position(each.label), hint)


def check_calls(decisions: Mapping[OperatorName, Decision], target: Target[Any]) -> None:
    """Reports each distinct call of a model that does not fit the operator's schema."""
    for name, decision in decisions.items():
        function = decision.function
        if not (function and decision.requests and decision.reason in _CALLABLE):
            continue
        winner = decision.library_entries[:1] if decision.reason is Reason.SELECTED else ()
        entries = [position for position in winner if position.file != function.position.file]
        for request in decision.requests:
            for method, text in target.mismatches(function, request):
                target.report.add(
                    target.options.model_severity,
                    f"{quoted(method)} calls {quoted(name.qualified)} against its schema: {text}",
                    request.position,
                    Note(f"the schema is {function}", function.position),
                    *(Note("this entry borrows it", position) for position in entries),
                    "the model and the schema may be from different versions",
                )
