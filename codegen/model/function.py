"""An operator as a schema file describes it."""

from __future__ import annotations

from typing import NamedTuple

from codegen.diagnostics import Position
from codegen.model.kernels import LibraryKernel
from codegen.model.schema import FunctionSchema, OperatorName

IMPLICIT_COMPOSITE = "CompositeImplicitAutograd"
# The dispatch keys whose kernel can serve a CPU tensor, best first.
CPU_DISPATCH_KEYS = (
    "CPU",
    "CompositeExplicitAutograd",
    "CompositeExplicitAutogradNonFunctional",
    IMPLICIT_COMPOSITE,
)


class Dispatch(NamedTuple):
    """One row of an entry's dispatch table."""

    dispatch_key: str
    kernel: str
    position: Position
    file: str = ""  # The end of the path of the source that defines it, if the entry says.


class NativeFunction(NamedTuple):
    """An entry of a schema file. The fields from `variants` on are its keys."""

    func: FunctionSchema
    position: Position
    derived_from: OperatorName | None = None
    variants: tuple[str, ...] = ("function",)
    tags: frozenset[str] = frozenset()
    dispatch: tuple[Dispatch, ...] = ()
    autogen: tuple[str, ...] = ()
    structured: bool = False
    structured_delegate: str | None = None
    structured_inherits: str | None = None
    precomputed: tuple[str, ...] = ()
    ufunc_inner_loop: tuple[tuple[str, str], ...] = ()
    manual_cpp_binding: bool = False
    manual_kernel_registration: bool = False
    use_const_ref_for_mutable_tensors: bool = False
    cpp_no_default_args: tuple[str, ...] = ()
    python_module: str | None = None
    category_override: str | None = None
    device_check: str | None = None
    device_guard: bool = True

    def __str__(self) -> str:
        return self.func.qualified

    @property
    def name(self) -> OperatorName:
        return self.func.name

    @property
    def namespace(self) -> str:
        return self.func.name.namespace

    @property
    def root_name(self) -> str:
        return self.func.name.root

    @property
    def default_kernel(self) -> str:
        """The kernel of an entry without a table, by PyTorch's rule."""
        return self.name.name + ("_out" if self.func.outs else "")

    @property
    def is_implicit_composite(self) -> bool:
        if self.dispatch:
            return any(row.dispatch_key == IMPLICIT_COMPOSITE for row in self.dispatch)
        return not (self.structured or self.structured_delegate)


class ParsedSignature(NamedTuple):
    """A kernel as the user's C++ spells it, in tokens."""

    name: str  # As in the entry.
    result: tuple[str, ...]
    parameters: tuple[tuple[str, ...], ...]
    source: str | None  # The file that defines it, if just one does.
    words: frozenset[str] = frozenset()  # All its tokens.
    file: str = ""  # As in the entry.


class Operator(NamedTuple):
    """A function, with what its source says of how it is implemented."""

    function: NativeFunction
    position: Position  # Of the entry that has the kernels. An `op:` has its schema elsewhere.
    is_custom: bool = False  # From `--custom-ops`, as against PyTorch's schema file.
    kernels: tuple[LibraryKernel, ...] = ()  # Only in a kernel library.
    autogen_source: NativeFunction | None = None  # What `function.derived_from` names.
    signatures: tuple[ParsedSignature, ...] = ()  # Those whose C++ had to be looked at.
    is_in_python: bool = False

    def signature_of(self, kernel: str, file: str = "") -> ParsedSignature | None:
        return next((w for w in self.signatures if (w.name, w.file) == (kernel, file)), None)
