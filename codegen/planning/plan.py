"""What a run decides, as plain data."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from codegen.diagnostics import Position
from codegen.model.capabilities import Capabilities
from codegen.model.function import NativeFunction
from codegen.model.kernel_sources import KernelSources
from codegen.model.schema import OperatorName
from codegen.runtimes import RuntimeOperators
from codegen.selection.requests import Request, Selection
from codegen.targets.protocol import Binding, MethodReport, Reason
from codegen.targets.source_file import SourceFile

if TYPE_CHECKING:
    from codegen.lang.kernels import PythonKernel


class Decision(NamedTuple):
    """Whether one operator is generated, why, and how."""

    reason: Reason
    detail: str
    requests: tuple[Request, ...]
    function: NativeFunction | None  # None if nothing defines it.
    library_entries: tuple[Position, ...]  # Its entries in kernel files. The first is used.
    binding: Binding | None = None  # Only if it is generated.


class Plan(NamedTuple):
    """The result of planning, from which `generate` and `explain` both work."""

    target: str
    selection: Selection
    decisions: Mapping[OperatorName, Decision]  # Also for requested operators that get no code.
    asked_about: Sequence[OperatorName]  # The operators named as arguments of `explain`.
    built_in: Sequence[OperatorName]  # Requested names that the runtime has.
    provided: Sequence[OperatorName]  # The operators that other code registers.
    missing: Sequence[OperatorName]  # Requested, but unknown or impossible to generate.
    files: Sequence[SourceFile]
    inputs: Sequence[str]  # Every file that was read.
    python_kernels: Sequence[PythonKernel]
    custom_names: frozenset[OperatorName]
    kernel_sources: KernelSources
    runtime: RuntimeOperators
    capabilities: Capabilities
    searched: Sequence[str] = ()  # Folders given to --select, and the models found in them.
    methods: Sequence[MethodReport] = ()  # Filled only for `explain`.

    @property
    def bindings(self) -> list[Binding]:
        return [decision.binding for decision in self.decisions.values() if decision.binding]
