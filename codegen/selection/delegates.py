"""Reports the delegates that a model needs, and models that select no operators."""

from collections.abc import Collection

from codegen.diagnostics import Position, Report, Severity, listed, quoted
from codegen.model.origin import Origin
from codegen.selection.requests import SelectionInput


def report_delegates(
    model: SelectionInput, linked: Collection[str] | None, severity: Severity, report: Report
) -> None:
    """Checks a model against the backends that the app links. `linked` is None if unknown."""
    position = Position(model.label)
    if linked is not None and model.origin is Origin.PROGRAM and model.delegates:
        for name in model.delegates:
            if name not in linked:
                text = f"this model needs the delegate {quoted(name)}, which the app does not link"
                hint = f"--backends names {listed(linked) or 'none'}; link it, and name it there"
                report.add(severity, text, position, hint)
    elif model.delegates:
        backends = " and ".join(model.delegates)
        if model.requests:
            message = f"its delegated parts select no operators: {backends} runs them"
        else:
            message = f"this model selects no operators: {backends} runs all of it"
        report.add("note", f"{message}, as a delegate", position)
    elif not model.requests:
        report.add("note", "this model calls no operators", position)
