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


class PythonModule(NamedTuple):
    """The module through which Python calls a library of custom operators."""

    name: str
    library: str | None = None  # A file beside it, for it to load.
    is_standalone: bool = False  # Whether it is imported without the generator's help.


class Options(NamedTuple):
    """The input flags. A field that only some targets take is named as its flag."""

    target: str
    schemas: SchemaFlags = SchemaFlags()
    selection: SelectionFlags = SelectionFlags()
    custom_ops: Sequence[str | PythonKernel] = ()
    kernels: Sequence[str] = ()
    kernel_sources: Sequence[str] = ()
    exclude_sources: Sequence[str] = ()
    group_sources: int | None = None
    sources: Sequence[str] = ()
    includes_sources: bool = False  # Then each of `sources` gets a file that includes it.
    keep_dtypes: Sequence[str] = ()
    narrow_dtypes: Sequence[str] = ()
    provided: Sequence[str] = ()
    backends: Sequence[str] | None = None
    strict: bool | None = None  # None without --strict and --no-strict.
    shards: int | None = None
    manual_registration: str | None = None
    add_exception_boundary: bool = False
    temp_bytes: int | None = None
    weights_section: str | None = None
    model_names: Sequence[tuple[str, str]] = ()  # Each name with its model's path.
    oldest_torch: tuple[int, ...] | None = None
    python_module: PythonModule | None = None
    check_every_entry: bool = False
    asked_about: Sequence[str] = ()  # Operators that get a decision even if no input names them.
    only_explains: bool = False  # Then what cannot be generated need not stop the run.

    @property
    def unsupported_severity(self) -> Severity:
        """For what only a list asks for. Lists often name more than one release has."""
        return "error" if self.strict else "warning"

    @property
    def model_severity(self) -> Severity:
        """For what a model needs and the build lacks."""
        return "warning" if self.strict is False else "error"

    def severity_for(self, is_needed_by_a_model: bool) -> Severity:
        return self.model_severity if is_needed_by_a_model else self.unsupported_severity
