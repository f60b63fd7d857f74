"""The C++ of kernels written in Python: one body for all targets, and the entry points of one."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import product

from codegen.cpp import aten, executorch
from codegen.cpp.literals import comment
from codegen.cpp.names import struct_name
from codegen.cpp.signatures import Signature, kernel_path, safe_names
from codegen.lang import ir
from codegen.lang.cpp_body import TYPES, body_lines, unread_parameters
from codegen.lang.kernels import Kernel
from codegen.lang.parameters import DTYPES, TensorType
from codegen.model.function import Dispatch, NativeFunction
from codegen.model.schema import FunctionSchema
from codegen.targets.common import SourceFile, support_files


def functions_of(kernel: Kernel, tags: frozenset[str] = frozenset()) -> list[NativeFunction]:
    """The functional and the out operator. `tags` are those that the runtime knows."""
    return [
        NativeFunction(
            schema,
            kernel.position,
            tags=tags & (set() if schema.outs else {"pt2_compliant_tag"}),
            dispatch=tuple(
                Dispatch(backend, _entry_point(schema, backend), kernel.position)
                for backend in ("CPU", "Meta")
            ),
        )
        for schema in (kernel.schema, kernel.out_schema)
    ]


def _entry_point(schema: FunctionSchema, backend: str) -> str:
    return f"{schema.name.namespace}::{struct_name(schema.name)}_{backend.lower()}"


def generate(kernels: Sequence[Kernel], for_executorch: bool) -> list[SourceFile]:
    """Everything is inline, so a kernel that is not selected costs nothing."""
    runtime = "KernelSupportExecuTorch.h" if for_executorch else "KernelSupportATen.h"
    shared = [_shared(kernel) for kernel in kernels]
    entries = [entry for kernel in kernels for entry in _entries(kernel, for_executorch)]
    return [
        SourceFile("PythonKernelBodies.h", "kernels/PythonKernelBodies.h.j2", {"kernels": shared}),
        SourceFile(
            "PythonKernels.h",
            "kernels/PythonKernels.h.j2",
            {"runtime": runtime, "entries": entries},
        ),
        *support_files("kernels", "KernelSupport.h", runtime),
    ]


def _struct(kernel: Kernel) -> str:
    return f"{struct_name(kernel.name)}_kernel"


def _cpp_names(kernel: Kernel) -> dict[str, str]:
    names = [leaf.name for leaf in kernel.leaves]
    return dict(zip(names, safe_names(names), strict=True))


def _shared(kernel: Kernel) -> dict[str, object]:
    names = _cpp_names(kernel)
    types = {leaf.name: TYPES[leaf.type] for leaf in kernel.leaves if isinstance(leaf.type, str)}
    types |= {leaf.name: "typename R::Tensor&" for leaf in kernel.outputs}
    bodies = {
        kinds: "_".join(["body", *kinds]) if len(kernel.bodies) > 1 else "body"
        for kinds in kernel.bodies
    }
    variants = []
    for dtypes in product(*kernel.choices):
        deciders = [names[_first_with(kernel, choice)] for choice in kernel.choices]
        tests = [
            f"{n}.scalar_type() == R::Dtype::{DTYPES[d].enum}"
            for n, d in zip(deciders, dtypes, strict=True)
        ]
        body = bodies[tuple(DTYPES[dtype].kind for dtype in dtypes)]
        variants.append((" && ".join(tests), body, "".join(f", {DTYPES[d].cpp}" for d in dtypes)))
    return {
        "namespace": kernel.name.namespace,
        "struct": _struct(kernel),
        "schemas": [comment(schema.qualified) for schema in (kernel.schema, kernel.out_schema)],
        "type_parameters": "".join(f", class T{index}" for index in range(len(kernel.choices))),
        "bodies": [
            (bodies[kinds], _body_parameters(kernel, function), body_lines(function))
            for kinds, function in kernel.bodies.items()
        ],
        "parameters": [
            f"{types.get(n, 'const typename R::Tensor&')} {cpp}" for n, cpp in names.items()
        ],
        "arguments": ", ".join(names.values()),
        "tensors": ", ".join(names[name] for name in kernel.tensors),
        "checks": _checks(kernel, names),
        "variants": variants,
    }


def _first_with(kernel: Kernel, dtypes: tuple[str, ...]) -> str:
    return next(name for name, tensor in kernel.tensors.items() if tensor.dtypes == dtypes)


def _body_parameters(kernel: Kernel, function: ir.Function) -> list[str]:
    unread, parameters = unread_parameters(function), []
    for leaf, variable in zip(kernel.leaves, function.parameters, strict=True):
        if isinstance(leaf.type, TensorType):
            dtypes, sizes = leaf.type
            element = f"T{kernel.choices.index(dtypes)}" if dtypes[1:] else DTYPES[dtypes[0]].cpp
            constness = "" if leaf in kernel.outputs else "const "
            cpp = f"py::View<{constness}{element}, {len(sizes)}, Dense>"
        else:
            cpp = TYPES[leaf.type]
        is_unused = variable in unread and leaf not in kernel.outputs
        parameters.append(f"{'[[maybe_unused]] ' * is_unused}{cpp} {variable.name}")
    return parameters


def _checks(kernel: Kernel, names: dict[str, str]) -> list[str]:
    """Calls on the runtime's checker, which also gives the outputs their shapes."""
    sizes = {leaf.name: names[leaf.name] for leaf in kernel.inputs if leaf.type == "int"}
    outputs = {leaf.name for leaf in kernel.outputs}
    inputs = ", ".join(f"&{names[name]}" for name in kernel.tensors if name not in outputs)
    checks = []
    for name, (dtypes, dimensions) in kernel.tensors.items():
        subject, leader = f'"{name}", {names[name]}', _first_with(kernel, dtypes)
        allowed = ", ".join(f"R::Dtype::{DTYPES[dtype].enum}" for dtype in dtypes)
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


def _entries(kernel: Kernel, for_executorch: bool) -> list[dict[str, object]]:
    names = _cpp_names(kernel)
    outs = [names[leaf.name] for leaf in kernel.outputs]
    forms = [(kernel.out_schema, "CPU")]
    if not for_executorch:
        forms = list(product((kernel.schema, kernel.out_schema), ("CPU", "Meta")))
    entries = []
    for schema, backend in forms:
        namespace, _, function = kernel_path(_entry_point(schema, backend)).rpartition("::")
        if for_executorch:
            signature = Signature.of(schema, executorch.parameter_type, executorch.result_type)
            leading, runtime = (
                [executorch.CONTEXT],
                f'ExecuTorch{{context, "{kernel.name.qualified}"}}',
            )
        else:
            signature, leading = aten.signature_of(schema, False), []
            runtime = (
                f'ATen{{"{kernel.name.qualified}", /*computes=*/{str(backend == "CPU").lower()}}}'
            )
        signature = signature._replace(names=tuple(names[a.name] for a in schema.arguments))
        entry = {
            "namespace": namespace,
            "schema": comment(schema.qualified),
            "declaration": signature.declaration(function, *leading),
            "new_tensors": [] if schema.outs else outs,
            "callee": f"::{kernel.name.namespace}::python_kernels::{_struct(kernel)}::call",
            "runtime": runtime,
            "arguments": ", ".join(names.values()),
            "result": outs[0] if len(outs) == 1 else f"{{{', '.join(outs)}}}",
        }
        entries.append(dict[str, object](entry))
    return entries
