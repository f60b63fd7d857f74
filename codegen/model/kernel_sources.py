"""The settings and the results of scanning the user's C++ for a build's kernels."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from codegen.diagnostics import Position, Severity
from codegen.model.schema import OperatorName


class SourceSettings(NamedTuple):
    """Where the user's C++ is, and how the output compiles it."""

    listed: Sequence[str] = ()  # --sources
    includes_listed: bool = False  # Whether the output #includes `listed`, as in `codegen.load`.
    folders: Sequence[str] = ()  # --kernel-sources
    excluded: Sequence[str] = ()  # --exclude-sources
    group_size: int | None = None  # --group-sources
    unit_count: int | None = None  # --shards
    severity: Severity = "error"  # Of the message for a function defined nowhere, or twice.


class Registrations(NamedTuple):
    """The kernels that a source file registers with ExecuTorch, without generated code."""

    operators: frozenset[OperatorName]  # The operators that it may register.
    # The number of its EXECUTORCH_LIBRARY calls.
    count: int  # type: ignore[assignment]
    uncounted: Position | None  # Where the file may register kernels in ways that `count` misses.


class CompiledFile(NamedTuple):
    """One of the user's source files, which is compiled by being included in a generated file."""

    path: str
    include_name: str  # The path to write in `#include`.
    operators: frozenset[OperatorName]  # The operators whose kernels need the file.
    runs_at_startup: bool  # Whether code that runs before `main` needs the file.


class OperatorSources(NamedTuple):
    """Facts about the C++ of an operator's kernels."""

    files: Sequence[str] = ()  # The sources that define the kernels.
    helpers: Sequence[str] = ()  # The other sources that the kernels need.
    literals: frozenset[str] = frozenset()  # The string literals in all that code.
    # By path, a digest of the kernels' files, and of each helper or header that picks dtypes.
    fingerprints: Mapping[str, str] = {}
    asks_for_temp: bool = False  # Whether the code mentions `allocate_temp`.
    calls_unknown_code: bool = False  # Whether a kernel's runtime context reaches unscanned code.


class KernelSources(NamedTuple):
    """The sources of all kernels in a build.

    The paths depend on how the user spelled each folder, so they must stay out of generated files.
    """

    # An operator is left out unless the definitions of all its kernels were found.
    of_operator: Mapping[OperatorName, OperatorSources] = {}
    units: Sequence[Sequence[CompiledFile]] = ()  # The sources of each translation unit.
    registrations: Mapping[str, Registrations] = {}  # By source path; covers `--sources` too.
    in_python: frozenset[Position] = frozenset()  # The positions of kernels written in Python.
    searched: Sequence[str] = ()  # The folders and files that were read, for the depfile.

    @property
    def needed(self) -> list[str]:
        return sorted(file.path for unit in self.units for file in unit)
