"""The kernels of custom operators, as the targets that run inside PyTorch declare them."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, NamedTuple

from codegen.cpp import boxed
from codegen.cpp.identifiers import split_namespace
from codegen.cpp.literals import comment
from codegen.cpp.signatures import Signature, kernel_path, unsupported
from codegen.diagnostics import Report
from codegen.model.dispatch_keys import BACKEND_OF
from codegen.model.function import (
    IMPLICIT_COMPOSITE,
    Dispatch,
    NativeFunction,
    Operator,
    ParsedSignature,
)
from codegen.model.schema import Argument, FunctionSchema, OperatorName
from codegen.model.types import TENSOR, BaseType, BoxedType
from codegen.targets.declarations import KernelDeclaration, check_declarations
from codegen.targets.protocol import Reason, Refusal
from codegen.targets.source_file import SourceFile, by_namespace, rows_in, support_files

if TYPE_CHECKING:
    from codegen.lang.kernels import PythonKernel

_HEADER = "CustomOpsNativeFunctions.h"
_MUTABLE_OPTIONAL = "std::optional<at::Tensor>&"


class CustomKernel(NamedTuple):
    """What a dispatch key calls."""

    callee: KernelDeclaration  # In the types that wrappers and the dispatcher pass.
    # The user's function, if `callee` is generated: as an out variant, or to convert types.
    inner: CustomKernel | None = None
    # Whether it may be in another library: it is named with `::`, and no source defines it.
    may_be_elsewhere: bool = False
    source: str | None = None  # The file that can register it in any signature that torch takes.


DispatchTable = dict[str, CustomKernel]  # By dispatch key.


class _WrittenRow(NamedTuple):
    operator: OperatorName
    schema: str
    declaration: str
    is_hidden: bool


class _DerivedRow(NamedTuple):
    operator: OperatorName
    schema: str
    declaration: str
    copies: tuple[str, ...]
    result: str


def dispatch_table(operator: Operator) -> DispatchTable | Refusal:
    """Returns a custom operator's kernels. Those of a derived out variant are generated."""
    function, source = operator.function, operator.autogen_source
    if problem := why_no_kernels(operator):
        return Refusal(Reason.REFUSED, problem)
    if source is None:
        rows = dispatch_rows(function)
        return {row.dispatch_key: _kernel(function, row, operator) for row in rows}
    return {
        row.dispatch_key: CustomKernel(
            _declared(function, row._replace(kernel=f"{row.kernel}_then_copy")),
            _kernel(source, row, operator),
        )
        for row in ([] if function.manual_kernel_registration else dispatch_rows(source))
    }


def why_no_kernels(operator: Operator) -> str:
    """Returns nothing for a custom operator whose kernels can be declared."""
    function, source = operator.function, operator.autogen_source
    if (problem := _why_not(function)) or not source or _can_copy_from(source, function):
        return problem
    return "'autogen' serves only the out variant of a functional operator that returns tensors"


def _why_not(function: NativeFunction) -> str:
    schema = function.func
    if problems := unsupported(schema, boxed.parameter_type, boxed.result_type):
        return f"a PyTorch kernel cannot {' or '.join(problems)}"
    has_default = [a.default is not None for a in schema.arguments if not a.keyword_only]
    if has_default != sorted(has_default):
        return "an argument without a default follows one with; reorder them or add '*'"
    return ""


def _can_copy_from(source: NativeFunction, derived: NativeFunction) -> bool:
    given, schema = source.func, derived.func
    return (
        not _why_not(source)
        and given.kind == "functional"
        and all(result.type == TENSOR for result in given.returns)
        and schema.arguments == given.arguments + schema.outs
    )


def dispatch_rows(function: NativeFunction) -> Sequence[Dispatch]:
    if function.dispatch or function.manual_kernel_registration:
        return function.dispatch
    return [Dispatch(IMPLICIT_COMPOSITE, function.default_kernel, function.position)]


def _kernel(function: NativeFunction, row: Dispatch, operator: Operator) -> CustomKernel:
    written = operator.signature_of(row.kernel, row.file)
    theirs = _declared(function, row, written)
    # Wrappers and the dispatcher take a symbolic result as it is.
    is_symbolic = written and "SymInt" in written.result
    ours = _declared(
        function, row, ParsedSignature("", ("SymInt",), (), None) if is_symbolic else None
    )
    is_absolute = row.kernel.startswith("::")
    may_be_elsewhere = is_absolute and not (written and written.source)
    if ours != theirs:
        converter = ours._replace(path=f"{ours.path}_converted")
        return CustomKernel(converter, CustomKernel(theirs, None, may_be_elsewhere))
    # A derived out variant calls it through its declaration.
    source = written.source if written and is_absolute and not function.autogen else None
    return CustomKernel(ours, None, may_be_elsewhere, source)


