"""The settings and the results of scanning the user's C++ for a build's kernels."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from codegen.diagnostics import Position, Severity
from codegen.model.schema import OperatorName


class SourceSettings(NamedTuple):
    """Where the user's C++ is, and how the output compiles it."""

    listed: Sequence[str] = ()  # The files given to `--sources`.
    includes_listed: bool = False  # Whether generated C++ #includes them, as `codegen.load` needs.
    folders: Sequence[str] = ()  # The folders to search for kernels (`--kernel-sources`).
    excluded: Sequence[str] = ()  # The paths that the search skips (`--exclude-sources`).
    group_size: int | None = None  # The number of sources per translation unit (`--group-sources`).
    unit_count: int | None = None  # The number of translation units (`--shards`).
    severity: Severity = "error"  # How to report a function that is defined nowhere, or twice.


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
    files: Sequence[str] = ()  # The sources that define the kernels.
    helpers: Sequence[str] = ()  # The other sources that the kernels need.
    literals: frozenset[str] = frozenset()  # The string literals in all that code.
    # By path, a hash of each of `files`, and of each helper or header that computes or switches on
    # a dtype.
    fingerprints: Mapping[str, str] = {}
    asks_for_temp: bool = False  # Whether the code mentions `allocate_temp`.
    calls_unknown_code: bool = False  # Whether unscanned code may receive the KernelRuntimeContext.


class KernelSources(NamedTuple):
    """The sources of all kernels in a build.

    The paths depend on how the user spelled each folder, so they must stay out of generated files.
    """

    # An operator is left out unless the definitions of all its kernels were found.
    of_operator: Mapping[OperatorName, OperatorSources] = {}
    units: Sequence[Sequence[CompiledFile]] = ()  # The sources of each translation unit.
    registrations: Mapping[str, Registrations] = {}  # By path, including the `--sources` files.
    in_python: frozenset[Position] = frozenset()  # The positions of kernels written in Python.
    searched: Sequence[str] = ()  # The folders and files that were read, for the depfile.

    @property
    def needed(self) -> list[str]:
        return sorted(file.path for unit in self.units for file in unit)
