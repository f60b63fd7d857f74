"""Packs blocks into one memory, so that blocks which are live together do not overlap.

The best packing is NP-hard to find. This puts each block in turn at the lowest free offset, and
tries several orders. It stops at an order that needs no more than the peak of live bytes.
"""

from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

from codegen.graph.values import aligned

_MAX_ROUNDS = 40
_MAX_WORK = 1_500_000  # Limits the rounds for a large graph, to about a second in all.


class Block(NamedTuple):
    size: int
    alignment: int
    span: range  # When it is live. It may start at -1.
    hint: int  # Its offset in another packing, whose order is tried too.
    # A bit for each branch that alone creates it, and for each branch that such a run cannot take.
    branches: int = 0
    other_branches: int = 0
    # The index of a block that this one may overlap, if it starts this many bytes before it.
    lead: tuple[int, int] | None = None


def pack(blocks: Sequence[Block]) -> list[int]:
    """Returns an offset for each block."""
    if not blocks:
        return []
    live = live_bytes([(block.span, aligned(block.size, block.alignment)) for block in blocks])
    for block in blocks:
        if block.lead:
            live[block.span.start + 1] -= _most_overlap(block, blocks[block.lead[0]], block.lead[1])
    peak, neighbours, indices = max(live), _neighbours(blocks), range(len(blocks))
    busiest = [max(live[block.span.start + 1 : block.span.stop + 1]) for block in blocks]
    orders = [
        sorted(indices, key=lambda i: -blocks[i].size),
        sorted(indices, key=lambda i: (-busiest[i], -blocks[i].size)),
        sorted(indices, key=lambda i: blocks[i].hint),
    ]
    if any(block.lead for block in blocks):  # A result lies below its argument, so it goes first.
        orders.append(sorted(indices, key=lambda i: (-blocks[i].size, -blocks[i].span.start)))
    work = len(orders) * (len(blocks) + sum(map(len, neighbours)))
    best: tuple[int, list[int]] | None = None
    for _ in range(max(1, min(_MAX_ROUNDS, _MAX_WORK // work))):
        for order in orders:
            offsets = _first_fit(blocks, neighbours, order)
            ends = [offset + block.size for offset, block in zip(offsets, blocks, strict=True)]
            if best is None or max(ends) < best[0]:
                best = max(ends), offsets
            if best[0] <= peak:
                return best[1]
            # The blocks that ended up too high get the first choice in the next round.
            order.sort(key=lambda i: ends[i] <= peak)
    assert best
    return best[1]


def live_bytes(spans: Sequence[tuple[range, int]]) -> list[int]:
    """Returns the sum of the sizes that are live at each position. Item 0 is position -1."""
    steps = [0] * (max(span.stop for span, _ in spans) + 2)
    for span, size in spans:
        steps[span.start + 1] += size
        steps[span.stop + 1] -= size
    return list(accumulate(steps))


def _most_overlap(result: Block, argument: Block, distance: int) -> int:
    return max(0, min(argument.size, result.size - max(0, distance)))


def _neighbours(blocks: Sequence[Block]) -> list[list[int]]:
    """Returns, for each block, the blocks that are live at the same time."""
    found: list[list[int]] = [[] for _ in blocks]
    active: list[int] = []
    for index in sorted(range(len(blocks)), key=lambda i: blocks[i].span.start):
        active = [other for other in active if blocks[other].span.stop > blocks[index].span.start]
        for other in active:
            if not blocks[other].branches & blocks[index].other_branches:
                found[other].append(index)
                found[index].append(other)
        active.append(index)
    return found


def _first_fit(
    blocks: Sequence[Block], neighbours: Sequence[Sequence[int]], order: Sequence[int]
) -> list[int]:
    offsets: dict[int, int] = {}
    for index in order:
        block, offset = blocks[index], 0
        barred = []  # The block cannot start strictly between the two offsets of a pair.
        for other in filter(offsets.__contains__, neighbours[index]):
            below, above, lead = block.size, blocks[other].size, blocks[other].lead
            if block.lead and block.lead[0] == other:
                below = min(below, block.lead[1])
            elif lead and lead[0] == index:
                above = min(above, lead[1])
            barred.append((offsets[other] - below, offsets[other] + above))
        for start, end in sorted(barred):
            if offset <= start:
                break
            if end > offset:
                offset = aligned(end, block.alignment)
        offsets[index] = offset
    return [offsets[index] for index in range(len(blocks))]
