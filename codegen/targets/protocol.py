"""The interface between the planner and a target."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Generic, NamedTuple, Protocol, TypeVar, runtime_checkable

from codegen.diagnostics import Diagnostic, Report
from codegen.formats.contents import Detail
from codegen.model.capabilities import Capabilities
from codegen.model.costs import MethodCosts
from codegen.model.function import NativeFunction, Operator
from codegen.model.kernel_sources import KernelSources
from codegen.model.origin import Origin
from codegen.model.types import TextEnum
from codegen.operators.index import OperatorIndex
from codegen.operators.provided import ProvidedOperators
from codegen.options import Options
from codegen.runtimes import RuntimeOperators
from codegen.selection.requests import Request, Selection
from codegen.targets.source_file import SourceFile

if TYPE_CHECKING:
    from codegen.lang.kernels import PythonKernel
    from codegen.model.dtypes import KeptDtype
    from codegen.model.kernels import Call
    from codegen.targets.declarations import KernelDeclaration
    from codegen.targets.stack import StackSlot


class Reason(TextEnum):
    """Why an operator is in a build, or is not. `explain --json` prints these strings."""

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
    is_reported: bool = False  # Whether the target reports it. If not, the planner does.


class Mismatch(NamedTuple):
    """A way in which a call in a model's method does not fit the operator's schema."""

    method: str
    text: str


class MethodReport(NamedTuple):
    """What `explain` shows of one method of an ExecuTorch program."""

    model: str
    method: str
    calls: int  # All its instructions, as exported.
    exported_bytes: int  # The size of the exporter's memory plan.
    runs_passes: bool = False  # Whether the target runs the graph after the passes, with our plan.
    calls_after_passes: int | None = None
    optimised_bytes: int | None = None  # The size of our memory plan.
    temp_bytes: int | None = None  # What the calls that the target runs allocate; None if unknown.
    unknown_temp_users: Sequence[str] = ()  # The operators and delegates that make it unknown.
    graph: str = ""
    graph_after_passes: str = ""
    problem: str = ""  # Why there is no graph.
    costs: MethodCosts = MethodCosts()


class Binding(Protocol):
    """A target's immutable record of how it generates one operator."""

    @property
    def function(self) -> NativeFunction: ...

    def callees(self) -> Sequence[KernelDeclaration]:
        """Returns the C++ functions that the generated code calls."""

    def stack(self) -> Sequence[StackSlot]:
        """Returns what each slot of the wrapper's stack must hold."""


@runtime_checkable
class PrunedBinding(Protocol):
    """A binding whose kernels are compiled for only some dtypes."""

    @property
    def dtypes(self) -> Sequence[KeptDtype]: ...


BindingT = TypeVar("BindingT", bound=Binding)


class Build(Generic[BindingT]):  # Not a dataclass, because that module is slow to import.
    """Everything from which a target makes its files."""

    def __init__(
        self,
        bindings: Sequence[BindingT],  # In the order of the operator sources.
        selection: Selection,
        python_kernels: Sequence[PythonKernel],  # All kernels written in Python, selected or not.
        provided: ProvidedOperators,
    ) -> None:
        self.bindings, self.selection = bindings, selection
        self.python_kernels, self.provided = python_kernels, provided
        self.kernel_sources = KernelSources()


class CMakeSettings(NamedTuple):
    """What `aten_codegen_library` needs to know to build a target's files."""

    subfolder: str = ""  # Appended to the default output folder.
    wheel: str = ""  # The Python package that holds the runtime's headers and libraries.
    scripts: Sequence[Path] = ()  # CMake files, included to finish setting up the library.
    pinning_flags: Sequence[str] = ()  # Flags, such as --shards, that pin the list of output files.
    has_fixed_outputs: bool = False  # True if no edit of an input can change the list of outputs.
    later_outputs: Sequence[str] = ()  # More outputs, for models that exist only at build time.


class Target(ABC, Generic[BindingT]):
    """Decides what is generated for one runtime. An instance serves one run.

    The planner calls `lower`, `bind` for each operator, `complete`, `check`, and last `files`.
    """

    has_registry = True  # Whether messages may say that the runtime or other code registers an op.
    model_detail = Detail.CALLS  # How much of each model is read.
    linked_backends: Sequence[str] | None = None  # The app's ExecuTorch delegates, if known.
    wrong_runtime_hints: Mapping[Origin, str] = {}  # Hints for another runtime's models and lists.

    def __init__(self, options: Options, report: Report, index: OperatorIndex) -> None:
        self.options, self.report, self.index = options, report, index

    def built_ins(self) -> RuntimeOperators:
        """Returns the operators that the runtime registers itself, and that need no code."""
        return RuntimeOperators()

    def lower(self, selection: Selection) -> Selection:
        """Returns the selection to generate. A target may add operators or rewrite models here."""
        return selection

    @abstractmethod
    def bind(self, operator: Operator, calls: Sequence[Call] | None) -> BindingT | Refusal:
        """Decides how to generate an operator. `calls` are the models' calls of it, if known."""

    def complete(self, build: Build[BindingT]) -> None:
        """Updates the build with what depends on all bindings, such as the kernel sources."""

    def check(self, build: Build[BindingT]) -> None:
        """Reports errors in the build as a whole, such as a clash of C++ names."""

    def blockers(self) -> Iterable[Diagnostic]:
        """Returns errors that prevent generation, but that `explain` shows as warnings."""
        return ()

    def mismatches(self, function: NativeFunction, request: Request) -> Iterable[Mismatch]:
        """Compares a model's calls of an operator with its schema."""
        return ()

    @abstractmethod
    def files(self, build: Build[BindingT]) -> list[SourceFile]:
        """Returns the files of a build that has no errors."""

    def capabilities(self, build: Build[BindingT]) -> Capabilities:
        """Returns what the build can run, which `generate` stores for `compare`."""
        selection = build.selection
        requests = [each for each in selection.requests if selection.wants(each.name)]
        whole = {each.name.bare for each in requests if each.covers_all_overloads}
        # Other code may be selective too, so only what this selection uses of it is certain.
        names = [binding.function.name for binding in build.bindings]
        names += build.provided.requested_in(selection)
        built_in = self.built_ins() if requests else RuntimeOperators()
        return Capabilities(
            self.options.target,
            operators={name.qualified for name in names},
            patterns=whole & built_in.bare_names,
            all_overloads={"*"} if selection.selector.include_all_operators else whole,
            prim_ops={each.name.qualified for each in selection.requests} & built_in.overloads,
            delegates={name for each in selection.inputs for name in each.delegates},
        )

    def methods(self, build: Build[BindingT]) -> Iterable[MethodReport]:
        """Describes the methods of the selected models. Only `explain` calls this."""
        return ()

    def files_read(self) -> list[str]:
        """Returns the inputs that the target has read, for the depfile."""
        return self.index.files_read

    def cmake_settings(
        self, files: Sequence[SourceFile], selected_later: Sequence[str] | None
    ) -> CMakeSettings:
        """Returns how CMake builds `files`, which come from a dry run at configure time.

        If an input will exist only at build time, the dry run ignores `--select`, whose items are
        in `selected_later`, and selects nothing (or everything, with --kernel-sources). If every
        input already exists, `selected_later` is None.
        """
        return CMakeSettings()
