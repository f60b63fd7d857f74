"""Describes the methods of a program for `explain`, and finds faults in the exporter's plan."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from codegen.graph.lifting.lifter import LiftedMethod, LiftedProgram
from codegen.graph.memory.checker import first_overlap
from codegen.graph.memory.layout import Layout
from codegen.graph.memory.plan import STATE, MemoryPlan, memory_of
from codegen.graph.nodes import Graph, Kind
from codegen.graph.passes.optimising import PlannedGraph
from codegen.graph.printer import graph_text
from codegen.graph.values import Tensor, tensors_in
from codegen.model.program import Method
from codegen.targets.executorch.binding import RegisteredOperator
from codegen.targets.executorch.graphs import callees_of
from codegen.targets.executorch.temp_memory import temp_need
from codegen.targets.protocol import Build, MethodReport


def report_without_graph(path: str, method: Method, problem: str) -> MethodReport:
    exported = sum(method.buffer_sizes[1:])
    return MethodReport(path, method.name, len(method.instructions), exported, problem=problem)


def method_reports(
    path: str,
    program: LiftedProgram,
    optimised: Sequence[PlannedGraph],
    build: Build[RegisteredOperator],
    runs_passes: bool,
) -> Iterator[MethodReport]:
    operators = {each.function.name: each for each in build.bindings}
    for lifted, (graph, plan) in zip(program.methods, optimised, strict=True):
        running = graph if runs_passes else lifted.graph
        need = temp_need(running, callees_of(running, operators), build.kernel_sources)
        yield report_without_graph(path, lifted.method, "")._replace(
            runs_passes=runs_passes,
            calls_after_passes=sum(node.has_code for node in graph.nodes),
            optimised_bytes=Layout(program, lifted, plan).total_bytes,
            temp_bytes=None if need.unknown else need.size,
            unknown_temp_users=need.unknown,
            graph=graph_text(lifted.graph, partial(exported_address, lifted)),
            graph_after_passes=graph_text(graph, partial(planned_address, graph, plan)),
        )


def exported_plan_fault(lifted: LiftedMethod) -> str:
    """Returns how the exporter's plan loses a value, or "". The graph must not keep its inputs."""
    graph = lifted.graph
    added = [node for node in graph.nodes if node.has_code and node.instruction is None]
    for view in tensors_in((*lifted.lost_views, *(node.sets for node in added))):
        return f"the view {view.name} has memory that nothing writes"
    graph = replace(graph, nodes=tuple(n for n in graph.nodes if n.kind is not Kind.COPY))
    offsets = {b: b.exported.offset for b in graph.buffers if b.is_in_arena}
    state = (buffer for buffer in graph.buffers if memory_of(buffer) == STATE)
    # The checker has all state in one memory, so keep the exporter's memories apart within it.
    offsets |= {buffer: (buffer.memory_id << 48) + buffer.exported.offset for buffer in state}
    return first_overlap(graph, MemoryPlan(offsets))


def exported_address(lifted: LiftedMethod, tensor: Tensor) -> str:
    allocation = lifted.stored[tensor].allocation if tensor in lifted.graph.places else None
    return f"memory {allocation.memory_id} + {allocation.offset}" if allocation else ""


def planned_address(graph: Graph, plan: MemoryPlan, tensor: Tensor) -> str:
    place = graph.places.get(tensor)
    if place is None or (memory := memory_of(place.buffer)) is None:
        return ""
    name = "state" if memory == STATE else f"memory {memory}"
    return f"{name} + {plan.offsets[place.buffer] + place.offset}"
