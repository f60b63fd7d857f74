"""Finds which planned tensors share their data, which a .pte records only through addresses.

The exporter writes no instruction for a static view: the view just has its base's address. State,
a delegate's outputs and a kernel's scratch tensor are also tensors that no instruction is known to
write. So this replays the exported plan, and joins each tensor that is read to the tensors that
last wrote its bytes. Tensors that merely reuse an address stay apart.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import filterfalse

from codegen.graph.flow import branches, loops
from codegen.graph.nodes import Kind, Node
from codegen.graph.prim_ops import COPY_INDEX, VIEW
from codegen.graph.values import Items, Tensor, tensors_in
from codegen.model.kernels import ValueTag
from codegen.model.program import Allocation, Delegate, ProgramTensor

_MEMORY_BITS = 64  # An address has the memory id above these bits, so memories never overlap.
# The kernels of these namespaces write only what the node's effects say.
_KNOWN_NAMESPACES = ("aten", "cortex_m", "dim_order_ops", "executorch_prim", "quantized_decomposed")


class _LastWriters:
    """Records which tensor last wrote each address."""

    def __init__(self) -> None:
        self._starts = [0]
        self._writers: list[Tensor | None] = [None]  # From each start up to the next.

    def write(self, span: range, writer: Tensor) -> None:
        first, end = bisect_left(self._starts, span.start), bisect_right(self._starts, span.stop)
        self._writers[first:end] = writer, self._writers[end - 1]
        self._starts[first:end] = span.start, span.stop

    def of(self, span: range) -> list[Tensor | None]:
        """Returns the writers of the span's bytes. None stands for bytes that nothing wrote."""
        first = bisect_right(self._starts, span.start) - 1
        return self._writers[first : bisect_left(self._starts, span.stop)]


