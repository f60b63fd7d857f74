"""Describes the methods of a program for `explain`, and finds faults in the exporter's plan."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate, count

from codegen.graph.costs import call_costs, method_costs
from codegen.graph.lifting.lifter import LiftedMethod, LiftedProgram
from codegen.graph.memory.checker import first_overlap
from codegen.graph.memory.layout import Layout
from codegen.graph.memory.plan import STATE, MemoryPlan, memory_of
from codegen.graph.nodes import Graph, Kind
from codegen.graph.passes.optimising import PlannedGraph
from codegen.graph.printer import graph_text
from codegen.graph.values import Storage, Tensor, tensors_in
from codegen.model.costs import MethodCosts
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
        layout = Layout(program, lifted, plan)
        yield report_without_graph(path, lifted.method, "")._replace(
            costs=planned_costs(graph, plan, layout) if runs_passes else _exported_costs(lifted),
            runs_passes=runs_passes,
            calls_after_passes=sum(node.has_code for node in graph.nodes),
            optimised_bytes=layout.total_bytes,
            temp_bytes=None if need.unknown else need.size,
            unknown_temp_users=need.unknown,
            graph=graph_text(lifted.graph, partial(exported_address, lifted)),
            graph_after_passes=graph_text(graph, partial(planned_address, graph, plan)),
        )


def planned_costs(graph: Graph, plan: MemoryPlan, layout: Layout) -> MethodCosts:
    """Numbers the calls as the direct target numbers its steps."""
    starts = {**dict(enumerate(layout.memory_starts)), STATE: layout.arena_bytes}
    offsets = {b: starts[memory_of(b) or STATE] + at for b, at in plan.offsets.items()}
    shared = (each for each in graph.buffers if each.storage is Storage.SHARED)
    offsets |= dict.fromkeys(shared, layout.arena_bytes + layout.state_bytes)
    steps = (node for node in graph.nodes if node.has_code)
    return method_costs(graph, call_costs(graph, dict(zip(steps, count()))), offsets)


def _exported_costs(lifted: LiftedMethod) -> MethodCosts:
    """Numbers the calls as the program does, and puts its memories one after the other."""
    graph = replace(lifted.graph, keeps_inputs=False)
    starts = [0, *accumulate(lifted.method.buffer_sizes[1:], initial=0)]
    offsets = {b: starts[b.memory_id] + b.exported.offset for b in graph.buffers if b.memory_id}
    calls = (node for node in graph.nodes if node.has_code and node.kind is not Kind.COPY)
    numbers = {node: node.instruction for node in calls if node.instruction is not None}
    return method_costs(graph, call_costs(graph, numbers), offsets)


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
