"""Reports the delegates that a model needs, and a model that selects nothing."""

from __future__ import annotations

from collections.abc import Collection

from codegen.diagnostics import Position, Report, Severity, listed, quoted
from codegen.model.origin import Origin
from codegen.selection.requests import SelectionInput


def report_delegates(
    model: SelectionInput, linked: Collection[str] | None, severity: Severity, report: Report
) -> None:
    """Checks a model against the backends that the app links. None means that nobody has said."""
    position = Position(model.label)
    if linked is not None and model.origin is Origin.PROGRAM and model.delegates:
        for name in model.delegates:
            if name not in linked:
                message = (
                    f"this model needs the delegate {quoted(name)}, which the app does not link"
                )
                hint = f"--backends names {listed(linked) or 'none'}; link it, and name it there"
                report.add(severity, message, position, hint)
    elif model.delegates:
        what = "its delegated parts select" if model.requests else "this model selects"
        runs = f"{' and '.join(model.delegates)} runs {'them' if model.requests else 'all of it'}"
        report.add("note", f"{what} no operators: {runs}, as a delegate", position)
    elif not model.requests:
        report.add("note", "this model calls no operators", position)