class Storages:
    """Groups a method's planned tensors by the data that they share.

    `nodes` are the given nodes, with the effects that only the addresses show.
    """

    def __init__(
        self,
        nodes: Sequence[Node],
        inputs: Iterable[Tensor],
        outputs: Sequence[Tensor],
        stored: Mapping[Tensor, ProgramTensor],
        delegates: Sequence[Delegate],
    ) -> None:
        self._stored, self._inputs, self._delegates = stored, dict.fromkeys(inputs), delegates
        self._spans = {t: _span(s.allocation, t) for t, s in stored.items() if s.allocation}
        self.aliases = set(tensors_in(node.sets for node in nodes))
        self.state: list[Tensor] = []  # The tensors whose values may come from an earlier run.
        self._parents: dict[Tensor, Tensor] = {}
        self._writers = _LastWriters()
        self._known: set[Tensor] = set()  # The tensors that were written, or found to be views.
        self._updated: set[Tensor] = set()  # The tensors that a call has changed in place.
        self._doubtful: list[Tensor] = []  # Read in a loop, but not a plausible view.
        self.nodes: list[Node] = []
        for tensor in self._inputs:
            self._write(tensor)
        for tensor in filter(self._is_planned, stored):
            if stored[tensor].name or stored[tensor].data:
                self._add_state(tensor)
        self._first_writes: dict[Tensor, int] = {}
        self._last_reads = {t: i for i, node in enumerate(nodes) for t in tensors_in(node.reads)}
        self._last_reads |= dict.fromkeys(outputs, len(nodes))
        self._loops = loops(nodes)
        self._bodies = [*self._loops, *(branch for cond in branches(nodes) for branch in cond)]
        for position, node in enumerate(nodes):
            self._replay(node, position)
        for tensor in filter(self._is_planned, outputs):
            self._read(tensor)

    def groups(self) -> list[list[Tensor]]:
        """Returns all planned tensors but the aliases, in groups that each need one buffer."""
        groups: dict[Tensor, list[Tensor]] = {}
        for tensor in self._spans:
            if tensor not in self.aliases:
                groups.setdefault(self._root(tensor), []).append(tensor)
        return list(groups.values())

    def lost_views(self) -> list[Tensor]:
        """Returns the views whose base the program does not record.

        In the body of a `map` or `scan`, the exporter gives a view of an operand an address at
        which the operand never is. Unlike state, nothing updates such a tensor.
        """
        updated = set(map(self._root, self._updated))
        return [t for t in self._doubtful if t not in self.state or self._root(t) not in updated]

    def _is_planned(self, tensor: Tensor) -> bool:
        return bool(self._spans.get(tensor)) and tensor not in self.aliases

    def _root(self, tensor: Tensor) -> Tensor:
        while (parent := self._parents.get(tensor, tensor)) is not tensor:
            self._parents[tensor] = tensor = self._parents.get(parent, parent)
        return tensor

    def _join(self, tensor: Tensor, others: Iterable[Tensor]) -> None:
        for other in others:
            self._parents[self._root(tensor)] = self._root(other)

    def _overlapping(self, tensor: Tensor, others: Iterable[Tensor]) -> list[Tensor]:
        span = self._spans[tensor]
        return [
            other
            for other in others
            if self._is_planned(other)
            and self._spans[other].start < span.stop
            and span.start < self._spans[other].stop
        ]

    def _write(self, tensor: Tensor) -> None:
        self._known.add(tensor)
        if self._spans.get(tensor):
            self._writers.write(self._spans[tensor], tensor)

    def _add_state(self, tensor: Tensor) -> None:
        self.state.append(tensor)
        self._join(tensor, self._overlapping(tensor, self._spans))
        self._write(tensor)

    def _read(self, tensor: Tensor, may_be_written: bool = False) -> None:
        """Finds whose data a tensor has at its first read. It keeps that data from then on, even
        if a faulty plan gives the address to another tensor."""
        if tensor in self._known:
            return
        self._known.add(tensor)
        writers = self._writers.of(self._spans[tensor])
        last = writers[0]
        if last and last in self.aliases and self._is_like(tensor, last):
            # The exporter gives the result of a `cond` an address, but never stores the data there.
            if may_be_written:
                self._copy(last, tensor)
                return
            sizes = Items(ValueTag.INT_LIST, tensor.sizes)
            view = Node(Kind.PRIM_OP, (last, sizes), (last,), sets=tensor, aliased=(last,))
            self.nodes.append(replace(view, operator=VIEW))
            self.aliases.add(tensor)
        elif None in writers:
            self._add_state(tensor)
        else:
            self._join(tensor, (w for w in writers if w and w not in self.aliases))

    def _copy(self, source: Tensor, tensor: Tensor) -> None:
        self.nodes.append(Node(Kind.COPY, (source, tensor), (source,), (tensor,)))
        self._known.add(tensor)

    def _is_like(self, tensor: Tensor, other: Tensor) -> bool:
        """Whether two tensors have the same bytes and dtype, as a view and its base do."""
        return self._spans[tensor] == self._spans[other] and tensor.dtype == other.dtype

    def _holds_no_data(self, tensor: Tensor) -> bool:
        """Whether the addresses prove that an unwritten tensor is neither a view nor state."""
        span = self._spans[tensor]
        writers = self._writers.of(span)
        if any(writers):
            return any(writer is None or writer.dtype != tensor.dtype for writer in writers)
        # State has its memory to itself for the whole method, apart from views of it.
        return any(
            other.dtype != tensor.dtype
            or self._spans[other].start < span.start
            or self._spans[other].stop > span.stop
            for other in self._overlapping(tensor, self._spans)
        )

    def _replay(self, node: Node, position: int) -> None:
        if self._may_hide_writes(node):
            node = self._with_hidden_writes(node)
        reads = tensors_in(node.reads)
        for tensor in filter(self._is_planned, reads):
            if tensor in self._known or (node.operator == COPY_INDEX and tensor in node.writes):
                continue
            if self._is_doubtful(tensor, position):
                self._doubtful.append(tensor)
            base = self._writers.of(self._spans[tensor])[0]
            is_base_needed = base and self._last_reads.get(base, -1) > position
            if tensor in node.writes and base and is_base_needed and self._is_like(tensor, base):
                # `run_reinplace_pass` took the view for a copy, which the call may change freely.
                self._copy(base, tensor)
            self._read(tensor)
        for tensor in filter(self._is_planned, node.writes):
            # A custom plan may put a result over an argument, for a kernel that relies on that.
            self._join(tensor, filterfalse(self._is_freed_early, self._overlapping(tensor, reads)))
        self._updated.update(t for t in node.writes if t in reads or node.operator.is_inplace)
        for tensor in node.changes:
            if node.operator != COPY_INDEX:
                self._first_writes.setdefault(tensor, position)
            if tensor not in self.aliases:
                self._write(tensor)
        if node.kind is Kind.MOVE and isinstance(node.sets, Tensor):
            self._write(node.sets)
        self.nodes.append(node)

    def _is_doubtful(self, tensor: Tensor, position: int) -> bool:
        """Whether a loop reads an unwritten tensor that is not a view of anything within reach."""
        if not any(position in loop for loop in self._loops):
            return False
        writer, *others = self._writers.of(self._spans[tensor])
        if others or writer is None or not self._is_like(tensor, writer):
            return True
        written_at = self._first_writes.get(writer, -1)
        return any(written_at in body and position not in body for body in self._bodies)

    def _may_hide_writes(self, node: Node) -> bool:
        if node.kind is Kind.DELEGATE:
            return self._delegates[node.target].output_count(len(node.arguments)) is None
        return node.kind is Kind.KERNEL and node.operator.namespace not in _KNOWN_NAMESPACES

    def _is_freed_early(self, tensor: Tensor) -> bool:
        """Whether the plan may overlap a tensor by mistake. With `run_reinplace_pass`, the exporter
        frees a tensor at the call that changes it in place, although later calls read it."""
        return self._root(tensor) in map(self._root, self._updated)

    def _with_hidden_writes(self, node: Node) -> Node:
        """Adds a delegate's outputs, or a custom kernel's scratch tensors, to the node's writes."""
        planned = list(filter(self._is_planned, tensors_in(node.reads)))
        unwritten = [tensor for tensor in planned if tensor not in self._known]
        outputs = list(filter(self._holds_no_data, unwritten))
        if node.kind is Kind.DELEGATE:
            if outputs:  # Its outputs come last.
                outputs = [t for t in planned[planned.index(outputs[0]) :] if t in unwritten]
            unsure = [t for t in planned if t not in outputs and t not in self._inputs]
        else:
            unsure = [t for t in unwritten if t not in outputs]
        for tensor in unsure:
            self._read(tensor, may_be_written=True)
        return replace(
            node,
            reads=tuple(value for value in node.reads if value not in outputs),
            writes=(*outputs, *node.writes),
            may_write=tuple(unsure),
        )


def _span(allocation: Allocation, tensor: Tensor) -> range:
    start = (allocation.memory_id << _MEMORY_BITS) + allocation.offset
    return range(start, start + tensor.nbytes)
