"""Optimises a program before its operators are bound, so that only the remaining calls count."""

from collections.abc import Sequence
from typing import NamedTuple

from codegen.diagnostics import quoted
from codegen.graph.lifting.effects import Schemas
from codegen.graph.lifting.lifter import LiftedProgram, lift
from codegen.graph.passes.optimising import PlannedGraph, optimise
from codegen.graph.refusals import within
from codegen.model.calls import describe_calls
from codegen.model.kernels import Call
from codegen.model.program import KernelCall, Program
from codegen.model.schema import OperatorName
from codegen.targets.executorch.direct.checks import check_method


class LoweredProgram(NamedTuple):
    lifted: LiftedProgram
    methods: Sequence[PlannedGraph]

    def calls(self) -> dict[OperatorName, tuple[Call, ...]]:
        """Returns the distinct calls of each operator that the passes have left."""
        found: dict[OperatorName, dict[Call, None]] = {}
        for (method, *_), (graph, _) in zip(self.lifted.methods, self.methods, strict=True):
            kept = {node.instruction for node in graph.nodes}
            indices = (i for i, each in enumerate(method.instructions) if type(each) is KernelCall)
            calls = describe_calls(method.name, method.instructions, method.values.__getitem__)
            for index, (operator, call) in zip(indices, calls, strict=True):
                if index in kept:
                    found.setdefault(operator, {})[call] = None
        return {operator: tuple(calls) for operator, calls in found.items()}


def lower_program(program: Program, schemas: Schemas, keeps_inputs: bool) -> LoweredProgram:
    """Raises CannotCompile."""
    lifted = lift(program, schemas, keeps_inputs)
    for each in lifted.methods:
        with within(f"method {quoted(each.method.name)}"):
            check_method(each, program, schemas)
    return LoweredProgram(lifted, optimise(lifted))
