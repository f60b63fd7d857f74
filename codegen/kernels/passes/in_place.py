"""Lets layers write over an operand that nothing needs afterwards, or straight into the state."""

from collections.abc import Sequence, Set

from codegen.graph.values import Buffer, Place, Storage
from codegen.graph.windows import Window
from codegen.kernels.layers import Layer, Map
from codegen.kernels.memory import Memory, are_alike
from codegen.kernels.passes.fusion import can_write_at


def in_place(layers: Sequence[Layer], memory: Memory, outputs: Set[Buffer]) -> list[Layer]:
    """Moves tensors in `memory`. Returns the layers without the copies that have become idle."""
    uses: dict[Buffer, list[int]] = {}
    for position, layer in enumerate(layers):
        for window in (*layer.read, *layer.written):
            uses.setdefault(memory.buffer(window), []).append(position)
    for buffer in outputs:
        uses.setdefault(buffer, []).append(len(layers))

    def move(source: Window, target: Window) -> None:
        buffer, (other, start, _) = memory.buffer(source), memory.extent(target)
        memory.move(buffer, Place(other, start))
        uses[other] = sorted(uses[other] + uses.pop(buffer))

    for position, layer in enumerate(layers):
        source = _copied(layer)
        if source and _can_live_in_state(layers, position, uses[memory.buffer(source)], memory):
            move(source, layer.out)
    for position, layer in enumerate(layers):
        if "out" not in layer.results or not _is_own(layer.out, memory):
            continue
        is_new = uses[memory.buffer(layer.out)][0] == position
        for window in layer.read if is_new else ():
            buffer = memory.buffer(window)
            is_last = buffer.is_in_arena and uses[buffer][-1] == position
            is_alike = memory.fills_buffer(window) and are_alike(window, layer.out)
            if is_last and is_alike and can_write_at(layer, window, memory):
                move(layer.out, window)
                break
    return [each for each in layers if not ((w := _copied(each)) and memory.are_same(w, each.out))]


def _copied(layer: Layer) -> Window | None:
    """Returns the source of a layer that is a plain copy."""
    return layer.term if isinstance(layer.kernel, Map) and isinstance(layer.term, Window) else None


def _is_own(window: Window, memory: Memory) -> bool:
    return memory.buffer(window).storage is Storage.TEMPORARY and memory.fills_buffer(window)


def _can_live_in_state(layers: Sequence[Layer], copy: int, uses: list[int], memory: Memory) -> bool:
    """Whether the source of a copy into the state can be computed there, as for a KV cache."""
    source, state = _copied(layers[copy]), layers[copy].out
    assert source
    is_output = uses[-1] == len(layers)
    if is_output or memory.buffer(state).storage not in (Storage.STATE, Storage.SHARED):
        return False
    if not (_is_own(source, memory) and are_alike(source, state)):
        return False

    def touches(windows: list[Window], window: Window) -> bool:
        return any(memory.overlap(each, window) for each in windows)

    first = layers[uses[0]]
    if touches(first.read + first.written, state):  # It may turn the old state into the new.
        if first.results != ("out",) or not memory.fills_buffer(first.out):
            return False
        out = first.out._replace(tensor=state.tensor, offset=state.offset)
        if not can_write_at(first, out, memory):
            return False
    before, after = layers[uses[0] + 1 : copy], layers[copy + 1 : uses[-1] + 1]
    return not (
        any(touches(each.read + each.written, state) for each in before)
        or any(touches(each.written, state) or touches(each.written, source) for each in after)
    )
