"""What the planner asks of a target."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Generic, NamedTuple, Protocol, TypeVar, runtime_checkable

from codegen.diagnostics import Report
from codegen.formats.contents import Detail
from codegen.model.dtypes import KeptDtype
from codegen.model.function import AtenRole, NativeFunction, Operator
from codegen.model.kernel_sources import KernelSources
from codegen.model.kernels import Call
from codegen.model.origin import Origin
from codegen.model.schema import OperatorName
from codegen.model.text_enum import TextEnum
from codegen.options import Options
from codegen.runtimes import Release, Runtime
from codegen.selection.requests import Request, Selection
from codegen.targets.source_file import SourceFile
from codegen.targets.stack import StackSlot

if TYPE_CHECKING:
    from codegen.lang.kernels import PythonKernel
    from codegen.targets.declarations import KernelDeclaration


class Reason(TextEnum):
    """Why an operator is in a build, or is not. `explain --json` prints the values."""

    SELECTED = "selected"
    NOT_REQUESTED = "not_requested"
    NOT_ROOT = "not_root"
    OTHER_OVERLOAD = "other_overload"
    RUNTIME = "runtime"
    PROVIDED = "provided"
    NO_KERNEL = "no_kernel"
    REFUSED = "refused"
    UNKNOWN = "unknown"


class Refusal(NamedTuple):
    """Why a target cannot generate an operator."""

    reason: Reason
    text: str
    is_reported: bool = False  # Whether the target has given the details itself.


class Mismatch(NamedTuple):
    method: str
    text: str


class Binding(Protocol):
    """An operator as a target will generate it: an immutable value of the target's own."""

    @property
    def function(self) -> NativeFunction: ...

    def callees(self) -> Sequence[KernelDeclaration]:
        """Returns the C++ functions that the generated code calls."""

    def stack(self) -> Sequence[StackSlot]:
        """Returns what each slot of the stack must hold."""


@runtime_checkable
class PrunedBinding(Protocol):
    """A binding whose kernels keep the code of only some dtypes."""

    def kept_dtypes(self) -> Sequence[KeptDtype]: ...


class Provided(NamedTuple):
    """What `--provided` says of other code."""

    selected: Sequence[OperatorName] = ()
    kernel_count: int | None = 0  # All that it registers, or None if that is not known.
    kernel_files: int = 0


BindingT = TypeVar("BindingT", bound=Binding)


@dataclass(frozen=True)
class Build(Generic[BindingT]):
    """All that a target makes its files of."""

    bindings: Sequence[BindingT]  # In the order of the sources.
    selection: Selection
    custom_operators: Sequence[Operator]  # Selected or not. Kernel libraries have none.
    python_kernels: Sequence[PythonKernel]  # Selected or not.
    kernel_sources: KernelSources
    provided: Provided
    overloads_of: Callable[[OperatorName], list[NativeFunction]]  # Selected or not.


class Target(Protocol[BindingT]):
    """Decides what is generated for one runtime. An instance serves one run."""

    runtime: Runtime  # Its built-in operators need no code.
    aten_role: AtenRole
    has_registry: bool = True  # Whether operators that other code registers can be called.
    registers_every_key: bool = False  # Of a custom dispatch table, and not just the CPU's.
    takes_every_custom_operator: bool = False  # Then the selection is of PyTorch's alone.
    reads_every_kernel: bool = False  # Whether it always asks how the user's C++ spells one.
    model_detail: Detail = Detail.CALLS
    foreign_inputs: Mapping[Origin, str] = {}  # Those for another runtime, each with the way on.
    options: Options
    report: Report

    def __init__(self, options: Options, report: Report) -> None:
        self.options = options
        self.report = report

    def bind(self, operator: Operator, calls: Sequence[Call] | None) -> BindingT | Refusal:
        """Decides how an operator is generated. `calls` is None if any call may come."""

    def with_sources(self, binding: BindingT, sources: KernelSources) -> BindingT:
        """Returns a binding with what the sources of its kernels show."""
        return binding

    def release(self) -> Release | None:
        """Returns the runtime's release, if the schemas are not what tells it."""
        return None

    def mismatches(self, function: NativeFunction, request: Request) -> Iterable[Mismatch]:
        """Yields how the calls of a model do not fit the schema that will serve them."""
        return ()

    def check_provided(self, operator: Operator, calls: Sequence[Call] | None) -> None:
        """Reports the calls that the kernels of other code would not serve."""

    def check(self, build: Build[BindingT]) -> None:
        """Reports what shows only in the build as a whole, such as a clash of C++ names."""

    def files(self, build: Build[BindingT]) -> list[SourceFile]:
        """Returns the files of a build that has no errors."""
