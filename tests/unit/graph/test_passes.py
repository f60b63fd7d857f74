"""Each pass, by the graph's text before and after it."""

import math
from array import array

import pytest

from codegen.graph.passes.cancelling import cancel_pairs
from codegen.graph.passes.dead_calls import drop_dead_calls
from codegen.graph.passes.folding import Folder
from codegen.graph.passes.input_copies import copy_endangered_inputs
from codegen.graph.passes.merging import Merger
from codegen.graph.passes.optimising import optimise
from codegen.graph.passes.views import make_views
from codegen.graph.values import Storage
from tests.support.methods import CODES, Builder, assert_keeps, assert_rewrites


def constant_read_by(graph, position=-1):
    tensor = graph.nodes[position].reads[0]
    buffer, offset = graph.places[tensor]
    return list(array(CODES[tensor.dtype.name], bytes(buffer.data[offset:][: tensor.nbytes])))


def test_dead_calls_go_and_calls_with_other_effects_stay():
    b = Builder()
    x, state = b.input(2), b.tensor(2)
    b.relu(b.relu(x))
    b.call("executorch_prim::neg.Scalar", b.call("sym_numel", x, b.slot(0)), b.slot(0))
    b.call("my::log.out", b.relu(x), b.tensor(2))
    b.call("rand.out", [2], b.tensor(2))
    b.call("neg_", state)
    assert_rewrites(
        drop_dead_calls,
        b.graph(x),
        """
        f(%0: Float[2]) -> (%0)
          %2: Float[2] = aten::relu.out(%0)
          %3: Float[2] = aten::relu.out(%2)
          %7: int = aten::sym_numel(%0)
          %8: int = executorch_prim::neg.Scalar(%7)
          %4: Float[2] = aten::relu.out(%0)
          %5: Float[2] = my::log.out(%4)
          %6: Float[2] = aten::rand.out([2])
          state %1: Float[2]
          aten::neg_(%1!)
        """,
        """
        f(%0: Float[2]) -> (%0)
          %4: Float[2] = aten::relu.out(%0)
          %5: Float[2] = my::log.out(%4)
          %6: Float[2] = aten::rand.out([2])
          state %1: Float[2]
          aten::neg_(%1!)
        """,
    )


def test_moves_of_constants_are_folded():
    b = Builder()
    turned = b.permute(b.constant(2, 3), 1, 0)
    view = b.tensor(2, 3, at=turned)
    both = b.call("cat.out", [b.slice(view, 1, 1, 3), b.constant(2, 1)], 1, b.tensor(2, 3))
    result = assert_rewrites(
        Folder().fold_constants,
        b.graph(b.relu(both)),
        """
        f() -> (%6)
          constant %0: Float[2, 3]
          %1: Float[3, 2] = aten::permute_copy.out(%0, [1, 0])
          view %2: Float[2, 3] of %1
          %3: Float[2, 2] = aten::slice_copy.Tensor_out(%2, 1, 1, 3, 1)
          constant %4: Float[2, 1]
          %5: Float[2, 3] = aten::cat.out([%3, %4], 1)
          %6: Float[2, 3] = aten::relu.out(%5)
        """,
        """
        f() -> (%6)
          constant %5: Float[2, 3]
          %6: Float[2, 3] = aten::relu.out(%5)
        """,
    )
    assert constant_read_by(result) == [3, 1, 0, 2, 5, 1]


@pytest.mark.parametrize(
    ("source", "value", "target", "folded"),
    [
        ("Long", 2**24 + 1, "Float", 2**24),
        ("Double", 0.1, "Float", array("f", [0.1])[0]),
        ("Double", -math.inf, "Float", -math.inf),
        ("Float", 3.0, "Int", 3),
        ("Float", 3.5, "Int", None),
        ("Float", 1e30, "Long", None),
        ("Double", math.nan, "Float", None),
        ("Double", 1e-40, "Float", None),
        ("Long", 300, "Char", None),
    ],
)
def test_a_conversion_is_folded_only_if_every_device_agrees(source, value, target, folded):
    b = Builder()
    x = b.constant(dtype=source, values=[value])
    b.call("dim_order_ops::_to_dim_order_copy.out", x, False, [], y := b.tensor(dtype=target))
    graph = b.graph(b.relu(y))
    if folded is None:
        assert_keeps(Folder().fold_constants, graph)
    else:
        assert constant_read_by(Folder().fold_constants(graph)) == [folded]


