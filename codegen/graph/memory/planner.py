"""Plans a graph's memory from the lifetimes of its buffers."""

from collections.abc import Iterable, Mapping, Sequence

from codegen.graph.flow import branches
from codegen.graph.lifetimes import Lifetime, lifetimes
from codegen.graph.memory.checker import first_overlap
from codegen.graph.memory.packing import Block, pack
from codegen.graph.memory.plan import MemoryPlan, memory_of
from codegen.graph.nodes import Graph
from codegen.graph.values import Buffer, aligned


def plan_memory(graph: Graph) -> MemoryPlan:
    """Returns the smaller of two layouts for each memory: our packing, and the exporter's."""
    found, whole_run = lifetimes(graph), range(-1, len(graph.nodes) + 1)
    conds = branches(graph.nodes)
    memories: dict[int, list[Buffer]] = {}
    for buffer in graph.buffers:
        if (memory := memory_of(buffer)) is not None:
            memories.setdefault(memory, []).append(buffer)
    offsets: dict[Buffer, int] = {}
    alternatives = []
    for buffers in memories.values():
        offsets |= dict.fromkeys(buffers, 0)
        lasting = [b for b in buffers if b.size and found[b].span == whole_run]
        brief = [b for b in buffers if b.size and found[b].span != whole_run]
        blocks = [_block(buffer, found[buffer], conds) for buffer in brief]
        indices = {buffer: index for index, buffer in enumerate(brief)}
        for lead in filter(None, (node.lead for node in graph.nodes)):
            argument, result = graph.places[lead.argument], graph.places[lead.result]
            if argument.buffer in indices and result.buffer in indices:
                index, distance = indices[result.buffer], lead.distance + result.offset
                pair = indices[argument.buffer], distance - argument.offset
                blocks[index] = blocks[index]._replace(lead=pair)
        packed = _stacked(lasting, dict(zip(brief, pack(blocks), strict=True)))
        exported = _stacked(lasting, _exported(brief))
        offsets |= packed
        if _end(exported) < _end(packed):
            alternatives.append(exported)
    # The exporter's layout may not suit the graph after the passes, so the checker must accept it.
    for exported in alternatives:
        if not first_overlap(graph, MemoryPlan(offsets | exported)):
            offsets |= exported
    return MemoryPlan(offsets)


def _end(offsets: Mapping[Buffer, int]) -> int:
    return max((offset + buffer.size for buffer, offset in offsets.items()), default=0)


def _block(buffer: Buffer, lifetime: Lifetime, conds: Sequence[tuple[range, range]]) -> Block:
    taken = not_taken = 0
    for index, cond in enumerate(conds):
        for side, branch in enumerate(cond):
            if lifetime.first >= cond[0].start and all(i in branch for i in lifetime.changes):
                taken |= 1 << 2 * index + side
                not_taken |= 1 << 2 * index + 1 - side
    hint = buffer.exported.offset
    return Block(buffer.size, buffer.alignment, lifetime.span, hint, taken, not_taken)


def _exported(buffers: Iterable[Buffer]) -> dict[Buffer, int]:
    """Returns the exporter's offsets, with the gaps closed that none of these buffers uses."""
    in_order = sorted(buffers, key=lambda buffer: buffer.exported.offset)
    alignment = max((buffer.alignment for buffer in in_order), default=1)
    offsets, end, shift = {}, 0, 0
    for buffer in in_order:
        start = buffer.exported.offset
        shift += max(0, start - end) // alignment * alignment
        offsets[buffer], end = start - shift, max(end, start + buffer.size)
    return offsets


def _stacked(buffers: Iterable[Buffer], offsets: dict[Buffer, int]) -> dict[Buffer, int]:
    """Adds buffers after all others. The one with most padding comes last, where it needs none."""
    end = _end(offsets)
    for buffer in sorted(buffers, key=lambda buffer: -buffer.size % buffer.alignment):
        offsets[buffer] = aligned(end, buffer.alignment)
        end = offsets[buffer] + buffer.size
    return offsets
