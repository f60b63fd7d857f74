"""The command-line flags that select operators."""

from collections.abc import Sequence
from typing import NamedTuple


class SelectionFlags(NamedTuple):
    """The values of `--select` and of PyTorch's three flags, each of which may be repeated."""

    select: Sequence[str] | None = None
    allowlists: Sequence[Sequence[str]] = ()  # --op_registration_allowlist
    allowlist_files: Sequence[str] = ()  # --TEST_ONLY_op_registration_allowlist_yaml_path
    selector_files: Sequence[str] = ()  # --op_selection_yaml_path
    select_label: str = "--select"  # What messages call the flag that gave `select`.