def expanded(b):
    return b.relu(b.call("expand_copy.out", b.constant(1, 4), [99, 4], False, b.tensor(99, 4)))


def given_to_a_delegate(b):
    b.delegate(b.permute(b.constant(2, 3), 1, 0), result := b.tensor(2))
    return result


@pytest.mark.parametrize(
    "build",
    [
        expanded,
        given_to_a_delegate,
        lambda b: b.permute(b.constant(2, 3), 1, 0),  # The app may write to an output.
        lambda b: b.relu(b.call("neg_", b.permute(b.constant(2, 3), 1, 0))),
        lambda b: b.relu(b.call("permute_copy.out", b.constant(2, 3), [1, 0], b.tensor(2, 3))),
        lambda b: b.relu(b.call("permute_copy.out", b.constant(2, 2), [1, 1], b.tensor(2, 2))),
        lambda b: b.relu(b.call("constant_pad_nd.out", b.constant(2), [1, 1], 0, b.tensor(4))),
    ],
)
def test_what_is_not_folded(build):
    b = Builder()
    assert_keeps(Folder().fold_constants, b.graph(build(b)))


def test_methods_share_a_folded_weight_and_flash_does_not_multiply():
    b = Builder()
    weight = b.constant(8, 8, 8)
    orders = [(2, 1, 0), (2, 1, 0), (1, 0, 2)]
    outputs = [b.relu(b.permute(weight, *order)) for order in orders]
    first, second = (each.graph for each in optimise(b.lifted(*outputs, names="fg")))
    assert [node.operator.name for node in second.nodes] == ["relu", "relu", "permute_copy", "relu"]
    constants = {x for g in (first, second) for x in g.buffers if x.storage is Storage.CONSTANT}
    assert [each.size for each in constants] == [2048, 2048]


def test_copies_that_keep_their_order_become_views():
    b = Builder()
    x = b.input(4, 4)
    padded = b.call("constant_pad_nd.out", b.clone(x), [0, 0], 0, b.tensor(4, 4))
    turned = b.permute(b.slice(padded, 0, 2, 3), 1, 0)
    halves = [b.tensor(2, 4), b.tensor(2, 4)]
    b.call("split_with_sizes_copy.out", b.relu(x), [2, 2], 0, halves)
    assert_rewrites(
        make_views,
        b.graph(b.relu(turned), b.call("maximum.out", *halves, b.tensor(2, 4))),
        """
        f(%0: Float[4, 4]) -> (%8, %9)
          %1: Float[4, 4] = aten::clone.out(%0, None)
          %2: Float[4, 4] = aten::constant_pad_nd.out(%1, [0, 0], 0)
          %3: Float[1, 4] = aten::slice_copy.Tensor_out(%2, 0, 2, 3, 1)
          %4: Float[4, 1] = aten::permute_copy.out(%3, [1, 0])
          %7: Float[4, 4] = aten::relu.out(%0)
          %5: Float[2, 4], %6: Float[2, 4] = aten::split_with_sizes_copy.out(%7, [2, 2], 0)
          %8: Float[4, 1] = aten::relu.out(%4)
          %9: Float[2, 4] = aten::maximum.out(%5, %6)
        """,
        """
        f(%0: Float[4, 4]) -> (%8, %9)
          %7: Float[4, 4] = aten::relu.out(%0)
          view %4: Float[4, 1] of %0 +32 bytes
          %8: Float[4, 1] = aten::relu.out(%4)
          view %5: Float[2, 4] of %7
          view %6: Float[2, 4] of %7 +32 bytes
          %9: Float[2, 4] = aten::maximum.out(%5, %6)
        """,
    )


def test_a_clone_that_is_changed_takes_over_a_dead_source():
    b = Builder()
    assert_rewrites(
        make_views,
        b.graph(b.call("neg_", b.clone(b.relu(b.input(2))))),
        """
        f(%0: Float[2]) -> (%2)
          %1: Float[2] = aten::relu.out(%0)
          %2: Float[2] = aten::clone.out(%1, None)
          aten::neg_(%2!)
        """,
        """
        f(%0: Float[2]) -> (%2)
          %1: Float[2] = aten::relu.out(%0)
          view %2: Float[2] of %1
          aten::neg_(%2!)
        """,
    )


def source_changes(b):
    old = b.clone(state := b.tensor(4))
    b.call("neg_", state)
    return [b.relu(old)]


def source_is_needed_later(b):
    return [b.call("neg_", b.clone(x := b.relu(b.input(4)))), b.relu(x)]


