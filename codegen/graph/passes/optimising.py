"""Runs the passes over a program's graphs, and plans their memory."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from codegen.diagnostics import quoted
from codegen.graph.lifting.lifter import LiftedMethod, LiftedProgram
from codegen.graph.memory.checker import first_overlap
from codegen.graph.memory.plan import MemoryPlan
from codegen.graph.memory.planner import plan_memory
from codegen.graph.nodes import Graph
from codegen.graph.passes.cancelling import cancel_pairs
from codegen.graph.passes.dead_calls import drop_dead_calls
from codegen.graph.passes.folding import Folder
from codegen.graph.passes.input_copies import copy_endangered_inputs
from codegen.graph.passes.merging import Merger
from codegen.graph.passes.views import make_views
from codegen.graph.refusals import CannotCompile, within
from codegen.graph.values import Storage, aligned
from codegen.graph.verifier import verify

Pass = Callable[[Graph], Graph]
_OUR_FAULT = "unless the model is damaged, this is a fault in aten-codegen; please report it"


class PlannedGraph(NamedTuple):
    graph: Graph
    plan: MemoryPlan


def optimise(program: LiftedProgram) -> list[PlannedGraph]:
    """Returns each method's graph after the passes, with a plan that the checker has accepted."""
    fold_constants, merge_constants = Folder().fold_constants, Merger().merge_constants
    first = [copy_endangered_inputs, drop_dead_calls, fold_constants]
    views = [make_views, cancel_pairs]
    last = [drop_dead_calls, merge_constants]
    results = []
    for lifted in program.methods:
        with within(f"method {quoted(lifted.graph.name)}"):
            folded = run_passes(lifted.graph, first)
            best = planned(run_passes(folded, [*views, *last]))
            # Views lengthen lifetimes, which can leave gaps. Without views, the exported plan fits.
            if excess := excess_bytes(lifted, best):
                plain = planned(run_passes(folded, last))
                best = plain if excess_bytes(lifted, plain) < excess else best
        results.append(best)
    return results


def excess_bytes(lifted: LiftedMethod, result: PlannedGraph) -> int:
    """Returns by how much a plan's memories exceed the exporter's plus the kept inputs."""
    (graph, plan), sizes = result, lifted.method.buffer_sizes
    room = {memory: sizes[memory] - lifted.padding(memory) for memory in range(1, len(sizes))}
    for buffer in graph.buffers:
        if buffer.storage is Storage.INPUT and graph.keeps_inputs:
            room[buffer.memory_id] += aligned(buffer.size, buffer.alignment)
        elif buffer.storage is Storage.STATE:
            room[buffer.memory_id] -= aligned(buffer.size, buffer.alignment)
    return sum(max(0, plan.size_of(memory) - max(0, size)) for memory, size in room.items())


def run_passes(graph: Graph, passes: Iterable[Pass]) -> Graph:
    for rewrite in passes:
        graph = rewrite(graph)
        try:
            verify(graph)
        except CannotCompile as error:
            raise CannotCompile(f"after {rewrite.__name__}, {error.text}", _OUR_FAULT) from None
    return graph


def planned(graph: Graph) -> PlannedGraph:
    plan = plan_memory(graph)
    if fault := first_overlap(graph, plan):
        raise CannotCompile(f"in the memory plan, {fault}", _OUR_FAULT)
    return PlannedGraph(graph, plan)
