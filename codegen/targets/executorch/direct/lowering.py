"""Optimises a program before its operators are bound, so that only the remaining calls count."""

from collections.abc import Sequence
from typing import NamedTuple

from codegen.diagnostics import quoted
from codegen.graph.lifting.effects import Schemas
from codegen.graph.lifting.lifter import LiftedProgram, lift
from codegen.graph.lifting.operands import label
from codegen.graph.misread_views import misread_views
from codegen.graph.passes.optimising import PlannedGraph, optimise
from codegen.graph.refusals import CannotCompile, within
from codegen.model.kernels import Call
from codegen.model.program import Program
from codegen.model.schema import OperatorName
from codegen.targets.executorch.method_checks import check_method
from codegen.targets.executorch.selected_models import remaining_calls


class LoweredProgram(NamedTuple):
    lifted: LiftedProgram
    methods: Sequence[PlannedGraph]

    def calls(self) -> dict[OperatorName, tuple[Call, ...]]:
        return remaining_calls(self.lifted.program, (each.graph for each in self.methods))


def lower_program(program: Program, schemas: Schemas, keeps_inputs: bool) -> LoweredProgram:
    """Raises CannotCompile."""
    lifted = lift(program, schemas, keeps_inputs)
    for each in lifted.methods:
        with within(f"method {quoted(each.method.name)}"):
            check_method(each, program, schemas)
            for view in misread_views(each.graph):
                name = label(each.stored[view], view.name)
                hint = "call .contiguous() before the view or flatten, or use --target c"
                raise CannotCompile(f"{name} is a view of a channels-last tensor", hint)
    return LoweredProgram(lifted, optimise(lifted))
