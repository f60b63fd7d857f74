"""A graph tells views, state, scratch tensors and reused memory apart by their addresses."""

from dataclasses import replace

import pytest

from codegen.graph.nodes import Kind, Node
from codegen.graph.passes.optimising import run_passes
from codegen.graph.printer import graph_text
from codegen.graph.refusals import CannotCompile
from codegen.graph.values import Place, Storage
from tests.support.methods import Builder, assert_text


def test_views_state_and_reused_memory():
    b = Builder()
    x, state = b.input(2, 2), b.tensor(4)
    total = b.call("maximum.out", b.tensor(4, at=x), b.tensor(4, at=state), b.tensor(4))
    b.call("copy_", state, total, False)
    result = b.relu(total, at=x)
    assert_text(
        b.graph(b.tensor(2, at=(result, 8))),
        """
        f(%0: Float[2, 2]) -> (%6)
          view %2: Float[4] of %0
          state %3: Float[4]
          %4: Float[4] = aten::maximum.out(%2, %3)
          %1: Float[4] of %3 = aten::copy_(%1!, %4, False)
          %5: Float[4] = aten::relu.out(%4)
          view %6: Float[2] of %5 +8 bytes
        """,
    )


def test_a_result_that_the_plan_puts_over_its_arguments_stays_there():
    b = Builder()
    x, whole = b.input(4), b.tensor(8)
    parts = [b.relu(x, at=whole), b.relu(x, at=(whole, 16))]
    assert_text(
        b.graph(b.call("_cat_nop.out", parts, 0, whole)),
        """
        f(%0: Float[4]) -> (%1)
          %2: Float[4] = allocate()
          %2 = aten::relu.out(%0)
          %3: Float[4] of %2 +16 bytes = aten::relu.out(%0)
          %1: Float[8] of %2 = aten::_cat_nop.out([%2, %3], 0)
        """,
    )


def test_scratch_tensors_and_the_outputs_of_delegates():
    b = Builder("cortex_m::pool.out(Tensor x, Tensor scratch, *, Tensor(a!) out) -> Tensor(a!)")
    x = b.input(4)
    y = b.call("cortex_m::pool.out", x, b.tensor(8, dtype="Byte"), b.tensor(4))
    z = b.call("my::op.out", y, b.tensor(8, dtype="Byte", at=x), b.tensor(4))
    b.delegate(z, first := b.tensor(2, dtype="Int", at=y), second := b.tensor(4), b.tensor(4))
    assert_text(
        b.graph(first, second),
        """
        f(%0: Float[4]) -> (%5, %6)
          %1: Byte[8], %2: Float[4] = cortex_m::pool.out(%0)
          %3: Byte[8], %4: Float[4] = my::op.out(%2)
          %5: Int[2], %6: Float[4], %7: Float[4] = Npu(%4?)
        """,
    )


def test_control_flow_and_a_view_of_its_result():
    b = Builder()
    x, flag, rows = b.input(4), b.input(dtype="Bool"), b.dynamic(2, 4)
    chosen = b.cond(flag, lambda: b.relu(x), lambda: x, b.tensor(4))
    row = b.tensor(4, at=chosen)
    b.loop(2, lambda i: b.call("executorch_prim::et_copy_index.tensor", rows, row, i))
    assert_text(
        b.graph(rows),
        """
        f(%0: Float[4], %1: Bool[]) -> (%2)
          jump to label_0 unless %1
          %4: Float[4] = aten::relu.out(%0)
          %3: Float[4] = move(%4)
          jump to label_3
        label_0:
          %3 = move(%0)
        label_3:
          %2: Float[2, 4] at most = allocate()
        label_8:
          %5: Float[4] = executorch_prim::et_view.default(%3, [4])
          variable %7: int = 0
          executorch_prim::et_copy_index.tensor(%2!, %5, %7)
          %7 = executorch_prim::add.Scalar(%7, 1)
          %8: bool = executorch_prim::eq.Scalar(%7, 2)
          jump to label_8 unless %8
          %7 = executorch_prim::sub.Scalar(%7, 2)
        """,
    )


