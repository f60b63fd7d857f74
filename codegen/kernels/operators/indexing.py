"""The operators whose indices come from tensors. Each index is checked, unless it is constant."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from codegen.graph.refusals import CannotCompile
from codegen.graph.windows import Window
from codegen.kernels.calls import Call, at_least_1d, axis, lowers, require, viewed
from codegen.kernels.dtypes import Number, dtype_of, kind_of
from codegen.kernels.layers import Kernel, Layer, MacroKernel, Views
from codegen.kernels.operators.elementwise import applied
from codegen.kernels.writer import Writer
from codegen.lang import ir
from codegen.lang.frontend.tensor_types import Tensor
from codegen.lang.frontend.values import macro
from codegen.lang.ir.folding import operation


@dataclass(frozen=True)
class Indexed(Kernel):
    """Copies a row between `x` and `out`. One of them has a leading dimension for each index."""

    wraps: bool  # Whether a negative index counts from the end.

    def _checked_indices(self, writer: Writer, views: Views, table: ir.TensorVar) -> list[ir.Expr]:
        builder, indices = writer.builder, list[ir.Expr]()
        for number, size in enumerate(table.sizes[:-1]):
            index = builder.assigned(ir.Load(views[f"indices_{number}"], ()), "given")
            least = operation("neg", "int", size) if self.wraps else ir.Const(0)
            ends = ir.Op("<=", (least, index), "bool"), ir.Op("<", (index, size), "bool")
            builder.check(ir.Op("and", ends, "bool"), "an index is out of range")
            indices.append(builder.assigned(ir.Op("from_end", (index, size), "int"), "position"))
        return indices


@dataclass(frozen=True)
class Take(Indexed):
    is_fusable = True

    def write(self, writer: Writer, views: Views) -> None:
        x, out = views["x"], views["out"]
        indices = self._checked_indices(writer, views, x)
        with writer.loop("j", writer.operands["out"].sizes[-1]) as j:
            writer.builder.emit(ir.Store(ir.Load(out, (j,)), ir.Load(x, (*indices, j))))


@dataclass(frozen=True)
class Put(Indexed):
    adds: bool

    def write(self, writer: Writer, views: Views) -> None:
        x, out = views["x"], views["out"]
        indices = self._checked_indices(writer, views, out)
        with writer.loop("j", writer.operands["out"].sizes[-1]) as j:
            target, value = ir.Load(out, (*indices, j)), ir.Load(x, (j,))
            total = operation("or" if out.kind == "bool" else "+", out.kind, target, value)
            writer.builder.emit(ir.Store(target, total if self.adds else value))


def run_indexed(
    call: Call, kernel: Indexed, table: Window, indices: Sequence[Window], plain: Window
) -> None:
    """Adds an Indexed layer. `table` has the dimensions of `plain`, and then the indexed ones."""
    require(all(kind_of(dtype_of(each)) == "int" for each in indices))
    require(table.sizes[: plain.rank] == plain.sizes and dtype_of(table) == dtype_of(plain))
    indices = [each.broadcast(plain.sizes) for each in indices]
    # The row is the innermost dimension along which no index changes.
    steady = [d for d in plain.memory_order if not any(each.strides[d] for each in indices)]
    if row := [d for d in steady if plain.sizes[d] > 1][-1:]:
        table, plain = table.moved_last(*row), plain.moved_last(*row)
        indices = [each.selected(row[0], 0) for each in indices]
    else:
        table, plain = table.repeated(table.rank), plain.repeated(plain.rank)
    x, out = (table, plain) if isinstance(kernel, Take) else (plain, table)
    operands = {"x": x, **{f"indices_{n}": each for n, each in enumerate(indices)}, "out": out}
    if plain.numel:
        updates = () if isinstance(kernel, Take) else ("out",)
        call.add(Layer(kernel, operands, plain.rank - 1, updates=updates))


def take_along(call: Call, x: Window, indices: dict[int, Window], out: Window) -> None:
    """Takes from `x`, with an index for some dimensions. The indices broadcast to `out`."""
    table = _table_along(x, list(indices), out.sizes)
    run_indexed(call, Take(wraps=False), table, list(indices.values()), out)


def _table_along(x: Window, dimensions: list[int], sizes: Sequence[int]) -> Window:
    """Moves the dimensions last, and leaves in their places ones that repeat to `sizes`."""
    require(x.rank == len(sizes))
    table = x.moved_last(*dimensions)
    for dimension, size in enumerate(sizes):
        if dimension in dimensions:
            table = table.repeated(dimension, size)
        else:
            require(size <= x.sizes[dimension])
            table = table.sliced(dimension, range(size))
    return table


def along(window: Window, dimension: int, rank: int) -> Window:
    """Returns a vector as one dimension of `rank`, for broadcasting."""
    return viewed(window, window.numel, *[1] * (rank - dimension - 1))


@lowers("embedding.out")
def _embedding(call: Call, weight: Window, indices: Window, *others: Any) -> None:
    out = others[-1]
    table = weight.moved_last(0).broadcast((*out.sizes, weight.sizes[0]))
    run_indexed(call, Take(wraps=False), table, [indices.repeated(indices.rank)], out)


@lowers("index_select.out")
def _index_select(call: Call, x: Window, dimension: int, index: Window, out: Window) -> None:
    x, out, dimension = at_least_1d(x), at_least_1d(out), axis(dimension, x.rank)
    take_along(call, x, {dimension: along(index, dimension, x.rank)}, out)


@lowers("gather.out")
def _gather(call: Call, x: Window, dimension: int, index: Window, _: bool, out: Window) -> None:
    if out.numel:
        take_along(call, at_least_1d(x), {axis(dimension, x.rank): index}, at_least_1d(out))


def _scatter(
    adds: bool, call: Call, x: Window, dimension: int, index: Window, *others: Any
) -> None:
    source, out = others
    call.map(out, x)
    if not index.numel:
        return
    index = at_least_1d(index)
    if isinstance(source, Window):
        source = _table_along(at_least_1d(source), [], index.sizes)
    else:
        value, source = source, call.memory.scratch((), dtype_of(out))
        call.map(source, value)
    table = _table_along(at_least_1d(out), [axis(dimension, x.rank)], index.sizes)
    run_indexed(call, Put(wraps=False, adds=adds), table, [index], source.broadcast(index.sizes))


lowers("scatter.src_out scatter.value_out")(partial(_scatter, False))
lowers("scatter_add.out")(partial(_scatter, True))


def _advanced(call: Call, x: Window, given: list[Window | None]) -> tuple[Window, list[Window]]:
    """Returns the table and the indices of `x[given]`, by NumPy's rules of advanced indexing."""
    expanded: list[Window | None] = []
    for index in given:
        if index is None or dtype_of(index) not in ("bool", "uint8"):
            expanded.append(index)
        elif (mask := call.memory.values(index)) is not None and index.rank:
            expanded += [call.memory.constant(each.astype("int32")) for each in mask.nonzero()]
        else:
            hint = "use torch.where, or indices that are ints"
            raise CannotCompile("the number of elements that its mask selects is not known", hint)
    indices = {dimension: each for dimension, each in enumerate(expanded) if each is not None}
    require(indices and len(expanded) <= x.rank)
    shape = np.broadcast_shapes(*(each.sizes for each in indices.values()))
    are_adjacent = max(indices) - min(indices) < len(indices)
    first, table = min(indices) if are_adjacent else 0, x.moved_last(*indices)
    for size in reversed(shape):
        table = table.repeated(first, size)
    ones = [1] * (x.rank - len(indices) - first)
    return table, [viewed(each, *each.sizes, *ones) for each in indices.values()]


