"""Builds custom kernels' signatures in ATen's types, for the lightweight and dispatcher targets."""

from codegen.cpp import boxed
from codegen.cpp.signatures import Signature
from codegen.model.function import Dispatch, NativeFunction, Operator, ParsedSignature
from codegen.model.schema import Argument
from codegen.model.types import BaseType
from codegen.targets.declarations import KernelDeclaration
from codegen.targets.protocol import Reason, Refusal
from codegen.targets.pytorch.dispatch_table import (
    CustomKernel,
    DispatchTable,
    dispatch_table,
    why_no_kernels,
)

MUTABLE_OPTIONAL = "std::optional<at::Tensor>&"  # How torchgen declares `Tensor(a!)?`.


def aten_table(operator: Operator) -> DispatchTable | Refusal:
    if problem := why_no_kernels(operator):
        return Refusal(Reason.REFUSED, problem)
    return dispatch_table(operator, _signature)


def call_chain(kernel: CustomKernel) -> list[KernelDeclaration]:
    """Returns the user's kernel, followed by generated functions that each call the previous one.

    `NAME_converted` adapts a kernel written with torchgen's C++ types to those of cpp/boxed.py.
    `NAME_then_copy` is an `autogen` out variant. Wrappers and the dispatcher call the last item.
    """
    declared, parsed = kernel.declaration, kernel.parsed
    chain = [declared]
    # If the kernel returns a SymInt, keep that type: wrappers and the dispatcher accept it.
    is_symbolic = parsed and "SymInt" in parsed.result
    only_result = ParsedSignature("", ("SymInt",), (), None) if is_symbolic else None
    ours = _signature(declared.function, kernel.row, only_result)
    if ours != declared.signature:
        chain.append(declared._replace(path=f"{declared.path}_converted", signature=ours))
    if kernel.copies_into_outs:
        path, signature = f"{declared.path}_then_copy", _signature(kernel.function, kernel.row)
        chain.append(KernelDeclaration(path, signature, kernel.function, declared.position))
    return chain


def registering_source(kernel: CustomKernel) -> str | None:
    """Returns `kernel.source`, or None if a generated function in another file calls the kernel."""
    is_wrapped = kernel.declaration.function.autogen or len(call_chain(kernel)) > 1
    return None if is_wrapped else kernel.source


def _signature(
    function: NativeFunction, row: Dispatch, parsed: ParsedSignature | None = None
) -> Signature:
    """Returns a kernel's signature. If a type has two C++ forms, `parsed` decides which to use."""
    schema, const_ref = function.func, function.use_const_ref_for_mutable_tensors
    names = (argument.name for argument in schema.arguments)
    words_of = dict(zip(names, parsed.parameters if parsed else (), strict=False))
    result_words = parsed.result if parsed else ()

    def as_kernel_sees(item: Argument) -> Argument:
        # As in PyTorch, only a kernel with `_symint` in its name takes symbolic integers.
        if item.type.base is BaseType.SYM_INT and "_symint" not in row.kernel:
            return item._replace(type=item.type._replace(base=BaseType.INT))
        return item

    def parameter_type(argument: Argument) -> str | None:
        words = words_of.get(argument.name, ())
        if argument.is_optional_write and "&" in words and "const" not in words:
            return MUTABLE_OPTIONAL
        return boxed.parameter_type(as_kernel_sees(argument), const_ref)

    def result_type(result: Argument) -> str | None:
        if schema.writes_elsewhere(result) and "&" not in result_words:
            return "at::Tensor"
        if result.type.base is BaseType.STR and "string_view" in result_words:
            return "std::string_view" if not result.type.suffixes else boxed.result_type(result)
        is_symbolic = "SymInt" in result_words
        return boxed.result_type(result if is_symbolic else as_kernel_sees(result), const_ref)

    return Signature.of(schema, parameter_type, result_type)