@pytest.mark.parametrize(
    ("counts", "lines"),
    [
        ((1, 2), ["%3: Float[4], %4: Float[4] = Npu(%0)"]),
        (None, ["%3: Float[4] = copy(%2)", "%4: Float[4] = Npu(%0, %3?)"]),
    ],
)
def test_a_delegate_never_writes_through_the_result_of_a_cond(counts, lines):
    b = Builder()
    x, flag = b.input(4), b.input(dtype="Bool")
    chosen = b.cond(flag, lambda: x, lambda: x, b.tensor(4))
    b.delegate(x, output := b.tensor(4, at=chosen), b.tensor(4), counts=counts)
    text = graph_text(b.graph(output)).partition("label_2:\n")[2]
    assert list(map(str.strip, text.splitlines())) == lines


def test_a_tensor_keeps_its_data_when_the_plan_frees_it_too_early():
    b = Builder()
    changed = b.call("neg_", b.relu(x := b.input(4)))
    other = b.relu(x, at=changed)
    assert_text(
        b.graph(b.call("mm.out", changed, b.relu(other), b.tensor(4, at=changed))),
        """
        f(%0: Float[4]) -> (%4)
          %1: Float[4] = aten::relu.out(%0)
          aten::neg_(%1!)
          %2: Float[4] = aten::relu.out(%0)
          %3: Float[4] = aten::relu.out(%2)
          %4: Float[4] = aten::mm.out(%1, %3)
        """,
    )


def test_a_view_is_copied_if_it_is_changed_and_its_base_is_still_needed():
    b = Builder()
    base = b.relu(b.input(4))
    assert_text(
        b.graph(b.call("neg_", b.tensor(2, 2, at=base)), base),
        """
        f(%0: Float[4]) -> (%2, %1)
          %1: Float[4] = aten::relu.out(%0)
          %2: Float[2, 2] = copy(%1)
          aten::neg_(%2!)
        """,
    )


def test_views_in_a_loop_whose_base_is_not_recorded():
    b = Builder()
    x, state, earlier = b.input(4), b.tensor(4), []
    b.loop(2, lambda _: earlier.append(b.relu(x)))
    good = [b.tensor(2, 2, at=x), b.tensor(2, 2, at=state)]
    lost = [b.tensor(4), b.tensor(2, at=x), b.tensor(4, at=earlier[0])]
    b.loop(2, lambda _: [b.relu(each) for each in good + lost])
    b.call("neg_", state)
    assert [each.name for each in b.lifted().methods[0].lost_views] == [f"%{i}" for i in lost]


def test_a_tensor_that_only_one_branch_writes_is_state():
    b = Builder()
    x, flag, last = b.input(4), b.input(dtype="Bool"), b.tensor(4)
    b.cond(flag, lambda: b.call("relu.out", x, last), lambda: x, b.tensor(4))
    graph = b.graph(last)
    assert graph.storage(graph.outputs[0]) is Storage.STATE


def with_place(graph, place):
    return replace(graph, places={**graph.places, graph.outputs[0]: place})


def with_last_node(graph, **changes):
    return replace(graph, nodes=(*graph.nodes[:-1], replace(graph.nodes[-1], **changes)))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda g: replace(g, nodes=g.nodes[1:]), "may use value 1 before"),
        (lambda g: replace(g, nodes=g.nodes[:1]), "an output may use value 2 before"),
        (lambda g: with_place(g, Place(g.buffers[0])), "may write to the weights"),
        (lambda g: with_place(g, Place(g.buffers[1], 16)), "outside its buffer"),
        (lambda g: with_place(g, Place(replace(g.buffers[2], size=32), 2)), "is not aligned"),
        (lambda g: with_last_node(g, reads=()), "do not match its arguments"),
        (lambda g: with_last_node(g, sets=g.outputs[0]), "a place or be an alias"),
        (lambda g: replace(g, nodes=(Node(Kind.JUMP, (False,)),)), "no single destination"),
    ],
)
def test_the_verifier_stops_a_pass_that_breaks_the_graph(damage, message):
    graph = (b := Builder()).graph(b.relu(b.relu(b.constant(4))))
    with pytest.raises(CannotCompile, match=f"after <lambda>, .*{message}"):
        run_passes(graph, [damage])