@lowers("index.Tensor_out")
def _index(call: Call, x: Window, given: list[Window | None], out: Window) -> None:
    table, indices = _advanced(call, x, given)
    run_indexed(call, Take(wraps=True), table, indices, out)


@lowers("index_put_")
def _index_put_in_place(
    call: Call, x: Window, given: list[Window | None], values: Window, accumulates: bool
) -> None:
    *skipped, mask = given
    is_masked = mask and dtype_of(mask) in ("bool", "uint8") and not any(skipped)
    rest = x.rank - len(skipped) - (mask.rank if mask else 0)
    if mask and is_masked and (values.numel == 1 or values.rank <= rest):
        # Each element that the mask selects gets the same value, so their number does not matter.
        dtype, value = dtype_of(x), viewed(values) if values.numel == 1 else values
        new = applied("add.out", dtype, x, value, 1) if accumulates else value
        call.map(
            x, applied("where.self_out", dtype, viewed(mask, *mask.sizes, *[1] * rest), new, x)
        )
        return
    table, indices = _advanced(call, x, given)
    sizes = table.sizes[: -len(indices)]
    values = viewed(values, *values.sizes[max(0, values.rank - len(sizes)) :])
    kernel = Put(wraps=True, adds=accumulates)
    run_indexed(call, kernel, table, indices, values.broadcast(sizes))


@lowers("index_put.out")
def _index_put(call: Call, x: Window, *others: Any) -> None:
    *arguments, out = others
    call.map(out, x)
    _index_put_in_place(call, out, *arguments)


@macro
def masked_scatter(x: Tensor, mask: Tensor, source: Tensor, out: Tensor) -> None:
    taken = 0
    for i in range(len(out)):
        value = x[i]
        if mask[i]:
            assert 0 <= taken < len(source), "the mask selects more elements than the source has"
            value = source[taken]
            taken += 1
        out[i] = value


@lowers("masked_scatter.out")
def _masked_scatter(call: Call, x: Window, mask: Window, source: Window, out: Window) -> None:
    inputs = {"x": x.broadcast(out.sizes), "mask": mask.broadcast(out.sizes), "source": source}
    flat = {name: call.reshaped(each, each.numel) for name, each in inputs.items()}
    call.run(masked_scatter, 0, flat, {"out": call.reshaped_result(out, out.numel)})


@macro
def repeat_indices(repeats: Tensor, out: Tensor) -> None:
    end = 0
    for i in range(len(repeats)):
        count = repeats[i]
        assert 0 <= count <= len(out) - end, "the repeats do not add up to output_size"
        for _ in range(count):
            out[end] = i
            end += 1
    assert end == len(out), "the repeats do not add up to output_size"


@lowers("repeat_interleave.Tensor_out")
def _repeat_interleave(call: Call, repeats: Window, size: Number | None, out: Window) -> None:
    operands = {"repeats": viewed(repeats, repeats.numel), "out": viewed(out, out.numel)}
    call.add(Layer(MacroKernel(repeat_indices, is_fusable=False), operands, 0))
