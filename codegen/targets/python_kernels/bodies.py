"""Decides what PythonKernelBodies.h holds: each kernel's checks and bodies, for any runtime."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

from codegen.cpp.literals import comment
from codegen.cpp.names import struct_name
from codegen.cpp.signatures import safe_names
from codegen.lang import ir
from codegen.lang.cpp_body import TYPES, body_lines, unread_parameters
from codegen.lang.kernels import PythonKernel
from codegen.lang.parameters import ELEMENT_TYPES, TensorType
from codegen.model.schema import OperatorName
from codegen.targets.files import SourceFile


class _Body(NamedTuple):
    name: str
    parameters: list[str]
    lines: list[str]


class _Variant(NamedTuple):
    """One combination of dtypes."""

    test: str
    body: str
    type_arguments: str


class _StructRow(NamedTuple):
    operator: OperatorName
    name: str
    schemas: list[str]
    type_parameters: str
    bodies: list[_Body]
    parameters: list[str]
    arguments: str
    tensors: str
    checks: list[str]
    variants: list[_Variant]


def bodies_header(kernels: Sequence[PythonKernel]) -> SourceFile:
    rows = [_struct(kernel) for kernel in kernels]
    outs = [row._replace(operator=k.out_schema.name) for row, k in zip(rows, kernels, strict=True)]
    name = "PythonKernelBodies.h"
    return SourceFile(name, f"kernels/{name}.j2", {"kernels": rows}, {"structs": rows + outs})


def struct_of(kernel: PythonKernel) -> str:
    return f"{struct_name(kernel.name)}_kernel"


def cpp_names(kernel: PythonKernel) -> dict[str, str]:
    names = [leaf.name for leaf in kernel.leaves]
    return dict(zip(names, safe_names(names), strict=True))


def _struct(kernel: PythonKernel) -> _StructRow:
    names = cpp_names(kernel)
    types = {leaf.name: TYPES[leaf.type] for leaf in kernel.leaves if isinstance(leaf.type, str)}
    types |= {leaf.name: "typename R::Tensor&" for leaf in kernel.outputs}
    bodies = {
        kinds: "_".join(["body", *kinds]) if len(kernel.bodies) > 1 else "body"
        for kinds in kernel.bodies
    }
    deciders = [names[_first_with(kernel, choice)] for choice in kernel.choices]
    variants = []
    for dtypes in product(*kernel.choices):
        elements = [ELEMENT_TYPES[dtype] for dtype in dtypes]
        test = " && ".join(
            f"{name}.scalar_type() == R::Dtype::{element.enum}"
            for name, element in zip(deciders, elements, strict=True)
        )
        body = bodies[tuple(element.kind for element in elements)]
        variants.append(_Variant(test, body, "".join(f", {element.cpp}" for element in elements)))
    return _StructRow(
        operator=kernel.name,
        name=struct_of(kernel),
        schemas=[comment(schema.qualified) for schema in (kernel.schema, kernel.out_schema)],
        type_parameters="".join(f", class T{index}" for index in range(len(kernel.choices))),
        bodies=[
            _Body(bodies[kinds], _body_parameters(kernel, function), body_lines(function))
            for kinds, function in kernel.bodies.items()
        ],
        parameters=[
            f"{types.get(n, 'const typename R::Tensor&')} {cpp}" for n, cpp in names.items()
        ],
        arguments=", ".join(names.values()),
        tensors=", ".join(names[name] for name in kernel.tensors),
        checks=_checks(kernel, names),
        variants=variants,
    )


def _first_with(kernel: PythonKernel, dtypes: tuple[str, ...]) -> str:
    return next(name for name, tensor in kernel.tensors.items() if tensor.dtypes == dtypes)


def _body_parameters(kernel: PythonKernel, function: ir.KernelBody) -> list[str]:
    unread, parameters = unread_parameters(function), []
    for leaf, variable in zip(kernel.leaves, function.parameters, strict=True):
        if isinstance(leaf.type, TensorType):
            dtypes, sizes = leaf.type
            element = (
                f"T{kernel.choices.index(dtypes)}" if dtypes[1:] else ELEMENT_TYPES[dtypes[0]].cpp
            )
            constness = "" if leaf in kernel.outputs else "const "
            cpp = f"py::View<{constness}{element}, {len(sizes)}, Dense>"
        else:
            cpp = TYPES[leaf.type]
        is_unused = variable in unread and leaf not in kernel.outputs
        parameters.append(f"{'[[maybe_unused]] ' * is_unused}{cpp} {variable.name}")
    return parameters


def _checks(kernel: PythonKernel, names: dict[str, str]) -> list[str]:
    """Calls on the runtime's checker, which also gives the outputs their shapes."""
    sizes = {leaf.name: names[leaf.name] for leaf in kernel.inputs if leaf.type == "int"}
    outputs = {leaf.name for leaf in kernel.outputs}
    inputs = ", ".join(f"&{names[name]}" for name in kernel.tensors if name not in outputs)
    checks = []
    for name, (dtypes, dimensions) in kernel.tensors.items():
        subject, leader = f'"{name}", {names[name]}', _first_with(kernel, dtypes)
        allowed = ", ".join(f"R::Dtype::{ELEMENT_TYPES[dtype].enum}" for dtype in dtypes)
        if name in outputs:
            dtype = f"{names[leader]}.scalar_type()" if dtypes[1:] else allowed
            shape = ", ".join(str(sizes.get(str(size), size)) for size in dimensions)
            checks.append(f"prepare({subject}, {dtype}, {{{shape}}}, {{{inputs}}})")
            inputs += f", &{names[name]}"
            continue
        checks.append(
            f'has_layout({subject}, {len(dimensions)}, {{{allowed}}}, "{" or ".join(dtypes)}")'
        )
        if dtypes[1:] and leader != name:
            checks.append(f'has_dtype_of({subject}, "{leader}", {names[leader]})')
        for index, size in enumerate(dimensions):
            if isinstance(size, int) or size in sizes:
                checks.append(
                    f'has_size({subject}, {index}, {sizes.get(str(size), size)}, "{size}")'
                )
            else:
                sizes[size] = f"R::size({names[name]}, {index})"
    return checks
