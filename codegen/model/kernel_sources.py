"""The settings and the results of scanning the user's C++ for a build's kernels."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from codegen.diagnostics import Position, Severity
from codegen.model.schema import OperatorName


class SourceSettings(NamedTuple):
    """Where the user's C++ is, and how the output compiles it."""

    listed: Sequence[str] = ()  # --sources
    includes_listed: bool = False  # Whether generated files #include `listed`, as under `load`.
    folders: Sequence[str] = ()  # --kernel-sources
    excluded: Sequence[str] = ()  # --exclude-sources
    group_size: int | None = None  # --group-sources
    unit_count: int | None = None  # --shards
    severity: Severity = "error"  # For a needed function that has no definition, or several.


class Registrations(NamedTuple):
    """The kernels that a source file registers with ExecuTorch by itself."""

    operators: frozenset[OperatorName]  # The operators that it may register.
    # The number of its EXECUTORCH_LIBRARY calls.
    count: int  # type: ignore[assignment]
    uncounted: Position | None  # Other code that may register kernels, if there is any.


class CompiledFile(NamedTuple):
    """A source of the user's that a generated file includes."""

    path: str
    include_name: str  # The path to write in `#include`.
    operators: frozenset[OperatorName]  # The operators whose kernels need the file.
    runs_at_startup: bool  # Whether code that runs before `main` needs the file.


class OperatorSources(NamedTuple):
    """Facts about the C++ of an operator's kernels."""

    files: Sequence[str] = ()  # The sources that define the kernels.
    helpers: Sequence[str] = ()  # The other sources that the kernels need.
    literals: frozenset[str] = frozenset()  # The string literals in all that code.
    fingerprints: Mapping[str, str] = {}  # By path, a digest of each file that picks dtypes.
    asks_for_temp: bool = False  # Whether the code mentions `allocate_temp`.
    calls_unknown_code: bool = False  # Whether the context reaches code that was not scanned.


class KernelSources(NamedTuple):
    """The sources of all kernels in a build.

    Paths start with a folder as the user gave it, so they must not appear in generated files.
    """

    # Only the operators whose kernels were all found.
    of_operator: Mapping[OperatorName, OperatorSources] = {}
    units: Sequence[Sequence[CompiledFile]] = ()  # The sources of each translation unit.
    registrations: Mapping[str, Registrations] = {}  # By path, including `--sources`.
    in_python: frozenset[Position] = frozenset()  # The positions of kernels written in Python.
    searched: Sequence[str] = ()  # The folders and files that were read, for the depfile.

    @property
    def needed(self) -> list[str]:
        return sorted(file.path for unit in self.units for file in unit)