def source_changes_in_the_next_iteration(b):
    x, total = b.relu(b.input(4)), b.tensor(4)
    old = b.clone(x)
    b.loop(2, lambda _: (b.call("add_.Tensor", total, old, 1), b.call("neg_", x)))
    return [total]


def raises_the_peak(b):
    part = b.slice(b.relu(b.input(64)), 0, 0, 4)
    return [b.call("repeat.out", part, [16], b.tensor(64))]


@pytest.mark.parametrize(
    "build",
    [
        *(source_changes, source_is_needed_later, source_changes_in_the_next_iteration),
        raises_the_peak,
        lambda b: [b.clone(b.input(4))],
        lambda b: [b.clone(b.tensor(4))],  # An output must not change with the state.
        lambda b: [x := b.relu(b.input(4)), b.clone(x)],
        lambda b: [b.relu(b.clone(b.input(4), memory=2))],
        lambda b: [b.relu(b.clone(b.input(4, allocation=None)))],
        lambda b: [b.relu(b.slice(b.input(8), 0, 1, 3))],  # It would not be aligned.
        lambda b: [b.relu(b.slice(b.input(2, 8), 1, 0, 4))],
        lambda b: [b.relu(b.call("clone.out", b.dynamic(4), None, b.dynamic(4)))],
        lambda b: [b.relu(b.call("clone.out", b.input(2, 2), None, b.tensor(2, 2, order=(1, 0))))],
        lambda b: [
            b.relu(b.call("_to_copy.out", b.input(4), False, None, b.tensor(4, dtype="Int")))
        ],
    ],
)
def test_what_stays_a_copy(build):
    b = Builder()
    assert_keeps(make_views, b.graph(*build(b)))


def test_a_view_passes_its_changes_and_its_role_on_to_its_base():
    b = Builder()
    changed = b.clone(b.relu(b.input(4)))
    old = b.clone(changed)
    b.call("neg_", changed)
    output = b.clone(b.relu(old))
    graph = make_views(b.graph(output, b.clone(output)))
    clones = [node.writes[0].name for node in graph.nodes if node.operator.name == "clone"]
    assert clones == ["%3", "%6"]


def test_copies_cancel():
    b = Builder()
    x, y = b.input(2, 3, 4), b.input(2, 3, 4)
    back = b.permute(b.tensor(4, 6, at=b.permute(x, 2, 0, 1)), 1, 0)
    second = b.slice(b.call("cat.out", [x, y], 2, b.tensor(2, 3, 8)), 2, 4, 8)
    joined = b.call("cat.out", [b.slice(y, 1, 0, 1), b.slice(y, 1, 1, 3)], 1, b.tensor(2, 3, 4))
    assert_rewrites(
        lambda graph: drop_dead_calls(cancel_pairs(graph)),
        b.graph(b.call("my::use.out", back, second, joined, b.tensor(1))),
        """
        f(%0: Float[2, 3, 4], %1: Float[2, 3, 4]) -> (%10)
          %2: Float[4, 2, 3] = aten::permute_copy.out(%0, [2, 0, 1])
          view %3: Float[4, 6] of %2
          %4: Float[6, 4] = aten::permute_copy.out(%3, [1, 0])
          %5: Float[2, 3, 8] = aten::cat.out([%0, %1], 2)
          %6: Float[2, 3, 4] = aten::slice_copy.Tensor_out(%5, 2, 4, 8, 1)
          %7: Float[2, 1, 4] = aten::slice_copy.Tensor_out(%1, 1, 0, 1, 1)
          %8: Float[2, 2, 4] = aten::slice_copy.Tensor_out(%1, 1, 1, 3, 1)
          %9: Float[2, 3, 4] = aten::cat.out([%7, %8], 1)
          %10: Float[1] = my::use.out(%4, %6, %9)
        """,
        """
        f(%0: Float[2, 3, 4], %1: Float[2, 3, 4]) -> (%10)
          view %4: Float[6, 4] of %0
          view %6: Float[2, 3, 4] of %1
          view %9: Float[2, 3, 4] of %1
          %10: Float[1] = my::use.out(%4, %6, %9)
        """,
    )


def requantized(b, scale=0.5, zero=3, low=-128):
    x, space = b.input(4, dtype="Char"), "quantized_decomposed"
    floats = b.call(
        f"{space}::dequantize_per_tensor.out", x, 0.5, 3, -128, 127, 1, None, b.tensor(4)
    )
    again = b.call(f"{space}::quantize_per_tensor.out", floats, scale, zero, low, 127, 1, b.like(x))
    return b.relu(again)


