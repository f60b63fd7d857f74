"""What a run is asked for, and what it decides."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from codegen.diagnostics import Severity
from codegen.model.function import NativeFunction
from codegen.selection.accounting import Account, Known
from codegen.selection.flags import SelectionFlags
from codegen.selection.sources import Selection
from codegen.targets.common import SourceFile


class Options(NamedTuple):
    target: str = "lightweight"
    source_path: str | None = None
    aten_yaml_path: str | None = None
    tags_path: str | None = None
    selection: SelectionFlags = SelectionFlags()
    custom_ops: Sequence[str] = ()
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
    selection: Selection
    functions: list[NativeFunction]  # Those that are generated.
    files: list[SourceFile]
    inputs: list[str]
    known: Known
    account: Account
