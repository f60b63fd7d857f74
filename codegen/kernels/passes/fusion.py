"""Merges each map into the layer that produces one of its operands, which then is never stored."""

from collections.abc import Callable, Sequence, Set
from dataclasses import replace

from codegen.graph.values import Buffer, Storage
from codegen.graph.windows import Window
from codegen.kernels import terms
from codegen.kernels.dtypes import dtype_of
from codegen.kernels.layers import Layer, Map
from codegen.kernels.memory import Memory

_MOST_PARTS = 64  # Keeps a fused layer's code, and its list of parameters, short.


def fused(
    layers: Sequence[Layer],
    memory: Memory,
    outputs: Set[Buffer],
    is_last: Callable[[Layer], bool] = lambda _: False,
) -> list[Layer]:
    """Nothing is merged into a layer for which `is_last` is true."""
    layers = _without_dead_layers(layers, memory, outputs)
    layers = _without_dead_layers(_with_fills_as_numbers(layers, memory), memory, outputs)
    return _Fuser(layers, memory, outputs, is_last).result()


def _without_dead_layers(
    layers: Sequence[Layer], memory: Memory, outputs: Set[Buffer]
) -> list[Layer]:
    needed, kept = set(outputs), []
    for layer in reversed(layers):
        buffers = map(memory.buffer, layer.written)
        if any(each in needed or each.storage is not Storage.TEMPORARY for each in buffers):
            needed.update(map(memory.buffer, layer.read))
            kept.append(layer)
    return kept[::-1]


def _with_fills_as_numbers(layers: Sequence[Layer], memory: Memory) -> list[Layer]:
    """Lets terms use a number directly, in place of a tensor that is filled with it."""
    fills: dict[Buffer, Layer] = {}

    def number(window: Window) -> terms.Term:
        fill = fills.get(memory.buffer(window))
        return fill.term if fill and fill.out.tensor.dtype == window.tensor.dtype else window

    result = []
    for layer in layers:
        result.append(layer := replace(layer, term=terms.with_windows(layer.term, number)))
        for window in layer.written:
            fills.pop(memory.buffer(window), None)
        is_a_number = not (layer.read or terms.formulas_in(layer.term))
        if isinstance(layer.kernel, Map) and is_a_number and memory.fills_buffer(layer.out):
            fills[memory.buffer(layer.out)] = layer
    return result


class _Fuser:
    def __init__(
        self,
        layers: Sequence[Layer],
        memory: Memory,
        outputs: Set[Buffer],
        is_last: Callable[[Layer], bool],
    ) -> None:
        self._memory, self._outputs, self._is_last = memory, outputs, is_last
        self._layers: dict[int, Layer] = {}  # By position. A fused layer keeps one of its two.
        self._readers: dict[Buffer, set[int]] = {}
        self._writers: dict[Buffer, set[int]] = {}
        for position, layer in enumerate(layers):
            self._put(position, layer)

    def result(self) -> list[Layer]:
        for position in list(self._layers):
            next_try: int | None = position
            while next_try is not None and isinstance(self._layers[next_try].kernel, Map):
                next_try = self._fuse(next_try)
        return [self._layers[position] for position in sorted(self._layers)]

    def _put(self, position: int, layer: Layer) -> None:
        self._layers[position] = layer
        for users, windows in ((self._readers, layer.read), (self._writers, layer.written)):
            for window in windows:
                users.setdefault(self._memory.buffer(window), set()).add(position)

    def _remove(self, position: int) -> None:
        layer = self._layers.pop(position)
        for users, windows in ((self._readers, layer.read), (self._writers, layer.written)):
            for window in windows:
                users[self._memory.buffer(window)].discard(position)

    def _fuse(self, position: int) -> int | None:
        """Fuses a map with its latest possible producer. Returns the new layer's position."""
        consumer, options = self._layers[position], {}
        for window in consumer.read:
            buffer = self._memory.buffer(window)
            is_private = buffer.storage is Storage.TEMPORARY and buffer not in self._outputs
            if (
                is_private
                and self._readers[buffer] == {position}
                and len(self._writers[buffer]) == 1
            ):
                options[min(self._writers[buffer])] = window
        for start in sorted(options, reverse=True):
            producer = self._layers[start]
            layer = _merged(producer, consumer, options[start], self._memory)
            if layer is None or start >= position or self._is_last(producer):
                continue
            # Only a map is delayed. For others, that could keep large inputs alive.
            may_advance = self._may_pass(consumer, start, position)
            may_delay = isinstance(producer.kernel, Map) and self._may_pass(
                producer, start, position
            )
            if may_advance or may_delay:
                self._remove(start)
                self._remove(position)
                self._put(place := start if may_advance else position, layer)
                return place
        return None

    def _may_pass(self, layer: Layer, start: int, end: int) -> bool:
        """Whether a layer is independent of all the layers strictly between two positions."""
        memory = self._memory
        for windows, users, is_written in (
            (layer.read + layer.written, self._writers, True),
            (layer.written, self._readers, False),
        ):
            for window in windows:
                between = (p for p in users.get(memory.buffer(window), ()) if start < p < end)
                for other in map(self._layers.__getitem__, between):
                    theirs = other.written if is_written else other.read
                    if any(memory.overlap(window, each) for each in theirs):
                        return False
        return True


