"""The settings and the results of scanning the user's C++ for a build's kernels."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from codegen.diagnostics import Position, Severity
from codegen.model.schema import OperatorName


class KernelTarget(NamedTuple):
    """One of the project's CMake libraries, whose sources are searched (`KERNEL_TARGETS`)."""

    name: str
    folder: str  # The folder of the CMakeLists.txt that defines it.
    sources: Sequence[str]  # In any language. A generated file may not exist yet.
    alone: Sequence[str]  # The C++ sources that have compiler flags of their own.
    includes: Sequence[str]
    unit_count: int | None  # The number of translation units, once CMake has fixed it.


class SourceSettings(NamedTuple):
    """Where the user's C++ is, and how the output compiles it."""

    listed: Sequence[str] = ()  # The files given to `--sources`.
    includes_listed: bool = False  # Whether generated C++ #includes them, as `codegen.load` needs.
    folders: Sequence[str] = ()  # The folders to search for kernels (`--kernel-sources`).
    excluded: Sequence[str] = ()  # The paths that the search skips (`--exclude-sources`).
    group_size: int | None = None  # The number of sources per translation unit (`--group-sources`).
    unit_count: int | None = None  # The number of translation units (`--shards`).
    severity: Severity = "error"  # How to report a function that is defined nowhere, or twice.
    targets: Sequence[KernelTarget] = ()
    has_prebuilt_kernels: bool = False  # Whether a kernel without a source may be in a library.
    knows_all_sources: bool = True  # False at configure time, if a target has generated sources.

    @property
    def is_searching(self) -> bool:
        """Whether the output compiles the kernels' sources."""
        return bool(self.folders or self.targets)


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
    functions: Sequence[tuple[str, ...]] = ()  # The path of each that other files can call.


class UnitPool(NamedTuple):
    """The translation units that are compiled with the flags of one CMake target."""

    stem: str  # The units are named STEM_0.cpp, STEM_1.cpp and so on.
    reserved: Sequence[Sequence[CompiledFile]]  # The first units, one for each file with own flags.
    others: Sequence[Sequence[CompiledFile]]  # The rest, in any order. Spare ones are empty.

    @property
    def units(self) -> list[Sequence[CompiledFile]]:
        return [*self.reserved, *self.others]


class OperatorSources(NamedTuple):
    files: Sequence[str] = ()  # The sources that define the kernels.
    helpers: Sequence[str] = ()  # The other sources that the kernels need.
    literals: frozenset[str] = frozenset()  # The string literals in all that code.
    # By path, a hash of each of `files`, and of each helper or header that computes or switches on
    # a dtype.
    fingerprints: Mapping[str, str] = {}
    asks_for_temp: bool = False  # Whether the code mentions `allocate_temp`.
    calls_unknown_code: bool = False  # Whether unscanned code may receive the KernelRuntimeContext.
    switches_on_dtypes: bool = True  # Whether the code has an ET_SWITCH_, which pruning affects.


class KernelSources(NamedTuple):
    """The sources of all kernels in a build.

    The paths depend on how the user spelled each folder, so they must stay out of generated files.
    """

    # An operator is left out unless the definitions of all its kernels were found.
    of_operator: Mapping[OperatorName, OperatorSources] = {}
    pools: Sequence[UnitPool] = ()
    # The selected operators that no kernel file has, and that a compiled source registers itself.
    self_registered: Mapping[OperatorName, Position] = {}
    registrations: Mapping[str, Registrations] = {}  # By path, including the `--sources` files.
    in_python: frozenset[Position] = frozenset()  # The positions of kernels written in Python.
    searched: Sequence[str] = ()  # The folders and files that were read, for the depfile.

    @property
    def needed(self) -> list[str]:
        return sorted(file.path for pool in self.pools for unit in pool.units for file in unit)