def _declared(
    function: NativeFunction, row: Dispatch, written: ParsedSignature | None = None
) -> KernelDeclaration:
    """With `written`, it takes torchgen's type wherever the user's code has that."""
    schema, const_ref = function.func, function.use_const_ref_for_mutable_tensors
    names = (argument.name for argument in schema.arguments)
    spelled = dict(zip(names, written.parameters if written else (), strict=False))
    result_words = written.result if written else ()

    def as_kernel_sees(item: Argument) -> Argument:
        # As in PyTorch, only a kernel whose name says so takes symbolic integers.
        if item.type.base is BaseType.SYM_INT and "_symint" not in row.kernel:
            return item._replace(type=item.type._replace(base=BaseType.INT))
        return item

    def parameter_type(argument: Argument) -> str | None:
        words = spelled.get(argument.name, ())
        if argument.is_optional_write and "&" in words and "const" not in words:
            return _MUTABLE_OPTIONAL
        return boxed.parameter_type(as_kernel_sees(argument), const_ref)

    def result_type(result: Argument) -> str | None:
        if schema.writes_elsewhere(result) and "&" not in result_words:
            return "at::Tensor"
        if result.type.base is BaseType.STR and "string_view" in result_words:
            return "std::string_view" if not result.type.suffixes else boxed.result_type(result)
        is_symbolic = "SymInt" in result_words
        return boxed.result_type(result if is_symbolic else as_kernel_sees(result), const_ref)

    signature = Signature.of(schema, parameter_type, result_type)
    return KernelDeclaration(kernel_path(row.kernel), signature, function, row.position)


def needs_device_guard(function: NativeFunction, key: str) -> bool:
    return function.device_guard and BACKEND_OF.get(key, "CPU") not in ("CPU", "Meta")


def tensor_arguments(schema: FunctionSchema) -> list[Argument]:
    """Returns the arguments that may hold tensors, at any depth."""
    return [
        argument
        for argument in schema.arguments
        if argument.type.base is BaseType.TENSOR or isinstance(argument.type.base, BoxedType)
    ]


def may_hide_all_tensors(schema: FunctionSchema) -> bool:
    """Whether a call may have tensors, and all of them where the dispatcher does not look."""
    types = [argument.type for argument in tensor_arguments(schema)]
    are_seen = (t.base is BaseType.TENSOR and t.shape in ("", "?", "[]", "?[]") for t in types)
    return TENSOR not in types and not all(are_seen)


def is_only_composite(keys: Collection[str]) -> bool:
    """Whether autograd and every backend use the kernel for CompositeImplicitAutograd."""
    return IMPLICIT_COMPOSITE in keys and not any(key in BACKEND_OF for key in keys)


def needs_device_check(function: NativeFunction, source: NativeFunction | None) -> bool:
    """Whether a call must check that its tensors are on one device.

    A derived out variant follows the entry of its `source`.
    """
    entry, tensors = source or function, tensor_arguments(function.func)
    if entry.device_check == "NoCheck":
        return False
    if is_only_composite([row.dispatch_key for row in dispatch_rows(entry)]):
        return False  # The operators that it calls do.
    return len(tensors) > 1 or not all(argument.type.is_single_tensor for argument in tensors)


def users_function(kernel: CustomKernel) -> CustomKernel:
    return users_function(kernel.inner) if kernel.inner else kernel


def _kernels(operators: Sequence[Operator]) -> list[CustomKernel]:
    """Returns those of all custom operators, each after the one that it calls."""

    def chain(kernel: CustomKernel) -> list[CustomKernel]:
        return [*(chain(kernel.inner) if kernel.inner else ()), kernel]

    tables = [t for t in map(dispatch_table, operators) if not isinstance(t, Refusal)]
    return [each for table in tables for kernel in table.values() for each in chain(kernel)]


def check_custom_kernels(operators: Sequence[Operator], report: Report) -> None:
    check_declarations([kernel.callee for kernel in _kernels(operators)], report)


def custom_headers(
    operators: Sequence[Operator],
    python_kernels: Sequence[PythonKernel],
    includes_sources: bool = False,
) -> list[SourceFile]:
    """Declares the kernels of all custom operators, so that a new selection changes nothing."""
    written: list[tuple[str, _WrittenRow]] = []
    derived: list[tuple[str, _DerivedRow]] = []
    for kernel in _kernels(operators):
        callee = kernel.callee
        name, schema = callee.function.name, comment(str(callee.function))
        declaration = callee.signature.declaration(split_namespace(callee.path)[1])
        if kernel.inner:
            body = _body(callee, kernel.inner.callee)
            derived.append((callee.path, _DerivedRow(name, schema, declaration, *body)))
        elif not (kernel.source and includes_sources):
            row = _WrittenRow(name, schema, declaration, is_hidden=not kernel.may_be_elsewhere)
            written.append((callee.path, row))
    groups = {"declarations": by_namespace(written), "out_variants": by_namespace(derived)}
    declarations = "".join(row.declaration for _, row in written)
    context = {
        "written": groups["declarations"],
        "derived": groups["out_variants"],
        "has_python_kernels": bool(python_kernels),
        "uses_list": "c10::List" in declarations,
        "uses_ivalue": any(word in declarations for word in ("IValue", "at::Generator>")),
    }
    macros = {macro: rows_in(namespaces) for macro, namespaces in groups.items()}
    files = [SourceFile(_HEADER, f"custom/{_HEADER}.j2", context, macros)]
    files += support_files("custom", "CustomOpsOutVariants.h")
    if python_kernels:
        from codegen.targets.python_kernels.entry_points import aten_headers

        files += aten_headers(python_kernels)
    return files


def _body(outer: KernelDeclaration, inner: KernelDeclaration) -> tuple[tuple[str, ...], str]:
    """Returns the arguments that a generated kernel must copy, and its result."""
    names, count = outer.signature.names, len(inner.signature.names)
    types = zip(names, inner.signature.types, strict=False)
    copies = tuple(name for name, type_ in types if type_ == _MUTABLE_OPTIONAL)
    passed = ", ".join(f"mutable_{name}" if name in copies else name for name in names[:count])
    call = f"::{inner.path}({passed})"
    if names[count:]:
        return copies, f"::aten_codegen::copy_into({call}, {', '.join(names[count:])})"
    return copies, f"static_cast<{outer.signature.result}>({call})"
