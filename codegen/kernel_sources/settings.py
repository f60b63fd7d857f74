"""The options that say where the user's C++ is, and how the output compiles it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from codegen.diagnostics import Severity


class SourceSettings(NamedTuple):
    listed: Sequence[str] = ()  # --sources
    includes_listed: bool = False  # Whether generated files #include `listed`, as under `load`.
    folders: Sequence[str] = ()  # --kernel-sources
    excluded: Sequence[str] = ()  # --exclude-sources
    group_size: int | None = None  # --group-sources
    unit_count: int | None = None  # --shards
    severity: Severity = "error"  # For a needed function that has no definition, or several.
