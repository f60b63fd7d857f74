"""Specialises a user's Python kernel to the shapes, dtypes and numbers of one call."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import prod

import numpy as np

from codegen.graph.windows import Window
from codegen.kernels.calls import Call
from codegen.kernels.layers import Kernel, Layer, Views
from codegen.kernels.user_arguments import BoundArguments
from codegen.kernels.writer import Writer
from codegen.lang import ir
from codegen.lang.ir.rewriting import rewritten, with_all_expressions
from codegen.lang.ir.sizes import evaluated
from codegen.lang.ir.unique_names import Names
from codegen.lang.kernels import PythonKernel
from codegen.lang.passes.optimising import without_returns
from codegen.lang.passes.simplifying import simplified
from codegen.lang.passes.specialising import specialised
from codegen.lang.passes.zeroing import needs_zeros
from codegen.model.schema import FunctionSchema

_MOST_STACK_ELEMENTS = 32  # Local arrays beyond this total go into the arena.


@dataclass(frozen=True)
class UserKernel(Kernel):
    source: PythonKernel
    numbers: str  # The call's numbers, as text. With the windows, they determine the body.
    body: ir.Block = field(compare=False, repr=False)
    tensors: Mapping[ir.TensorVar, str] = field(compare=False, repr=False)  # The operands' names.
    uses_double: bool = True
    is_fusable: bool = False

    @property
    def stores_once(self) -> bool:
        return False

    def multiply_adds(self, layer: Layer) -> None:
        return None

    def write(self, writer: Writer, views: Views) -> None:
        tensors = {tensor: views[name] for tensor, name in self.tensors.items()}
        writer.builder.emit(*_with_tensors(self.body, tensors))


def lower_user_kernel(
    kernel: PythonKernel, schema: FunctionSchema | None, call: Call, arguments: Sequence[object]
) -> None:
    bound = BoundArguments(kernel, schema, call, arguments)
    function, operands, names = _specialised(kernel, bound), {}, Names(["out"])
    tensors: dict[ir.TensorVar, str] = {}
    results, updates = [], []

    def add(tensor: ir.TensorVar, window: Window, is_out: bool = False) -> str:
        name = tensors[tensor] = "out" if is_out else names.new(tensor.name)
        operands[name] = window.broadcast(
            bound.batch + window.sizes[window.rank - len(tensor.sizes) :]
        )
        results.extend([name] * tensor.is_written)
        return name

    declaration = kernel.declaration
    for leaf, tensor in zip(declaration.leaves, function.parameters, strict=True):
        if isinstance(tensor, ir.TensorVar) and (window := bound.tensors.get(leaf.name)):
            name = add(tensor, window, tensor.is_output and len(declaration.written) == 1)
            is_shared = declaration.mapped and leaf.name not in declaration.mapped
            if tensor.is_output and (is_shared or needs_zeros(function, tensor) != ir.Const(False)):
                call.map(window, 0)
                updates.append(name)
            elif tensor.is_written and not tensor.is_output:
                updates.append(name)

    has_doubles = not kernel.fastmath or "float64" in bound.dtypes
    dtypes = {"bool": "bool", "int": "int64", "float": "float64" if has_doubles else "float32"}
    used, room = ir.use_counts(function.body), _MOST_STACK_ELEMENTS
    for table, values in kernel.tables.values():
        is_small = table.limits and max(map(abs, table.limits)) < 2**31
        if table in used:
            with np.errstate(over="ignore"):
                data = np.array(values, "int32" if is_small else dtypes[table.kind])
            add(table, call.memory.constant(data.reshape(_sizes(table))))
    for array in (a for a in used if isinstance(a, ir.TensorVar) and a.storage == "local"):
        if prod(_sizes(array)) <= room:
            room -= prod(_sizes(array))
        else:
            add(array, call.memory.scratch(_sizes(array), dtypes[array.kind]))

    statements = ir.statements_in(function.body)
    read = {
        tensors.get(p.tensor) for s in statements for p in ir.read_by(s) if isinstance(p, ir.Load)
    }
    is_fusable = "out" in results and not updates and "out" not in read
    user = UserKernel(kernel, repr(bound.numbers), function.body, tensors, has_doubles, is_fusable)
    call.add(Layer(user, operands, len(bound.batch), tuple(results), tuple(updates)))


def _specialised(kernel: PythonKernel, bound: BoundArguments) -> ir.KernelBody:
    """Returns the body for one index of the batch dimensions, with constants for all numbers."""
    generic = kernel.bodies[bound.kinds]
    values: dict[ir.Var, ir.Expr] = {
        variable: ir.Const(evaluated(size, bound.sizes)) for variable, size in generic.sizes.items()
    }
    tensors = {}
    for leaf, parameter in zip(kernel.declaration.leaves, generic.parameters, strict=True):
        if isinstance(parameter, ir.Var):
            values[parameter] = ir.Const(bound.numbers[leaf.name])
            continue
        declared = kernel.declaration.tensors[leaf.name].sizes
        sizes = tuple(ir.Const(evaluated(size, bound.sizes)) for size in declared)
        tensors[parameter] = replace(parameter, sizes=sizes, slice=None, given=None)
        if parameter.given:
            values[parameter.given] = ir.Const(leaf.name in bound.tensors)
    parameters = [
        tensors[each] if isinstance(each, ir.TensorVar) else each for each in generic.parameters
    ]
    body = _with_tensors(specialised(generic.body, values), tensors)
    function = ir.KernelBody(parameters, {}, rewritten(body, _without_fill), Names())
    function.body = simplified(function)
    function.body = without_returns(function.body, "end_of_kernel")
    return function


def _with_tensors(body: ir.Block, tensors: Mapping[ir.TensorVar, ir.TensorVar]) -> ir.Block:
    def change(value: ir.Expr) -> ir.Expr:
        if isinstance(value, ir.Load) and value.tensor in tensors:
            return ir.Load(tensors[value.tensor], value.indices)
        return value

    return with_all_expressions(body, change)


def _without_fill(statement: ir.Statement) -> ir.Block:
    if not isinstance(statement, ir.Fill):
        return [statement]
    array = statement.tensor
    counters = tuple(ir.Var("i", "int", is_fixed=True) for _ in array.sizes)
    block: ir.Block = [ir.Store(ir.Load(array, counters), statement.value)]
    for counter, size in reversed(list(zip(counters, array.sizes, strict=True))):
        block = [ir.For(counter, ir.Const(0), size, ir.Const(1), block)]
    return block


def _sizes(array: ir.TensorVar) -> list[int]:
    return [int(size.value) for size in array.sizes if isinstance(size, ir.Const)]