def test_a_dequantize_and_a_quantize_cancel():
    assert_rewrites(
        lambda graph: drop_dead_calls(cancel_pairs(graph)),
        (b := Builder()).graph(requantized(b)),
        """
        f(%0: Char[4]) -> (%3)
          %1: Float[4] = quantized_decomposed::dequantize_per_tensor.out(%0, 0.5, 3, -128, 127, 1, None)
          %2: Char[4] = quantized_decomposed::quantize_per_tensor.out(%1, 0.5, 3, -128, 127, 1)
          %3: Char[4] = aten::relu.out(%2)
        """,  # noqa: E501
        """
        f(%0: Char[4]) -> (%3)
          view %2: Char[4] of %0
          %3: Char[4] = aten::relu.out(%2)
        """,
    )


def changed_in_between(b):
    turned = b.permute(state := b.tensor(2, 3), 1, 0)
    b.call("neg_", state)
    return b.relu(b.permute(turned, 1, 0))


def changed_before_and_after(b):
    turned = b.permute(x := b.relu(b.input(2, 3)), 1, 0)
    b.call("neg_", x)
    return b.call("neg_", b.permute(turned, 1, 0))


def undone_in_a_loop(b, changes_the_source):
    turned, total = b.permute(x := b.relu(b.input(2, 3)), 1, 0), b.tensor(2, 3)

    def body(_):
        back = b.permute(turned, 1, 0)
        b.call("add_.Tensor", total, back, 1)
        b.call("neg_", x if changes_the_source else back)

    b.loop(2, body)
    return total


@pytest.mark.parametrize(
    "build",
    [
        *(changed_in_between, changed_before_and_after),
        lambda b: undone_in_a_loop(b, changes_the_source=True),
        lambda b: undone_in_a_loop(b, changes_the_source=False),
        lambda b: b.relu(b.permute(b.call("neg_", b.permute(b.input(2, 3), 1, 0)), 1, 0)),
        lambda b: b.relu(b.permute(b.permute(b.input(2, 2, 2), 1, 2, 0), 1, 2, 0)),
        lambda b: requantized(b, scale=0.25),
        lambda b: requantized(b, zero=4),
        lambda b: requantized(b, low=-127),
    ],
)
def test_what_does_not_cancel(build):
    b = Builder()
    assert_keeps(cancel_pairs, b.graph(build(b)))


def test_equal_constants_are_merged():
    b = Builder()
    zeros = [b.constant(2, values=[0, 0]), b.constant(2, values=[0, -0.0])]
    zeros.append(b.constant(1, dtype="Long", values=[0]))
    assert_rewrites(
        Merger().merge_constants,
        b.graph(b.call("my::use.out", *zeros, b.tensor(1))),
        """
        f() -> (%3)
          constant %0: Float[2]
          constant %1: Float[2]
          constant %2: Long[1]
          %3: Float[1] = my::use.out(%0, %1, %2)
        """,
        """
        f() -> (%3)
          constant %0: Float[2]
          constant %1: Float[2]
          view %2: Long[1] of %0
          %3: Float[1] = my::use.out(%0, %1, %2)
        """,
    )


def test_an_input_that_a_delegate_may_overwrite_is_copied():
    b = Builder()
    x = b.input(4)
    b.delegate(b.relu(x), maybe_output := b.tensor(2, 2, at=x), last := b.tensor(1))
    assert_rewrites(
        copy_endangered_inputs,
        b.graph(maybe_output, last),
        """
        f(%0: Float[4]) -> (%2, %3)
          %1: Float[4] = aten::relu.out(%0)
          view %2: Float[2, 2] of %0
          %3: Float[1] = Npu(%1?, %2?)
        """,
        """
        f(%0: Float[4]) -> (%2, %3)
          %0_copy: Float[4] = copy(%0)
          %1: Float[4] = aten::relu.out(%0)
          view %2: Float[2, 2] of %0_copy
          %3: Float[1] = Npu(%1?, %2?)
        """,
    )
    assert_keeps(copy_endangered_inputs, b.graph(maybe_output, last, keeps_inputs=False))


def test_only_a_method_that_names_an_input_changes_it():
    b = Builder()
    b.call("neg_", b.tensor(2, 2, at=b.input(4)))
    b.call("neg_", b.input(4))
    copy, *_ = (graph := copy_endangered_inputs(b.graph())).nodes
    assert len(graph.nodes) == 3 and copy.reads == graph.inputs[:1]
