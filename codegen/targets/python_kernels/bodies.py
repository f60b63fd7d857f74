"""Generates PythonKernelBodies.h: each kernel's argument checks and bodies, for any runtime.

A body is the Python function translated to C++. If a tensor allows several dtypes, there is a body
for each kind of element (bool, int or float) among them.
"""

from collections.abc import Sequence
from typing import NamedTuple

from codegen.cpp.identifiers import cpp_namespace
from codegen.cpp.literals import comment
from codegen.lang import ir
from codegen.lang.analysis.costs import cost_of
from codegen.lang.cpp.body import array_type, body_lines
from codegen.lang.cpp.expressions import ExpressionPrinter, literal
from codegen.lang.frontend.tensor_types import ELEMENT_TYPES
from codegen.lang.kernels import PythonKernel
from codegen.lang.limits import deep_recursion
from codegen.lang.passes.optimising import optimised
from codegen.model.schema import OperatorName
from codegen.targets.python_kernels.calls import CallPrinter, body_name, struct_of
from codegen.targets.source_file import SourceFile


class _Function(NamedTuple):
    name: str
    parameters: list[str]
    lines: list[str]


class _StructRow(NamedTuple):
    operator: OperatorName
    namespace: str
    name: str
    schemas: list[str]
    fastmath: bool
    tables: list[str]  # The definitions of the constant arrays that the kernel reads.
    type_parameters: str
    bodies: list[_Function]
    # If a shape starts with `...`: estimates the time of one run of the body, to decide on threads.
    cost: _Function | None
    parameters: list[str]  # The parameters of the struct's function `call`. See calls.py.
    lines: list[str]  # The statements of `call`.


def bodies_header(kernels: Sequence[PythonKernel]) -> SourceFile:
    with deep_recursion():
        rows = [_struct(kernel) for kernel in kernels]
    structs = [
        row._replace(operator=schema.name)
        for row, kernel in zip(rows, kernels, strict=True)
        for schema in kernel.schemas
    ]
    name = "PythonKernelBodies.h"
    return SourceFile(name, f"kernels/{name}.j2", {"kernels": rows}, {"structs": structs})


def _struct(kernel: PythonKernel) -> _StructRow:
    call = CallPrinter(kernel)
    types = ["Real"] if kernel.fastmath else []
    types += [f"T{i}" for i in range(len(kernel.declaration.dtype_choices))]
    return _StructRow(
        operator=kernel.name,
        namespace=cpp_namespace(kernel.name.namespace),
        name=struct_of(kernel),
        schemas=[comment(schema.qualified) for schema in kernel.schemas],
        fastmath=kernel.fastmath,
        tables=[_table(*each) for each in kernel.tables.values()],
        type_parameters=", ".join(f"class {name}" for name in types),
        bodies=[_body(kernel, kinds) for kinds in kernel.bodies],
        cost=_cost(next(iter(kernel.bodies.values()))) if kernel.declaration.mapped else None,
        parameters=call.parameters(),
        lines=call.lines(),
    )


def _table(table: ir.TensorVar, values: list[bool | int | float]) -> str:
    """Defines a constant array. Floats use the type `Real`, and ints the smallest that fits."""
    head, element, items = "", "bool", list(map(literal, values))
    if table.kind == "float":
        head, element, items = "template <class Real> ", "Real", [f"Real({i})" for i in items]
    elif table.limits:
        bits = max(n if n >= 0 else ~n for n in table.limits).bit_length() + 1
        element = f"int{next(width for width in (8, 16, 32, 64) if bits <= width)}_t"
    declaration = f"static constexpr {array_type(element, table)} {table.name}"
    return f"{head}{declaration}{{{{{', '.join(items)}}}}};"


def _body(kernel: PythonKernel, kinds: tuple[ir.NumberKind, ...]) -> _Function:
    declaration, function = kernel.declaration, optimised(kernel.bodies[kinds], kernel.fastmath)
    types = ExpressionPrinter(kernel.fastmath).types
    used, parameters = ir.use_counts(function.body), ["[[maybe_unused]] py::Part part"]
    leaves = dict(zip(function.parameters, declaration.leaves, strict=True))
    for variable in (*function.parameters, *function.sizes):
        cpp = types[variable.kind]
        if isinstance(variable, ir.TensorVar):
            type_ = declaration.tensors[leaves[variable].name]
            element = ELEMENT_TYPES[type_.dtypes[0]].cpp
            if type_.dtypes in declaration.dtype_choices:
                element = f"T{declaration.dtype_choices.index(type_.dtypes)}"
            rank = len(type_.sizes) + type_.is_mapped
            dense = "" if declaration.is_scalar_per_slice(leaves[variable].name) else ", Dense"
            cpp = f"py::View<{'' if variable.is_written else 'const '}{element}, {rank}{dense}>"
        parameters.append(f"{'' if used[variable] else '[[maybe_unused]] '}{cpp} {variable.name}")
    return _Function(body_name(kernel, kinds), parameters, body_lines(function, kernel.fastmath))


def _cost(function: ir.KernelBody) -> _Function:
    cost = ExpressionPrinter(False).expression(cost_of(function.body, {*function.sizes}))
    return _Function("", [f"[[maybe_unused]] int64_t {v.name}" for v in function.sizes], [cost])
