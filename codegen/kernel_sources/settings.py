"""Where the user's C++ is, and how the output compiles it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from codegen.diagnostics import Severity


class SourceSettings(NamedTuple):
    listed: Sequence[str] = ()  # --sources
    includes_listed: bool = False  # Whether the output includes those, as it does for `load`.
    folders: Sequence[str] = ()  # --kernel-sources
    excluded: Sequence[str] = ()  # --exclude-sources
    group_size: int | None = None  # --group-sources
    unit_count: int | None = None  # --shards
    severity: Severity = "error"  # Of a function that a kernel needs and no file defines.
