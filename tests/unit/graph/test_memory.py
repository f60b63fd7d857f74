"""The planner reaches the peak of live bytes, and the checker refuses every plan that overlaps."""

import random
from dataclasses import replace
from itertools import combinations

import pytest

from codegen.graph.memory.checker import first_overlap
from codegen.graph.memory.layout import Layout
from codegen.graph.memory.packing import Block, live_bytes, pack
from codegen.graph.memory.plan import MemoryPlan, memory_of
from codegen.graph.memory.planner import plan_memory
from codegen.graph.nodes import Lead
from codegen.graph.passes import optimising
from codegen.graph.refusals import CannotCompile
from tests.support.methods import Builder


def chain(*sizes):
    b = Builder()
    x = b.input(sizes[0])
    for size in sizes[1:]:
        x = b.call("my::layer.out", x, b.tensor(size))
    return b, x


def test_a_chain_needs_only_its_largest_pair_and_a_kept_input():
    b, y = chain(24, 16, 16, 32, 8)
    assert plan_memory(b.graph(y, keeps_inputs=False)).size_of(1) == 4 * (16 + 32)
    assert plan_memory(b.graph(y)).size_of(1) == 4 * (16 + 32 + 24)


def with_leads(graph, *distances):
    pairs = zip(graph.nodes, distances, strict=True)
    nodes = (replace(n, lead=Lead(n.reads[0], n.writes[0], distance)) for n, distance in pairs)
    return replace(graph, nodes=tuple(nodes))


def test_a_result_overlaps_its_argument_as_far_as_its_lead_allows():
    b, y = chain(64, 64, 64, 128, 64)
    graph = with_leads(b.graph(y, keeps_inputs=False), 32, -32, 272, 0)
    plan = plan_memory(graph)
    assert plan.size_of(1) == 272 + 256 and first_overlap(graph, plan) == ""


@pytest.mark.parametrize(
    ("ahead", "keeps_inputs", "is_safe"),
    [
        (32, False, True),
        (16, False, False),
        (-240, False, False),
        (-256, False, True),
        (32, True, False),
    ],
)
def test_the_checker_holds_a_plan_to_the_lead(ahead, keeps_inputs, is_safe):
    b, y = chain(64, 64)
    graph = with_leads(b.graph(y, keeps_inputs=keeps_inputs), 32)
    plan = MemoryPlan(dict(zip(graph.buffers, (256 + ahead, 256), strict=True)))
    assert (first_overlap(graph, plan) == "") == is_safe


def test_the_branches_of_a_cond_share_memory():
    b = Builder()
    x, flag = b.input(64), b.input(dtype="Bool")
    graph = b.graph(b.cond(flag, lambda: b.relu(x), lambda: b.relu(x), b.tensor(64)))
    assert plan_memory(graph).size_of(1) == 256 + 256 + 1


def test_memories_stay_apart_and_state_leaves_the_arena():
    b = Builder()
    y = b.call("maximum.out", b.relu(b.input(5), memory=3), b.tensor(5, memory=3), b.tensor(5))
    program = b.lifted(y)
    layout = Layout(program, program.methods[0], optimising.optimise(program)[0].plan)
    assert (layout.memory_bytes, layout.memory_starts) == ([0, 52, 0, 20], [0, 0, 0, 64])
    assert (layout.arena_bytes, layout.state_bytes, layout.total_bytes) == (96, 20, 116)


def test_a_delegate_keeps_the_exporters_padding():
    b = Builder()
    b.delegate(b.input(4), y := b.tensor(4))
    b.memories[1] += 64
    program = b.lifted(y)
    assert (
        Layout(program, program.methods[0], optimising.optimise(program)[0].plan).total_bytes == 96
    )


def test_random_blocks_are_packed_apart_and_near_their_peak():
    heights = peaks = 0
    for rng in map(random.Random, range(40)):
        spans = [range(i, i + rng.choice([2, 2, 2, 3, 9])) for i in range(-1, 30)]
        blocks = [Block(rng.randint(1, 999), 16, span, 0) for span in spans]
        placed = list(zip(pack(blocks), blocks, strict=True))
        for (i, a), (j, b) in combinations(placed, 2):
            assert i + a.size <= j or j + b.size <= i or not set(a.span) & set(b.span)
        assert all(offset % 16 == 0 for offset, _ in placed)
        heights += max(offset + block.size for offset, block in placed)
        peaks += max(live_bytes([(block.span, block.size) for block in blocks]))
    assert heights < 1.02 * peaks


def fault(graph, first, second, shift=0):
    """Checks a plan in which only the buffers of the two named tensors can overlap."""
    offsets = {b: 1024 * i for i, b in enumerate(graph.buffers) if memory_of(b) is not None}
    buffers = {tensor.name: place.buffer for tensor, place in graph.places.items()}
    assert first_overlap(graph, MemoryPlan(offsets)) == ""
    offsets[buffers[first]] = offsets[buffers[second]] + shift
    return first_overlap(graph, MemoryPlan(offsets))


def test_the_checker_on_a_chain():
    b, y = chain(8, 8, 8, 8)
    kept, reusing = b.graph(y), b.graph(y, keeps_inputs=False)
    assert (
        fault(kept, "%3", "%1") == fault(reusing, "%2", "%0") == fault(kept, "%2", "%1", 32) == ""
    )
    assert "%0 is overwritten before the end" in fault(kept, "%2", "%0")
    assert "%1 is overwritten before call 1" in fault(kept, "%2", "%1", 16)
    assert "not aligned" in fault(kept, "%3", "%1", 4)
    assert "%1 is overwritten before the end" in fault(b.graph(y, 1), "%3", "%1")


def test_the_checker_on_inputs_state_and_results_of_one_call():
    b = Builder()
    x, _, states, parts = (
        b.input(4),
        b.input(4),
        [b.tensor(4), b.tensor(4)],
        [b.tensor(4), b.tensor(4)],
    )
    b.call("my::op.out", x, *states, parts)
    graph = b.graph(keeps_inputs=False)
    assert "the start of the method" in fault(graph, "%0", "%1")
    assert "the start of the method" in fault(graph, "%2", "%3")
    assert "call 0" in fault(graph, "%4", "%5")


def test_the_checker_follows_aliases_and_loops():
    b = Builder()
    x, flag, total = b.input(4), b.input(dtype="Bool"), b.tensor(4)
    chosen = b.cond(flag, lambda: b.relu(x), lambda: b.relu(x), b.tensor(4))
    before = b.relu(x)
    b.loop(2, lambda _: b.call("add_.Tensor", total, b.relu(b.relu(before)), 1))
    graph = b.graph(b.relu(chosen))
    assert fault(graph, "%4", "%5") == fault(graph, "%9", "%6") == ""
    assert "%3 is overwritten" in fault(graph, "%6", "%5")
    assert "%6 is overwritten" in fault(graph, "%8", "%6")


def test_a_wrong_plan_is_never_used(monkeypatch):
    monkeypatch.setattr(
        optimising, "plan_memory", lambda g: MemoryPlan(dict.fromkeys(g.buffers, 0))
    )
    b, y = chain(4, 4)
    with pytest.raises(CannotCompile, match="in the memory plan, %0 is overwritten"):
        optimising.optimise(b.lifted(y))
