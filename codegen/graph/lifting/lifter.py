"""Builds the verified graph of each method of a program."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import reduce
from operator import or_
from typing import NamedTuple

from codegen.diagnostics import quoted
from codegen.graph.flow import loops, unset_reads
from codegen.graph.lifting.effects import COPY_INTO, Schemas, nodes_of
from codegen.graph.lifting.operands import Operands, label
from codegen.graph.lifting.sharing import SHARED_MEMORY_ID, Sharing, StateTensor, find_sharing
from codegen.graph.lifting.storages import Storages
from codegen.graph.nodes import Graph, Kind, Node
from codegen.graph.prim_ops import COPY_INDEX, VIEW
from codegen.graph.refusals import CannotCompile, damaged, within
from codegen.graph.values import Buffer, Place, Storage, Tensor, tensors_in
from codegen.graph.verifier import verify
from codegen.model.program import Allocation, Extent, Method, Program, ProgramTensor

MIN_WEIGHT_ALIGNMENT, MAX_ALIGNMENT = 16, 128


class LiftedMethod(NamedTuple):
    method: Method
    graph: Graph
    stored: Mapping[Tensor, ProgramTensor]  # What the file says of each tensor.
    lost_views: Sequence[Tensor]  # Views whose base the exporter did not record.

    def padding(self, memory_id: int) -> int:
        """Returns the spare bytes that the exporter left at a memory's end. XNNPACK reads them."""
        if not self.method.delegates:
            return 0
        planned = ((s.allocation, t) for t, s in self.stored.items() if s.allocation)
        ends = (at.offset + t.nbytes for at, t in planned if at and at.memory_id == memory_id)
        return max(
            0, min(self.method.buffer_sizes[memory_id] - max(ends, default=0), MAX_ALIGNMENT)
        )


class LiftedProgram(NamedTuple):
    program: Program
    methods: Sequence[LiftedMethod]
    sharing: Sharing
    alignment: int  # The alignment of the exporter's memory plan, which kernels may rely on.


def lift(program: Program, schemas: Schemas, keeps_inputs: bool = True) -> LiftedProgram:
    """Raises CannotCompile for a damaged program, or one that a graph cannot express."""
    lifters = []
    for method in program.methods:
        with within(f"method {quoted(method.name)}"):
            lifters.append(_MethodLifter(method, schemas))
    sharing = find_sharing(program, (state for each in lifters for state in each.state()))
    stored = [tensor for each in lifters for tensor in each.stored.values()]
    sizes = (size for method in program.methods for size in method.buffer_sizes[1:])
    planned = [*sizes, *(tensor.allocation.offset for tensor in stored if tensor.allocation)]
    alignment = _alignment_of(planned) if any(planned) else 1
    constants = _Constants(program.content, (t.data.start for t in stored if t.data))
    methods = []
    for each in lifters:
        with within(f"method {quoted(each.method.name)}"):
            graph = each.graph(constants, alignment, sharing.is_possible)
            verify(graph := replace(graph, keeps_inputs=keeps_inputs))
        # Only another method may write shared state.
        lost = [t for t in each.lost_views if graph.storage(t) is not Storage.SHARED]
        methods.append(LiftedMethod(each.method, graph, each.stored, lost))
    return LiftedProgram(program, methods, sharing, alignment)


def _alignment_of(offsets: Iterable[int]) -> int:
    """Returns the largest power of two, up to MAX_ALIGNMENT, that divides all the offsets."""
    bits = reduce(or_, offsets, MAX_ALIGNMENT)
    return bits & -bits


class _Constants:
    """The buffers of a program's constants. Methods that use the same bytes get the same buffer."""

    def __init__(self, content: memoryview, starts: Iterable[int]) -> None:
        self._content, self._alignment = content, max(MIN_WEIGHT_ALIGNMENT, _alignment_of(starts))
        self._buffers: dict[Extent, Buffer] = {}

    def buffer(self, tensor: Tensor, stored: ProgramTensor) -> Buffer:
        assert stored.data
        start, size = extent = Extent(stored.data.start, tensor.nbytes)
        if size > stored.data.size:
            raise damaged(f"the data of {label(stored, tensor.name)} is cut short")
        if extent not in self._buffers:
            data = self._content[start : start + size]
            self._buffers[extent] = Buffer(Storage.CONSTANT, size, self._alignment, data=data)
        return self._buffers[extent]