def _merged(producer: Layer, consumer: Layer, window: Window, memory: Memory) -> Layer | None:
    """Returns one layer that does the work of both. The map `consumer` reads `window`."""
    if not producer.kernel.is_fusable or not memory.overlap(producer.out, window):
        return None
    out = producer.out
    touched = [
        w for w in consumer.read if any(memory.overlap(w, each) for each in producer.written)
    ]
    if not (memory.fills_buffer(out) and memory.fills_buffer(window)):
        return None
    if dtype_of(out) != dtype_of(window) or not all(memory.are_same(window, w) for w in touched):
        return None
    if consumer.uses_double and not producer.uses_double:  # A layer has one precision.
        return None
    if aligned := _reindexed(consumer, window, out):
        consumer = aligned
    elif isinstance(producer.kernel, Map) and (aligned := _reindexed(producer, out, window)):
        producer = aligned
    else:
        return None
    value = terms.Produced(dtype_of(out)) if producer.term is None else producer.term
    layer = replace(
        producer,
        operands={**producer.operands, "out": consumer.out},
        term=terms.with_windows(consumer.term, lambda w: value if memory.overlap(w, out) else w),
        operators=(*producer.operators, *consumer.operators),
    )
    is_short = len(list(terms.parts_of(layer.term))) <= _MOST_PARTS
    return layer if is_short and can_write_at(layer, layer.out, memory) else None


def can_write_at(layer: Layer, out: Window, memory: Memory) -> bool:
    """Whether the layer's result may be at `out`, given what else the layer reads and writes."""
    kernel = layer.kernel
    for name, window in layer.operands.items():
        is_in_place = name == kernel.may_overwrite and memory.are_same(window, out)
        if name != "out" and memory.overlap(window, out) and not is_in_place:
            return False
    in_term = (each for each in terms.windows_in(layer.term) if memory.overlap(each, out))
    return all(kernel.stores_once and memory.are_same(each, out) for each in in_term)


def _reindexed(map_: Layer, own: Window, other: Window) -> Layer | None:
    """Returns a map that is indexed like `other`, a window with the same elements as its `own`."""
    order, theirs = own.memory_order, other.memory_order
    sizes, back = other.permuted(theirs).sizes, sorted(range(other.rank), key=theirs.__getitem__)
    new = {}
    for window in (map_.out, *map_.read):
        if not (reshaped := window.permuted(order).reshaped(sizes)):
            return None
        new[window] = reshaped.permuted(back)
    return replace(map_.with_windows(new.__getitem__), batch=other.rank)
