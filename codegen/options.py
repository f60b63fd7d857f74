"""What a run is asked for."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from codegen.diagnostics import Severity
from codegen.selection.flags import SelectionFlags

if TYPE_CHECKING:
    from codegen.lang.kernels import PythonKernel


class SchemaFlags(NamedTuple):
    """The flags that say where PyTorch's schemas are."""

    source_path: str | None = None
    aten_yaml_path: str | None = None
    tags_path: str | None = None


class Options(NamedTuple):
    """The input flags. A field that only some targets take is named as its flag."""

    target: str
    schemas: SchemaFlags = SchemaFlags()
    selection: SelectionFlags = SelectionFlags()
    custom_ops: Sequence[str | PythonKernel] = ()
    kernels: Sequence[str] = ()
    kernel_sources: Sequence[str] = ()
    keep_dtypes: Sequence[str] = ()
    provided: Sequence[str] = ()
    backends: Sequence[str] | None = None
    strict: bool = False
    shards: int | None = None
    manual_registration: str | None = None
    add_exception_boundary: bool = False
    check_every_entry: bool = False
    asked_about: Sequence[str] = ()  # Operators that get a decision even if no input names them.

    @property
    def unsupported_severity(self) -> Severity:
        return "error" if self.strict else "warning"