class _MethodLifter:
    def __init__(self, method: Method, schemas: Schemas) -> None:
        self.method, operands = method, Operands(method)
        nodes = nodes_of(operands, schemas)
        self._inputs, self._outputs = map(operands.all_of, (method.inputs, method.outputs))
        for index, value in enumerate(method.values):
            if value.tensor and value.tensor.allocation and value.tensor.data:
                operands.tensor(index)  # Other methods may need this state's initial value.
        self.stored = operands.stored
        if min(method.buffer_sizes[1:], default=0) < 0:
            raise damaged("a planned buffer has a negative size")
        inputs, outputs = map(tensors_in, (self._inputs, self._outputs))
        self._storages = Storages(nodes, inputs, outputs, self.stored, method.delegates)
        self.lost_views = self._storages.lost_views()
        views = {node.sets for node in self._storages.nodes if node.operator == VIEW}
        if any(node.sets in views and node.operator != VIEW for node in nodes):
            raise CannotCompile("a tensor is both a view and the target of a move")

    def state(self) -> Iterator[StateTensor]:
        """Yields the state, and what `copy_` overwrites, which may be another method's state."""
        copied = (t for n in self._storages.nodes if n.operator == COPY_INTO for t in n.writes)
        for tensor in dict.fromkeys((*self._storages.state, *copied)):
            yield StateTensor(self.method.name, self.stored[tensor], tensor.nbytes)

    def graph(self, constants: _Constants, alignment: int, has_shared_state: bool) -> Graph:
        places = self._planned_places(alignment, has_shared_state)
        initial_values = {}
        for tensor, stored in self.stored.items():
            if tensor in self._storages.aliases:
                continue
            if stored.data and stored.allocation:
                initial_values[tensor] = constants.buffer(tensor, stored)
            elif stored.data:
                places[tensor] = Place(constants.buffer(tensor, stored))
            elif not stored.allocation:
                places[tensor] = Place(Buffer(Storage.UNPLANNED, tensor.nbytes, MAX_ALIGNMENT))
        nodes = with_allocations(self._storages.nodes, places)
        name, delegates = self.method.name, self.method.delegates
        graph = Graph(name, self._inputs, self._outputs, nodes, places, initial_values, delegates)
        return _with_state_on_some_paths(graph)

    def _planned_places(self, alignment: int, has_shared_state: bool) -> dict[Tensor, Place]:
        sizes, places = self.method.buffer_sizes, {}
        inputs, state = set(tensors_in(self._inputs)), set(self._storages.state)
        shared = None
        if has_shared_state and sizes[SHARED_MEMORY_ID:]:
            start = Allocation(SHARED_MEMORY_ID, 0)
            shared = Buffer(Storage.SHARED, sizes[SHARED_MEMORY_ID], MAX_ALIGNMENT, start)
        for group in self._storages.groups():
            allocations = {tensor: self._allocation(tensor) for tensor in group}
            memory_id, offset = min(allocations.values())
            if shared and memory_id == SHARED_MEMORY_ID:
                buffer = shared
            else:
                own_alignment = max(alignment, *(tensor.element_size for tensor in group))
                start = Allocation(memory_id, offset - offset % own_alignment)
                end = max(each.offset + tensor.nbytes for tensor, each in allocations.items())
                storage = Storage.TEMPORARY if inputs.isdisjoint(group) else Storage.INPUT
                storage = storage if state.isdisjoint(group) else Storage.STATE
                buffer = Buffer(storage, end - start.offset, own_alignment, start)
            for tensor, each in allocations.items():
                places[tensor] = Place(buffer, each.offset - buffer.exported.offset)
        return places

    def _allocation(self, tensor: Tensor) -> Allocation:
        stored, sizes = self.stored[tensor], self.method.buffer_sizes
        assert stored.allocation
        memory_id, offset = stored.allocation
        if not 0 < memory_id < len(sizes) or offset + tensor.nbytes > sizes[memory_id]:
            hint = "the model is damaged; export it again, or else change its memory planning"
            raise CannotCompile(
                f"{label(stored, tensor.name)} lies outside the planned memory", hint
            )
        if offset % tensor.element_size:
            hint = "plan the memory with an alignment of at least its element's size"
            raise CannotCompile(f"{label(stored, tensor.name)} is not aligned", hint)
        return stored.allocation


def with_allocations(nodes: Sequence[Node], places: Mapping[Tensor, Place]) -> tuple[Node, ...]:
    """Adds an ALLOCATE node for each temporary buffer whose first write does not fill it."""
    before: dict[int, list[Node]] = {}
    seen: set[Buffer] = set()
    all_loops = loops(nodes)
    for position, node in enumerate(nodes):
        for tensor in filter(places.__contains__, node.writes):
            buffer = places[tensor].buffer
            if buffer.storage is Storage.TEMPORARY and buffer not in seen:
                seen.add(buffer)
                start = position
                if node.operator == COPY_INDEX:  # Each iteration of the loop writes one row.
                    start = next((loop.start for loop in all_loops if position in loop), position)
                elif tensor.nbytes == buffer.size or not tensor.nbytes:
                    continue
                before.setdefault(start, []).append(Node(Kind.ALLOCATE, (tensor,), (), (tensor,)))
    return tuple(each for i, node in enumerate(nodes) for each in (*before.get(i, ()), node))


def _with_state_on_some_paths(graph: Graph) -> Graph:
    """Turns a temporary buffer into state if some path reads it without writing it first."""
    unset = tensors_in(value for _, value in unset_reads(graph))
    state = (tensor for tensor in unset if tensor in graph.places)
    return replace(graph, places=graph.places_with_storage(state, Storage.STATE))
