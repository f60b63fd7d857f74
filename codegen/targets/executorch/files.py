"""Decides what the wrapper file and the two headers of the ExecuTorch target hold."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

from codegen.cpp import executorch as types
from codegen.cpp.executorch import CONTEXT
from codegen.cpp.literals import comment
from codegen.cpp.names import KEYWORDS, is_function_name, split_namespace, struct_name
from codegen.cpp.signatures import Signature, kernel_path, safe_names, unsupported
from codegen.model.function import NativeFunction
from codegen.model.kernels import Kernel, key_text
from codegen.model.schema import FunctionSchema
from codegen.targets.common import Declared, SourceFile, by_namespace, support_files
from codegen.targets.slots import Slot, argument_slots

WRAPPER_FILE = "RegisterCodegenUnboxedKernelsEverything.cpp"
_LONGEST_NAME = 99


class Registered(NamedTuple):
    function: NativeFunction
    kernels: Sequence[Kernel]


def why_not(function: NativeFunction) -> str:
    """Why ExecuTorch cannot call this operator, or nothing if it can."""
    schema = function.func
    if problems := unsupported(schema, types.parameter_type, types.result_type):
        return f"an ExecuTorch kernel cannot {' or '.join(problems)}"
    if not schema.outs and len(schema.returns) != 1:
        return "without out arguments it must return exactly one value, for its one return slot"
    if len(schema.name.qualified) > _LONGEST_NAME:
        return f"the runtime looks up names of at most {_LONGEST_NAME} characters"
    return "its namespace is a C++ keyword" if schema.name.namespace in KEYWORDS else ""


def signature_of(schema: FunctionSchema, namespace: str = types.NAMESPACE) -> Signature:
    parameter_type = partial(types.parameter_type, namespace=namespace)
    return Signature.of(schema, parameter_type, partial(types.result_type, namespace=namespace))


def slots(function: NativeFunction) -> list[Slot]:
    schema = function.func
    if not schema.outs:
        holds = "anything; the wrapper stores the result here"
    elif not schema.returns:
        holds = "anything; the wrapper points it at the first out argument"
    else:
        holds = "the out argument" if len(schema.outs) == 1 else "list of the out arguments"
    return [*argument_slots(schema, device_tag="Int"), ("(return)", "", holds)]


def declared_kernels(operators: Sequence[Registered]) -> list[Declared]:
    return [
        Declared(kernel_path(kernel.name), signature, function, kernel.position)
        for function, kernels in operators
        for signature in [signature_of(function.func)]
        for kernel in kernels
    ]


def generate(
    operators: Sequence[Registered],
    declared: Sequence[Declared],
    manual_registration: str | None,
    exception_boundary: bool,
    has_python_kernels: bool,
) -> list[SourceFile]:
    namespace, entry_point = split_namespace(manual_registration or "")
    manual = {"namespace": namespace, "entry_point": entry_point}
    wrappers, table = _wrappers(operators)
    declarations = by_namespace(
        (path, str(function), [signature.declaration(name), signature.declaration(name, CONTEXT)])
        for path, signature, function, _ in declared
        for name in [split_namespace(path)[1]]
    )
    arguments = [operator.function.func.arguments for operator in operators]
    features = {
        "EXCEPTION_BOUNDARY": exception_boundary,
        "SCALAR_LISTS": any(
            a.type.base == "Scalar" and "[]" in a.type.shape for row in arguments for a in row
        ),
    }
    contexts: dict[str, Mapping[str, object]] = {
        WRAPPER_FILE: {
            "wrappers": wrappers,
            "table": table,
            "most_arguments": max([1, *map(len, arguments)]),
            "features": [feature for feature, is_used in features.items() if is_used],
            **manual,
        },
        "NativeFunctions.h": {"namespaces": declarations, "has_python_kernels": has_python_kernels},
        "Functions.h": {"namespaces": _forwarders(operators)},
        **({"RegisterKernels.h": manual} if manual_registration else {}),
    }
    files = [SourceFile(name, f"executorch/{name}.j2", values) for name, values in contexts.items()]
    return files + support_files("executorch", "KernelAdapters.h")


def _wrappers(operators: Sequence[Registered]) -> tuple[list[object], list[str]]:
    """A wrapper for each kernel function, and a row of the table for each key."""
    wrappers: list[object] = []
    table = []
    taken: set[str] = set()
    for function, kernels in operators:
        schema, names = function.func, {}
        for kernel in kernels:
            if kernel.name not in names:
                name = stem = f"{schema.name.namespace}_{struct_name(schema.name)}"
                while name in taken or not is_function_name(name):
                    name = f"{stem}_{len(taken)}" if name == stem else name + "_"
                taken.add(name)
                names[kernel.name] = name
                function_type = signature_of(schema, "").function_type
                call = function_type, len(schema.outs), kernel_path(kernel.name)
                wrappers.append((comment(schema.qualified), name, *call, schema.name.unqualified))
            key = f'"{key_text(kernel.key)}", ' if kernel.key else ""
            table.append(f'"{schema.name.qualified}", {key}wrappers::{names[kernel.name]}')
    return wrappers, table


def _forwarders(operators: Sequence[Registered]) -> object:
    items = []
    taken: set[tuple[str, str, tuple[str, ...]]] = set()
    for function, kernels in operators:
        general = [kernel for kernel in kernels if kernel.key is None] or kernels
        if len({kernel.name for kernel in general}) != 1:
            continue  # Only the runtime's lookup can choose among them.
        schema = function.func
        signature, namespace = signature_of(schema), schema.name.namespace
        (name,) = safe_names([schema.name.name + ("_outf" if schema.outs else "")])
        while (namespace, name, signature.types) in taken:  # Overloads that C++ cannot tell apart.
            name += f"_{schema.name.overload}"
        taken.add((namespace, name, signature.types))
        call = f"::{kernel_path(general[0].name)}({', '.join(['context', *signature.names])})"
        lines = [signature.declaration(name, CONTEXT), call]
        items.append((f"torch::executor::{namespace}::{name}", str(function), lines))
    return by_namespace(items)
