"""The dispatch table of a custom operator, which all three PyTorch targets share.

The table says which of the user's functions each dispatch key calls, and which file defines that
function. A target supplies only the C++ types: see `aten_kernels.py` and `stable/kernels.py`.
"""

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from codegen.cpp import boxed
from codegen.cpp.signatures import Signature, kernel_path, unsupported
from codegen.model.dispatch_keys import BACKEND_OF
from codegen.model.function import (
    IMPLICIT_COMPOSITE,
    Dispatch,
    NativeFunction,
    Operator,
    ParsedSignature,
)
from codegen.model.types import TENSOR
from codegen.targets.declarations import KernelDeclaration


class CustomKernel(NamedTuple):
    """The user's function that one dispatch key of an operator calls."""

    function: NativeFunction  # The operator that the kernel is registered for.
    row: Dispatch  # The line of the YAML `dispatch:` table that names the kernel.
    declaration: KernelDeclaration
    parsed: ParsedSignature | None  # Its signature in the user's C++, if that was read.

    @property
    def copies_into_outs(self) -> bool:
        """Whether `function` is an `autogen` out variant, which reuses the functional kernel."""
        return self.function.name != self.declaration.function.name

    @property
    def source(self) -> str | None:
        """The file that defines a kernel named `::name` in YAML. None for others, or if unknown."""
        return self.parsed.source if self.parsed and self.row.kernel.startswith("::") else None


DispatchTable = dict[str, CustomKernel]  # By dispatch key.
SignatureOf = Callable[[NativeFunction, Dispatch, ParsedSignature | None], Signature]


def dispatch_table(operator: Operator, signature_of: SignatureOf) -> DispatchTable:
    """Returns an operator's kernels. Check the operator with `why_no_kernels` first."""
    function, functional = operator.function, operator.autogen_source
    if functional and function.manual_kernel_registration:
        return {}
    entry, table = functional or function, {}
    for row in dispatch_rows(entry):
        parsed = operator.signature_of(row.kernel, row.file)
        signature = signature_of(entry, row, parsed)
        declaration = KernelDeclaration(kernel_path(row.kernel), signature, entry, row.position)
        table[row.dispatch_key] = CustomKernel(function, row, declaration, parsed)
    return table


def dispatch_rows(function: NativeFunction) -> Sequence[Dispatch]:
    """Returns an entry's `dispatch:` rows. As in PyTorch, the default is one composite kernel."""
    if function.dispatch or function.manual_kernel_registration:
        return function.dispatch
    return [Dispatch(IMPLICIT_COMPOSITE, function.default_kernel, function.position)]


def is_only_composite(keys: Collection[str]) -> bool:
    """Whether autograd and every backend use the kernel for CompositeImplicitAutograd."""
    return IMPLICIT_COMPOSITE in keys and not any(key in BACKEND_OF for key in keys)


def why_no_kernels(operator: Operator) -> str:
    """Returns why a custom operator cannot have kernels in PyTorch, or "" if it can."""
    function, functional = operator.function, operator.autogen_source
    if problem := _schema_problem(function):
        return problem
    if functional and not _can_copy_from(functional, function):
        return "'autogen' derives only the out variant of a functional operator with Tensor results"
    return ""


def _schema_problem(function: NativeFunction) -> str:
    schema = function.func
    if problems := unsupported(schema, boxed.parameter_type, boxed.result_type):
        return f"a PyTorch kernel cannot {' or '.join(problems)}"
    has_default = [a.default is not None for a in schema.arguments if not a.keyword_only]
    if has_default != sorted(has_default):
        return "an argument without a default follows one with a default; reorder them or add '*'"
    return ""


def _can_copy_from(source: NativeFunction, derived: NativeFunction) -> bool:
    """Whether `derived` can be implemented by calling `source` and copying into the outs."""
    given, schema = source.func, derived.func
    return (
        not _schema_problem(source)
        and given.kind == "functional"
        and all(result.type == TENSOR for result in given.returns)
        and schema.arguments == given.arguments + schema.outs
    )
