"""Proves that a memory plan overwrites no value that is still needed.

It shares nothing with the planner, and uses no lifetimes. It follows every path through the graph,
and records which tensors hold a value, and which have lost it to a write at the same address.
Reading a lost value is an error, and so is losing an output, state, or an input that must be kept.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Mapping
from functools import reduce
from itertools import accumulate
from operator import or_

from codegen.graph.flow import propagate
from codegen.graph.memory.plan import MemoryPlan, memory_of
from codegen.graph.nodes import Graph, Kind, Node
from codegen.graph.values import Buffer, Storage, Tensor, Value, tensors_in
from codegen.graph.verifier import describe

_MEMORY_BITS = 64  # An address has the memory above these bits, so memories never overlap.


def first_overlap(graph: Graph, plan: MemoryPlan) -> str:
    """Returns a description of a fault in the plan, or "" if it has none."""
    for buffer in graph.buffers:
        if memory_of(buffer) is not None:
            offset = plan.offsets.get(buffer, -1)
            if offset < 0 or offset % buffer.alignment:
                return "a buffer has no offset, or one that is not aligned"
    return _Checker(graph, plan).first_fault()


class _AddressIndex:
    """Gives each fact an address, and finds the facts whose address is below or at a limit."""

    def __init__(self, addresses: Iterable[int]) -> None:
        masks: dict[int, int] = {}
        for bit, address in enumerate(addresses):
            masks[address] = masks.get(address, 0) | 1 << bit
        self._keys = sorted(masks)
        self._masks = list(accumulate((masks[key] for key in self._keys), or_, initial=0))

    def below(self, limit: int) -> int:
        return self._masks[bisect_left(self._keys, limit)]

    def up_to(self, limit: int) -> int:
        return self._masks[bisect_right(self._keys, limit)]


class _Checker:
    """Has a bit for each tensor, and for each pair of an alias and a tensor that it may refer to.

    The facts are two sets of those bits: `held` in the low half, and `lost` in the high half.
    """

    def __init__(self, graph: Graph, plan: MemoryPlan) -> None:
        self._graph = graph
        self._spans: dict[Tensor, range] = {}
        for tensor in graph.tensors:
            place = graph.places.get(tensor)
            if tensor.nbytes and place and (memory := memory_of(place.buffer)) is not None:
                start = (memory << _MEMORY_BITS) + plan.offsets[place.buffer] + place.offset
                self._spans[tensor] = range(start, start + tensor.nbytes)
        pairs = [(t, r) for t in graph.tensors for r in graph.referents(t) if r in self._spans]
        self._count = len(pairs)
        self._bits: dict[Value, dict[Tensor, int]] = {}
        self._in_buffer: dict[Buffer, int] = {}
        self._not_aliases = 0
        for index, (tensor, referent) in enumerate(pairs):
            self._bits.setdefault(tensor, {})[referent] = bit = 1 << index
            buffer = graph.places[referent].buffer
            self._in_buffer[buffer] = self._in_buffer.get(buffer, 0) | bit
            self._not_aliases |= bit if tensor is referent else 0
        self._starts = _AddressIndex(self._spans[referent].start for _, referent in pairs)
        self._ends = _AddressIndex(self._spans[referent].stop for _, referent in pairs)
        self._faults: list[str] = []

    def first_fault(self) -> str:
        graph = self._graph
        state = [tensor for tensor in self._spans if graph.storage(tensor) is Storage.STATE]
        inputs = list(tensors_in(graph.inputs))
        held, lost = self._written(inputs + state, 0, 0)
        lost |= held & self._overwritten_by(inputs + state)
        self._require(inputs + state, lost, "the start of the method")
        facts = propagate(graph.nodes, held, self._step)
        needed = [*tensors_in(graph.outputs), *state, *(inputs if graph.keeps_inputs else ())]
        self._require(needed, facts >> self._count, "the end of the method")
        return self._faults[0] if self._faults else ""

    def _step(self, node: Node, facts: int) -> int:
        held, lost = facts & (1 << self._count) - 1, facts >> self._count
        if node.kind is Kind.ALLOCATE:
            buffers = self._graph.buffers_of(node.writes[0])
            whole = _union(self._in_buffer.get(buffer, 0) for buffer in buffers)
            return held & ~whole | (lost & ~whole) << self._count
        place = describe(self._graph, node)
        self._require(node.reads, lost, place)
        held, lost = self._written(node.writes, held, lost)
        lost |= held & self._overwritten_by(node.changes)
        needed = [value for value in node.reads if not self._is_consumed(node, value)]
        self._require((*needed, *node.writes), lost, place)  # Its own writes count too.
        if node.sets in self._bits:
            held, lost = (self._pointed(node, self._bits[node.sets], x) for x in (held, lost))
        return held | lost << self._count

    def _is_consumed(self, node: Node, value: Value) -> bool:
        """Whether the plan gives the node the lead that it needs to write over this argument."""
        if not node.lead or value is not node.lead.argument:
            return False
        argument, result, distance = node.lead
        others = self._overwritten_by(each for each in node.changes if each is not result)
        is_ahead = self._spans[result].start + distance <= self._spans[argument].start
        return is_ahead and not others & self._bits[argument][argument]

    def _require(self, values: Iterable[Value], lost: int, place: str) -> None:
        for value in values:
            if lost & _union(self._bits.get(value, {}).values()):
                self._faults.append(f"{value.name} is overwritten before {place} is done with it")

    def _overlapping(self, tensor: Tensor) -> int:
        span = self._spans[tensor]
        return self._starts.below(span.stop) & ~self._ends.up_to(span.start)

    def _own(self, tensor: Tensor) -> int:
        return self._in_buffer[self._graph.places[tensor].buffer]

    def _written(self, tensors: Iterable[Tensor], held: int, lost: int) -> tuple[int, int]:
        """Returns the facts after writing `tensors`, for them and for the views of them."""
        for tensor in filter(self._spans.__contains__, tensors):
            span, own = self._spans[tensor], self._own(tensor)
            held |= own & self._not_aliases & self._overlapping(tensor)
            lost &= ~(own & ~self._starts.below(span.start) & self._ends.up_to(span.stop))
        return held, lost

    def _overwritten_by(self, tensors: Iterable[Tensor]) -> int:
        """Returns the tensors of other buffers that a write to `tensors` may destroy."""
        referents = (r for tensor in tensors for r in self._bits.get(tensor, ()))
        return _union(self._overlapping(each) & ~self._own(each) for each in referents)

    def _pointed(self, node: Node, bits: Mapping[Tensor, int], facts: int) -> int:
        """Returns the facts after the node has pointed an alias, whose bits are given, anew."""
        sources = (each for source in node.aliased for each in self._bits.get(source, {}).items())
        inherited = _union(bits[referent] for referent, bit in sources if facts & bit)
        return facts & ~_union(bits.values()) | inherited


def _union(masks: Iterable[int]) -> int:
    return reduce(or_, masks, 0)
