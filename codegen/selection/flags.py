"""The flags that select."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple


class SelectionFlags(NamedTuple):
    """Their values. The three of PyTorch's have an item for each time that their flag was given."""

    select: Sequence[str] | None = None
    allowlists: Sequence[Sequence[str]] = ()
    allowlist_files: Sequence[str] = ()
    selector_files: Sequence[str] = ()
    select_label: str = "--select"  # What messages call `select`.
