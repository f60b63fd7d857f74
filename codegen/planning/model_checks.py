"""Reports models that would not run on the build, though it has all their operators."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from codegen.diagnostics import Note, Position, Report, Severity, quoted
from codegen.model.schema import OperatorName
from codegen.planning.plan import Decision
from codegen.selection.requests import Selection
from codegen.targets.protocol import Reason, Target


def warn_of_foreign_inputs(selection: Selection, target: Target[Any], report: Report) -> None:
    for each in selection.inputs:
        if each.origin and (hint := target.foreign_inputs.get(each.origin)):
            message = f"this is {each.origin.value}, and the target is {target.options.target}"
            report.warning(message, Position(each.label), hint)


def check_calls(
    decisions: Mapping[OperatorName, Decision],
    target: Target[Any],
    report: Report,
    severity: Severity,
) -> None:
    """Reports each distinct call that does not fit the schema that will serve it."""
    for name, decision in decisions.items():
        function = decision.function
        if function is None or decision.reason not in (Reason.SELECTED, Reason.PROVIDED):
            continue
        winner = decision.library_entries[:1] if decision.reason is Reason.SELECTED else ()
        entries = [position for position in winner if position.file != function.position.file]
        for request in decision.requests:
            for method, text in target.mismatches(function, request):
                report.add(
                    severity,
                    f"{quoted(method)} calls {quoted(name.qualified)} against its schema: {text}",
                    request.position,
                    Note(f"the schema is {function}", function.position),
                    *(Note("this entry borrows it", position) for position in entries),
                    "the model and the schema may be from different versions",
                )
