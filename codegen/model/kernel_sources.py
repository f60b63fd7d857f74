"""The C++ files that hold a build's kernels."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from codegen.diagnostics import Position
from codegen.model.schema import OperatorName


class Registrations(NamedTuple):
    """What a source file registers with ExecuTorch itself."""

    operators: frozenset[OperatorName]  # Those that it may register.
    count: int  # type: ignore[assignment]
    uncounted: Position | None  # Where it may register more than `count`.


class CompiledFile(NamedTuple):
    """A file that the output includes."""

    path: str
    include_name: str
    operators: frozenset[OperatorName]  # Those that need it.
    runs_at_startup: bool  # Whether an initialiser needs it, whatever the operators do.


class OperatorSources(NamedTuple):
    """What the code of an operator's kernels shows."""

    files: Sequence[str] = ()  # Those that define its kernels.
    helpers: Sequence[str] = ()  # Those that these need.
    literals: frozenset[str] = frozenset()  # The strings in all their code.
    fingerprints: Mapping[str, str] = {}  # By path, of the files that choose its dtypes.
    asks_for_temp: bool = False
    calls_unknown_code: bool = False  # Whether such code is given the kernel's context.


class KernelSources(NamedTuple):
    """Paths start with a folder as the user gave it, so they must not get into the output."""

    of_operator: Mapping[OperatorName, OperatorSources] = {}  # If each kernel's source is found.
    units: Sequence[Sequence[CompiledFile]] = ()  # What each translation unit includes.
    registrations: Mapping[str, Registrations] = {}  # By path, also of the user's `--sources`.
    in_python: frozenset[Position] = frozenset()  # The kernels that need no C++ source.
    searched: Sequence[str] = ()  # The folders and files on whose content all this depends.

    @property
    def needed(self) -> list[str]:
        return sorted(file.path for unit in self.units for file in unit)
