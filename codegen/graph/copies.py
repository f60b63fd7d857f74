"""Describes each call that only moves elements as a few strided copies.

The passes know these operators through this description alone. A call has none if it has a dynamic
shape, invalid arguments, or a dim order that its kernel may treat differently from PyTorch.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import accumulate
from math import prod
from typing import NamedTuple

from codegen.graph.nodes import Kind, Node
from codegen.graph.values import Items, Operand, Tensor, Variable, tensors_in, values_in
from codegen.graph.windows import Window
from codegen.model.schema import OperatorName


class Axis(NamedTuple):
    size: int
    source_stride: int
    target_stride: int


class Piece(NamedTuple):
    """Copies the elements of one window to another of the same sizes."""

    source: Window
    target: Window

    @property
    def count(self) -> int:  # type: ignore[override]
        return prod(self.target.sizes)

    def axes(self) -> tuple[Axis, ...]:
        """Returns the fewest loops that make this copy, outermost first. Equal copies get equal
        axes, however their tensors are shaped."""
        given = map(Axis, self.target.sizes, self.source.strides, self.target.strides)
        axes: list[Axis] = []
        for axis in sorted((a for a in given if a.size != 1), key=lambda a: -a.target_stride):
            size, source_stride, target_stride = axis
            if axes and axes[-1][1:] == (size * source_stride, size * target_stride):
                axis = axis._replace(size=size * axes.pop().size)
            axes.append(axis)
        return tuple(axes)

    @property
    def is_contiguous(self) -> bool:
        """Whether one memcpy would make this copy, apart from a change of dtype."""
        return all(axis[1:] == (1, 1) for axis in self.axes())


class _NotACopy(Exception):
    pass


def pieces_of(node: Node) -> list[Piece] | None:
    """Returns the non-empty copies that a node makes, or None if it is not known to be a copy.

    They fill the node's results, except for padding. Only the operators in _CONVERSIONS may change
    the dtype.
    """
    is_a_copy = node.kind is Kind.KERNEL and node.operator in COPY_OPERATORS
    values = list(values_in(node.arguments))
    if not is_a_copy or any(isinstance(each, Variable) or each.is_dynamic for each in values):
        return None
    tensors = tensors_in(values)
    has_its_effects = node.writes == tensors_in(node.arguments[-1:]) and not node.may_write
    if not (has_its_effects and node.writes and set(node.reads).isdisjoint(node.writes)):
        return None
    if node.operator not in _CONVERSIONS and len({tensor.dtype for tensor in tensors}) > 1:
        return None
    is_contiguous = all(tensor.is_contiguous for tensor in tensors)
    if not (is_contiguous or node.operator in _ANY_DIM_ORDER or _is_plain_copy(node, tensors)):
        return None
    return strided_pieces(node)


def strided_pieces(node: Node) -> list[Piece] | None:
    """Returns the pieces of a call in COPY_OPERATORS, or None if its arguments are invalid.

    They hold for any dim order, unless the operator is a reshape.
    """
    try:
        pieces = list(_DESCRIPTIONS[node.operator]([_plain(each) for each in node.arguments]))
    except _NotACopy:
        return None
    if any(source.sizes != target.sizes for source, target in pieces):
        return None
    return [piece for piece in pieces if piece.count]


def fills(pieces: Iterable[Piece], tensor: Tensor) -> bool:
    """Whether the pieces write all of a tensor."""
    return sum(each.count for each in pieces if each.target.tensor is tensor) == prod(tensor.sizes)


def _is_plain_copy(node: Node, tensors: Sequence[Tensor]) -> bool:
    return node.operator in _CLONES and len({(t.sizes, t.dim_order) for t in tensors}) == 1


# A description takes a call's arguments, with each list as a Python list.
_Arguments = list[object]


def _plain(operand: Operand) -> object:
    return list(operand.items) if isinstance(operand, Items) else operand


def _require(condition: object) -> None:
    if not condition:
        raise _NotACopy


def _ints(items: object) -> list[int]:
    if isinstance(items, list) and all(type(item) is int for item in items):
        return items
    raise _NotACopy


def _windows(items: object) -> list[Window]:
    if isinstance(items, list) and all(isinstance(item, Tensor) for item in items):
        return list(map(Window.of, items))
    raise _NotACopy


def _index(index: object, size: int) -> int:
    """Returns a dimension or an index, which counts from the end if it is negative."""
    (number,) = _ints([index])
    _require(-size <= number < size)
    return number % size


def _unary(
    window_of: Callable[[Window, Window, _Arguments], Window], count: int
) -> Callable[[_Arguments], list[Piece]]:
    """Describes an operator with an input, `count` other arguments, and an out argument.

    `window_of` takes the input, the result and the other arguments, and returns what is copied.
    """

    def describe(arguments: _Arguments) -> list[Piece]:
        _require(len(arguments) == count + 2)
        source, target = _windows([arguments[0], arguments[-1]])
        return [Piece(window_of(source, target, arguments[1:-1]), target)]

    return describe


def _whole(source: Window, target: Window, others: _Arguments) -> Window:
    return source


def _reshaped(source: Window, target: Window, others: _Arguments) -> Window:
    _require(prod(source.sizes) == prod(target.sizes))
    return target._replace(tensor=source.tensor)


def _broadcast(source: Window, target: Window, others: _Arguments) -> Window:
    try:
        return source.broadcast(target.sizes)
    except ValueError:
        raise _NotACopy from None


def _permuted(source: Window, target: Window, others: _Arguments) -> Window:
    order = [_index(each, len(source.sizes)) for each in _ints(others[0])]
    _require(sorted(order) == list(range(len(source.sizes))))
    return source.permuted(order)


def _transposed(source: Window, target: Window, others: _Arguments) -> Window:
    if not source.sizes:
        return source
    order = list(range(len(source.sizes)))
    _require(others or len(order) <= 2)
    first, second = (_index(each, len(order)) for each in others or (0, -1))
    order[first], order[second] = second, first
    return source.permuted(order)


def _sliced(source: Window, target: Window, others: _Arguments) -> Window:
    dimension, (step,) = _index(others[0], len(source.sizes)), _ints(others[3:])
    start, end = (None if each is None else _ints([each])[0] for each in others[1:3])
    _require(step > 0)
    return source.sliced(dimension, range(source.sizes[dimension])[start:end:step])


def _narrowed(source: Window, target: Window, others: _Arguments) -> Window:
    dimension, (length,) = _index(others[0], len(source.sizes)), _ints(others[2:])
    start = _index(others[1], source.sizes[dimension])
    _require(0 <= length <= source.sizes[dimension] - start)
    return source.sliced(dimension, range(start, start + length))


def _selected(source: Window, target: Window, others: _Arguments) -> Window:
    dimension = _index(others[0], len(source.sizes))
    return source.selected(dimension, _index(others[1], source.sizes[dimension]))


def _copy(arguments: _Arguments) -> list[Piece]:
    """`copy.out(self, src, non_blocking, out)` takes only the shape of `self`."""
    _require(len(arguments) == 4)
    like, source, target = _windows([*arguments[:2], arguments[3]])
    _require(like.sizes == target.sizes)
    return [Piece(_broadcast(source, target, []), target)]


def _parts(whole: Window, dimension: object, parts: Sequence[Window]) -> list[Window]:
    """Returns the consecutive slices of `whole` that have the sizes of `parts`."""
    along = _index(dimension, len(whole.sizes))
    _require(all(len(part.sizes) == len(whole.sizes) for part in parts))
    ends = [0, *accumulate(part.sizes[along] for part in parts)]
    _require(ends[-1] == whole.sizes[along])
    return [whole.sliced(along, range(*ends[i : i + 2])) for i in range(len(parts))]


def _rows(whole: Window, dimension: object, parts: Sequence[Window]) -> list[Window]:
    along = _index(dimension, len(whole.sizes))
    _require(len(parts) == whole.sizes[along])
    return [whole.selected(along, index) for index in range(len(parts))]


_Divide = Callable[[Window, object, Sequence[Window]], list[Window]]


def _joining(divide: _Divide) -> Callable[[_Arguments], Iterable[Piece]]:
    def describe(arguments: _Arguments) -> Iterable[Piece]:
        _require(len(arguments) == 3)
        # `cat` skips an empty tensor of one dimension, whatever the others' rank.
        sources = [each for each in _windows(arguments[0]) if each.sizes != (0,)]
        return map(Piece, sources, divide(_windows(arguments[2:])[0], arguments[1], sources))

    return describe


def _splitting(divide: _Divide, count: int) -> Callable[[_Arguments], Iterable[Piece]]:
    def describe(arguments: _Arguments) -> Iterable[Piece]:
        _require(len(arguments) == count + 2)
        targets = _windows(arguments[-1])
        _require(len({each.tensor for each in targets}) == len(targets))
        return map(Piece, divide(_windows(arguments[:1])[0], arguments[-2], targets), targets)

    return describe


def _pad(arguments: _Arguments) -> list[Piece]:
    _require(len(arguments) == 4)
    (source, target), pads = _windows(arguments[::3]), _ints(arguments[1])
    rank = len(source.sizes)
    _require(len(target.sizes) == rank and len(pads) % 2 == 0 and len(pads) <= 2 * rank)
    for dimension, before, after in zip(range(rank)[::-1], pads[::2], pads[1::2], strict=False):
        _require(min(before, after) >= 0)
        target = target.sliced(
            dimension, range(before, max(before, target.sizes[dimension] - after))
        )
    return [Piece(source, target)]


def _not_padded(source: Window, target: Window, others: _Arguments) -> Window:
    _require(not any(_ints(others[0]) + _ints(others[1])))
    return source


def _names(text: str) -> list[OperatorName]:
    return list(map(OperatorName.split, text.split()))


_ANY_DIM_ORDER = _names("dim_order_ops::_to_dim_order_copy.out dim_order_ops::_clone_dim_order.out")
_CONVERSIONS = _names("dim_order_ops::_to_dim_order_copy.out _to_copy.out")
# These leave the order of the bytes alone if all their tensors have one shape and dim order.
_CLONES = _names(
    "clone.out alias_copy.out detach_copy.out lift_fresh_copy.out _to_copy.out copy.out "
    "constant_pad_nd.out slice_copy.Tensor_out cortex_m::pad.out"
)
_BY_NAMES: Mapping[str, Callable[[_Arguments], Iterable[Piece]]] = {
    "alias_copy.out detach_copy.out lift_fresh_copy.out": _unary(_whole, 0),
    "clone.out": _unary(_whole, 1),
    "_to_copy.out": _unary(_whole, 2),
    "dim_order_ops::_to_dim_order_copy.out dim_order_ops::_clone_dim_order.out": _unary(_whole, 2),
    "copy.out": _copy,
    "view_copy.out unsqueeze_copy.out": _unary(_reshaped, 1),
    "squeeze_copy.dim_out squeeze_copy.dims_out": _unary(_reshaped, 1),
    "expand_copy.out": _unary(_broadcast, 2),
    "permute_copy.out cortex_m::transpose.out": _unary(_permuted, 1),
    "transpose_copy.int_out": _unary(_transposed, 2),
    "t_copy.out": _unary(_transposed, 0),
    "slice_copy.Tensor_out": _unary(_sliced, 4),
    "narrow_copy.out": _unary(_narrowed, 3),
    "select_copy.int_out": _unary(_selected, 2),
    "split_copy.Tensor_out split_with_sizes_copy.out": _splitting(_parts, 2),
    "unbind_copy.int_out": _splitting(_rows, 1),
    "cat.out": _joining(_parts),
    "stack.out": _joining(_rows),
    "constant_pad_nd.out": _pad,
    "cortex_m::pad.out": _unary(_not_padded, 3),
}
_DESCRIPTIONS = {name: each for names, each in _BY_NAMES.items() for name in _names(names)}
COPY_OPERATORS = frozenset(_DESCRIPTIONS)
