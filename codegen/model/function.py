"""The values that describe an operator: its YAML entry, its dispatch table and its kernels."""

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
    dispatch_key: str
    kernel: str
    position: Position
    file: str = ""  # The kernel's source file, if the YAML gives it, as in `cpu/f.cpp::a::f`.


class NativeFunction(NamedTuple):
    """An entry of a schema file. The fields from `variants` on are the entry's YAML keys."""

    func: FunctionSchema
    position: Position
    derived_from: OperatorName | None = None  # The entry whose `autogen` derived this function.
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
        """The kernel's name if the entry has no dispatch table, as in PyTorch."""
        return self.name.name + ("_out" if self.func.outs else "")

    @property
    def is_implicit_composite(self) -> bool:
        if self.dispatch:
            return any(row.dispatch_key == IMPLICIT_COMPOSITE for row in self.dispatch)
        return not (self.structured or self.structured_delegate)


class ParsedSignature(NamedTuple):
    """A kernel's signature, as tokens read from the user's C++."""

    name: str  # The kernel's name in the YAML entry.
    result: tuple[str, ...]
    parameters: tuple[tuple[str, ...], ...]
    source: str | None  # The path of the file that defines the kernel, or None if it is unclear.
    words: frozenset[str] = frozenset()  # All tokens of the function, including its body.
    file: str = ""  # `Dispatch.file` of the row that names the kernel.


class Operator(NamedTuple):
    """A NativeFunction, together with what is known about its kernels."""

    function: NativeFunction
    # The position of the entry that names the kernels. For a kernel file's `op:` entry, this
    # differs from `function.position`, which is in the schema file.
    position: Position
    is_custom: bool = False  # Whether it comes from `--custom-ops`, or is written in Python.
    kernels: tuple[LibraryKernel, ...] = ()  # Only for an entry of an ExecuTorch kernel file.
    autogen_source: NativeFunction | None = None  # The entry that `function.derived_from` names.
    signatures: tuple[ParsedSignature, ...] = ()  # Only for kernels whose C++ was read.
    is_in_python: bool = False  # Whether its kernel is written in Python.

    def signature_of(self, kernel: str, file: str = "") -> ParsedSignature | None:
        return next((w for w in self.signatures if (w.name, w.file) == (kernel, file)), None)
