"""Starts and ends a command's process. It imports little, to be there for an early Ctrl-C."""

from __future__ import annotations

import gc
import os
import sys
from collections.abc import Callable
from typing import NoReturn


def as_process(main: Callable[[], int]) -> NoReturn:
    # A run makes many objects and no garbage, so collections only cost time, most of all at exit.
    gc.disable()
    try:
        _stand_in_for_closed_streams()
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
    finally:
        gc.freeze()


def _stand_in_for_closed_streams() -> None:
    """`print` ignores a missing stdout, and takes it for a missing stderr."""
    if sys.stdout is None:  # Opened for reading, so that a write fails as on the closed one.
        sys.stdout = os.fdopen(os.open(os.devnull, os.O_RDONLY), "w")
    if sys.stderr is None:
        sys.stderr = os.fdopen(os.open(os.devnull, os.O_WRONLY), "w")
