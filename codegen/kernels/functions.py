"""Compiles layers to C functions. Layers that differ only in their addresses share one."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

from codegen.graph.windows import Window
from codegen.kernels.bodies import LayerWriter, Pointer
from codegen.kernels.dtypes import dtype_of, kind_of
from codegen.kernels.layers import Layer, TemplateKernel
from codegen.kernels.memory import Memory
from codegen.kernels.templated import rendered
from codegen.kernels.terms import Apply, parts_of, windows_in
from codegen.lang import ir
from codegen.lang.c.statements import FunctionPrinter
from codegen.lang.ir.rewriting import with_all_expressions
from codegen.lang.passes.addressing import with_pointers, with_shared_offsets
from codegen.lang.passes.narrowing import with_32_bit_ints
from codegen.lang.passes.simplifying import simplified, without_unused_assignments
from codegen.lang.passes.specialising import specialised


@dataclass(frozen=True)
class Function:
    parameters: tuple[Pointer, ...]
    versions: tuple[tuple[int, tuple[str, ...]], ...]  # Its lines for each vector width.
    can_fail: bool  # Whether a check is left in it. If so, it returns an int.
    helper: str = ""  # The definition of a function that it calls.


class Invocation(NamedTuple):
    function: Function
    arguments: list[Window]  # A window for each parameter.


class Functions:
    def __init__(self) -> None:
        self._compiled: dict[Hashable, tuple[Function, list[Pointer]]] = {}

    def invocation(self, layer: Layer, memory: Memory) -> Invocation:
        pointers = _pointers(layer, memory)
        key = _signature(layer, pointers)
        if key not in self._compiled:
            self._compiled[key] = _compiled(layer, pointers)
        function, used = self._compiled[key]
        widest = sorted(pointers, key=lambda window: len(window.span))
        windows = {pointers[window]: window for window in widest}
        return Invocation(function, [windows[each] for each in used])


def pointer_key(window: Window, memory: Memory) -> Hashable:
    """Returns a value that is equal for the windows that share a pointer: where they start."""
    return (*memory.extent(window)[:2], window.tensor.dtype) if window.numel else window


def _pointers(layer: Layer, memory: Memory) -> dict[Window, Pointer]:
    named = [*layer.inputs.items(), *(("operand", window) for window in windows_in(layer.term))]
    named += [(name, layer.operands[name]) for name in layer.results]
    groups: dict[Hashable, list[tuple[str, Window]]] = {}
    for name, window in named:
        groups.setdefault(pointer_key(window, memory), []).append((name, window))
    pointers, written = dict[Window, Pointer](), layer.written
    for number, group in enumerate(groups.values()):
        windows = [window for _, window in group]
        is_written = any(window in written for window in windows)
        name = group[-1 if is_written else 0][0]
        pointer = Pointer(number, name, dtype_of(windows[0]), is_written, _limits(windows, memory))
        pointers |= dict.fromkeys(windows, pointer)
    return pointers


def _limits(windows: list[Window], memory: Memory) -> tuple[int, int] | None:
    dtype = dtype_of(windows[0])
    known = [memory.values(window) for window in windows if kind_of(dtype) == "int"]
    tables = [each for each in known if each is not None]
    if tables:
        return int(min(each.min() for each in tables)), int(max(each.max() for each in tables))
    return ir.INT_LIMITS.get(dtype)


def _signature(layer: Layer, pointers: dict[Window, Pointer]) -> Hashable:
    """Returns a value that is equal for layers with the same code."""
    parts = list(parts_of(layer.term))
    numbers = {part: number for number, part in enumerate(parts) if isinstance(part, Apply)}

    def shape(part: object) -> Hashable:
        if isinstance(part, Window):
            return pointers[part], part.sizes, part.strides
        return numbers[part] if isinstance(part, Apply) else repr(part)

    term = [(p.formula, p.dtype, *map(shape, p.operands)) for p in numbers] + [shape(layer.term)]
    operands = tuple((name, shape(window)) for name, window in layer.operands.items())
    # The kernel's text tells 0 from 0.0 and -0.0, which are equal.
    return layer.kernel, repr(layer.kernel), layer.batch, layer.results, operands, *term


def _compiled(layer: Layer, pointers: dict[Window, Pointer]) -> tuple[Function, list[Pointer]]:
    if isinstance(layer.kernel, TemplateKernel):
        used = list(dict.fromkeys(pointers.values()))
        lines, helper = rendered(layer, layer.kernel, {w: p.name for w, p in pointers.items()})
        parameters = tuple(each._replace(number=0, limits=None) for each in used)
        return Function(parameters, ((1, tuple(lines)),), False, helper), used
    real = "float64" if layer.uses_double else "float32"
    writers = [LayerWriter(layer, pointers, lanes) for lanes in layer.kernel.lane_counts]
    bodies = [_optimised(writer, real) for writer in writers]
    touched = {element.tensor for body in bodies for element in ir.elements_in(body)}
    used = [p for p in writers[0].parameters if any(w.parameters[p] in touched for w in writers)]
    statements = (each for body in bodies for each in ir.statements_in(body))
    can_fail = any(isinstance(each, ir.Check) for each in statements)
    versions = []
    for writer, body in zip(writers, bodies, strict=True):
        variables = {writer.parameters[each]: each.dtype for each in used}
        printer = FunctionPrinter(body, variables, real, can_fail)
        versions.append((writer.lanes, tuple(printer.lines)))
    named = zip(used, map(printer.name, variables), strict=True)
    parameters = tuple(each._replace(number=0, name=name, limits=None) for each, name in named)
    return Function(parameters, _without_repeats(versions), can_fail), used


def _optimised(writer: LayerWriter, real: str) -> ir.Block:
    def without_rounding(value: ir.Expr) -> ir.Expr:
        is_idle = isinstance(value, ir.Op) and value.name == real
        return value.operands[0] if isinstance(value, ir.Op) and is_idle else value

    function = writer.builder.function
    function.body = specialised(with_all_expressions(writer.body(), without_rounding), {})
    function.body = simplified(function)
    function.body = specialised(with_pointers(function.body, writer.views), {}, unrolls=True)
    while _has_unused_assignments(function.body):
        function.body = without_unused_assignments(function.body)
    function.body = with_shared_offsets(function)
    return with_32_bit_ints(function)


def _has_unused_assignments(body: ir.Block) -> bool:
    read = ir.variables_read(body)
    return any(each.target not in read for each in ir.assignments_in(body))


def _without_repeats(
    versions: Iterable[tuple[int, tuple[str, ...]]],
) -> tuple[tuple[int, tuple[str, ...]], ...]:
    """Keeps the narrowest of the versions that have the same code."""
    return tuple((lanes, lines) for lines, lanes in {code: n for n, code in versions}.items())
