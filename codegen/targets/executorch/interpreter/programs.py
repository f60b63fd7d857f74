"""Looks into whole programs. Most runs need only their calls, and do not import this module."""

from collections.abc import Iterator

from codegen.diagnostics import Position, Report, quoted
from codegen.formats.contents import DamagedModel
from codegen.graph.lifting.lifter import lift
from codegen.graph.misread_views import misread_views
from codegen.graph.passes.optimising import optimise
from codegen.graph.refusals import CannotCompile
from codegen.operators.index import OperatorIndex
from codegen.selection.requests import SelectionInput
from codegen.targets.executorch.binding import RegisteredOperator
from codegen.targets.executorch.graphs import schemas_in
from codegen.targets.executorch.method_reports import (
    exported_plan_fault,
    method_reports,
    report_without_graph,
)
from codegen.targets.protocol import Build, MethodReport


def describe_methods(
    build: Build[RegisteredOperator], index: OperatorIndex, report: Report
) -> Iterator[MethodReport]:
    readers = {
        each.label: each.read_program for each in build.selection.inputs if each.read_program
    }
    for path, read_program in readers.items():
        try:
            program = read_program()
        except DamagedModel as reason:
            report.warning(f"this model's methods cannot be read: {reason}", Position(path))
            continue
        try:
            lifted = lift(program, schemas_in(index))
            yield from method_reports(path, lifted, optimise(lifted), build, runs_passes=False)
        except CannotCompile as refusal:
            yield from (report_without_graph(path, each, refusal.text) for each in program.methods)


def check_memory_plan(model: SelectionInput, index: OperatorIndex, report: Report) -> None:
    """Warns if the exporter's plan loses a value that a later call reads."""
    assert model.read_program
    try:
        lifted = lift(model.read_program(), schemas_in(index), keeps_inputs=False)
    except (DamagedModel, CannotCompile):  # The interpreter runs more than a graph can express.
        return
    for each in lifted.methods:
        for view in list(misread_views(each.graph))[:1]:
            report.warning(
                f"the interpreter can give wrong results for {quoted(each.graph.name)}: "
                f"{view.name} is a view of a channels-last tensor",
                Position(model.label),
                "the exporter calls its data contiguous; call .contiguous() before the view",
            )
        if fault := exported_plan_fault(each):
            report.warning(
                f"the interpreter can give wrong results for {quoted(each.graph.name)}: {fault}",
                Position(model.label),
                "the exporter's memory plan is wrong; export with remove_view_copy=False and "
                "without run_reinplace_pass, and call .clone() on each result of a cond",
            )
