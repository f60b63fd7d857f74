"""The C++ files that hold a build's kernels."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from codegen.model.schema import OperatorName


class KernelSources(NamedTuple):
    """Paths start with a folder as the user gave it. Only `groups` may get into the output."""

    files: Mapping[OperatorName, Sequence[str]] = {}  # Those that define its kernels.
    helpers: Mapping[OperatorName, Sequence[str]] = {}  # Those that these need.
    literals: Mapping[OperatorName, frozenset[str]] = {}  # The strings in all their code.
    ask_for_temp: frozenset[OperatorName] = frozenset()  # Their code names `allocate_temp`.
    groups: Sequence[Sequence[str]] = ()  # What each translation unit includes.
    searched: Sequence[str] = ()  # The folders and files on whose content all this depends.

    @property
    def needed(self) -> list[str]:
        tables = (self.files, self.helpers)
        return sorted({path for table in tables for paths in table.values() for path in paths})
