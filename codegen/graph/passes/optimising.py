"""Runs the passes over a program's graphs, and plans their memory."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from codegen.diagnostics import quoted
from codegen.graph.lifting.lifter import LiftedProgram
from codegen.graph.memory.checker import first_overlap
from codegen.graph.memory.plan import MemoryPlan
from codegen.graph.memory.planner import plan_memory
from codegen.graph.nodes import Graph
from codegen.graph.passes.input_copies import copy_endangered_inputs
from codegen.graph.refusals import CannotCompile, within
from codegen.graph.verifier import verify

Pass = Callable[[Graph], Graph]
_OUR_FAULT = "unless the model is damaged, this is a fault in aten-codegen; please report it"


class PlannedGraph(NamedTuple):
    graph: Graph
    plan: MemoryPlan


def optimise(program: LiftedProgram) -> list[PlannedGraph]:
    """Returns each method's graph after the passes, with a plan that the checker has accepted."""
    results = []
    for each in program.methods:
        with within(f"method {quoted(each.graph.name)}"):
            results.append(_planned(run_passes(each.graph, [copy_endangered_inputs])))
    return results


def run_passes(graph: Graph, passes: Iterable[Pass]) -> Graph:
    for rewrite in passes:
        graph = rewrite(graph)
        try:
            verify(graph)
        except CannotCompile as error:
            raise CannotCompile(f"after {rewrite.__name__}, {error.text}", _OUR_FAULT) from None
    return graph


def _planned(graph: Graph) -> PlannedGraph:
    plan = plan_memory(graph)
    if fault := first_overlap(graph, plan):
        raise CannotCompile(f"in the memory plan, {fault}", _OUR_FAULT)
    return PlannedGraph(graph, plan)
