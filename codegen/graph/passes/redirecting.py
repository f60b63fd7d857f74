"""Removes a call by letting its result's tensors use another buffer, where that is safe."""

from collections.abc import Collection, Mapping
from dataclasses import replace

from codegen.graph.lifetimes import lifetimes
from codegen.graph.memory.packing import live_bytes
from codegen.graph.nodes import Graph, Node
from codegen.graph.values import Buffer, Place, Storage, Tensor
from codegen.graph.windows import Window


class Redirects:
    """The state of one pass, which visits the nodes in order. `result` returns the new graph."""

    def __init__(self, graph: Graph) -> None:
        self._graph, self.lifetimes = graph, lifetimes(graph)
        self._moved: dict[Buffer, Place] = {}
        self._removed: set[int] = set()
        spans: dict[int, list[tuple[range, int]]] = {}
        for buffer, lifetime in self.lifetimes.items():
            if buffer.is_in_arena:
                spans.setdefault(buffer.memory_id, []).append((lifetime.span, buffer.size))
        whole_run = range(-1, len(graph.nodes) + 1), 0
        # For each memory, the live bytes at each position, from -1 on, and their largest value.
        self._live = {memory: live_bytes([*each, whole_run]) for memory, each in spans.items()}
        self._peaks = {memory: max(live) for memory, live in self._live.items()}

    def result(self) -> Graph:
        nodes = tuple(n for i, n in enumerate(self._graph.nodes) if i not in self._removed)
        graph = replace(self._graph, nodes=nodes)
        # Forget the unused tensors, whose buffers may hold large constants.
        used = filter(graph.places.__contains__, (*graph.tensors, *graph.initial_values))
        return replace(graph, places={t: self._followed(graph.places[t]) for t in used})

    def place(self, tensor: Tensor) -> Place | None:
        """Returns where a tensor now is, or None for an alias."""
        place = self._graph.places.get(tensor)
        return place and self._followed(place)

    def start(self, window: Window) -> Place | None:
        """Returns where a window's first element now is, or None for a window of an alias."""
        place = self.place(window.tensor)
        return place and place.shifted(window.offset * window.tensor.element_size)

    def own_buffer(self, tensor: Tensor, position: int) -> Buffer | None:
        """Returns a result's buffer, if it is temporary and the node at `position` creates it."""
        place = self.place(tensor)
        if place and place.buffer.storage is Storage.TEMPORARY:
            is_first = self.lifetimes[place.buffer].changes[:1] == [position]
            return place.buffer if is_first and place.buffer.size == tensor.nbytes else None
        return None

    def is_read_only(self, buffer: Buffer) -> bool:
        """Whether nothing changes a temporary buffer after it is created. The app may change an
        output."""
        return len(self.lifetimes[buffer].changes) == 1 and not self.lifetimes[buffer].is_output

    def producer(self, buffer: Buffer) -> Node | None:
        """Returns the only node that writes a temporary buffer, if there is just one."""
        changes = self.lifetimes[buffer].changes if buffer.storage is Storage.TEMPORARY else []
        return self._graph.nodes[changes[0]] if len(changes) == 1 else None

    def remove(self, position: int, moves: Mapping[Buffer, Place]) -> None:
        self._removed.add(position)
        self._moved |= moves

    def try_views(
        self, position: int, views: Mapping[Tensor, Place], through: Collection[Buffer] = ()
    ) -> None:
        """Removes a node, if it is safe to make its non-empty results views of the given places.

        The node reads the data from those places, or else from the copies of them in `through`.
        """
        buffers = {self.own_buffer(tensor, position): place for tensor, place in views.items()}
        moves = {buffer: place for buffer, place in buffers.items() if buffer}
        if len(moves) != len(views):
            return
        is_alone = len(moves) == 1
        if not all(self._is_safe(*move, position, through, is_alone) for move in moves.items()):
            return
        if not self._update_live_bytes(moves, position, through):
            return
        for buffer, place in moves.items():
            old, new = self.lifetimes[buffer], self.lifetimes[place.buffer]
            new.cover(old.first, old.last)
            new.reads += old.reads
            new.changes += old.changes[1:]
            new.is_output |= old.is_output
        self.remove(position, moves)

    def _followed(self, place: Place) -> Place:
        while place.buffer in self._moved:
            place = self._moved[place.buffer].shifted(place.offset)
        return place

    def _is_safe(
        self, buffer: Buffer, place: Place, position: int, through: Collection[Buffer], alone: bool
    ) -> bool:
        base, view = place.buffer, self.lifetimes[buffer]
        if base is buffer or base.storage is Storage.UNPLANNED or place.offset % base.alignment:
            return False
        if base.storage is not Storage.CONSTANT and base.memory_id != buffer.memory_id:
            return False  # The export has asked for the data in another memory.
        source, copies = self.lifetimes[base], [self.lifetimes[each] for each in through]
        if not self.is_read_only(buffer):
            if base.storage is not Storage.TEMPORARY or source.is_output:
                return False
            # A view that is changed in place takes the buffer over, so nothing else may need it.
            is_free = alone and all(each.last <= position for each in (source, *copies))
            if len(view.changes) > 1:
                return is_free and not any(max(source.changes) >= each.first for each in copies)
        first, last = min(e.first for e in (view, *copies)), max(e.last for e in (view, *copies))
        return not any(first <= change <= last for change in source.changes)

    def _update_live_bytes(
        self, moves: Mapping[Buffer, Place], position: int, through: Collection[Buffer]
    ) -> bool:
        """Records the views in `_live`. Returns False instead if they would raise a memory's peak,
        as a small slice does that keeps a large base alive."""
        freed = [*moves, *(each for each in through if self.lifetimes[each].reads == [position])]
        changes = [(buffer, self.lifetimes[buffer].span, -buffer.size) for buffer in freed]
        for base in {place.buffer for place in moves.values() if place.buffer.is_in_arena}:
            last = max(self.lifetimes[b].last for b, place in moves.items() if place.buffer is base)
            changes.append((base, range(self.lifetimes[base].last + 1, last + 1), base.size))
        live: dict[tuple[int, int], int] = {}
        for buffer, span, size in changes:
            for key in ((buffer.memory_id, index + 1) for index in span):
                live[key] = live.get(key, self._live[key[0]][key[1]]) + size
        if any(size > self._peaks[memory] for (memory, _), size in live.items()):
            return False
        for (memory, index), size in live.items():
            self._live[memory][index] = size
        return True
