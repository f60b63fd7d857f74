"""What a run is asked for, and what it decides."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from codegen.cpp.executorch import NAMESPACE
from codegen.diagnostics import Position, Severity
from codegen.model.function import NativeFunction
from codegen.model.schema import OperatorName
from codegen.selection.accounting import Account, Known
from codegen.selection.flags import SelectionFlags
from codegen.selection.sources import Selection
from codegen.targets.common import Declared, SourceFile
from codegen.targets.slots import Slot

if TYPE_CHECKING:
    from codegen.lang.kernels import Kernel


class Options(NamedTuple):
    target: str = "lightweight"
    source_path: str | None = None
    aten_yaml_path: str | None = None
    tags_path: str | None = None
    selection: SelectionFlags = SelectionFlags()
    custom_ops: Sequence[str | Kernel] = ()
    kernels: Sequence[str] = ()
    strict: bool = False
    shards: int | None = None
    manual_registration: str | None = None
    exception_boundary: bool = False
    check_every_entry: bool = False

    @property
    def severity(self) -> Severity:
        """Of a selected operator that cannot be generated."""
        return "error" if self.strict else "warning"


class Plan(NamedTuple):
    """The functions at the end answer questions about single operators."""

    target: str
    selection: Selection
    functions: list[NativeFunction]  # Those that are generated.
    refused: Mapping[OperatorName, tuple[str, str]]  # "no_kernel" or "refused", and why.
    files: list[SourceFile]
    inputs: list[str]
    namespaces: Collection[str]
    known: Known
    account: Account
    defined: Callable[[OperatorName], list[NativeFunction]]  # All overloads, selected or not.
    callees: Callable[[NativeFunction], list[Declared]]
    slots: Callable[[NativeFunction], list[Slot]]
    python_kernels: Sequence[Kernel] = ()
    libraries: Callable[[OperatorName], list[Position]] = lambda _: []  # The winner first.
    is_registered_already: Callable[[OperatorName], bool] = lambda _: False

    def calls(self, function: NativeFunction) -> list[str]:
        context = ["KernelRuntimeContext& context"] if self.target == "executorch" else []
        declarations = [k.signature.declaration(k.path, *context) for k in self.callees(function)]
        return list(dict.fromkeys(text.replace(NAMESPACE, "") for text in declarations))
