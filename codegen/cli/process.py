"""Runs a command and exits. Imports are few, so that an early Ctrl-C shows no traceback."""

import gc
import os
import sys
from collections.abc import Callable
from typing import NoReturn


def as_process(main: Callable[[], int]) -> NoReturn:
    # A run creates many objects and few cycles, so garbage collection would only cost time.
    gc.disable()
    try:
        _replace_closed_streams()
        status = main()
        # Skip the interpreter's slow teardown, unless a user's Python file may rely on it.
        started_as = getattr(sys.modules["__main__"].__spec__, "parent", "")
        if status == 0 and started_as == "codegen" and "codegen.lang" not in sys.modules:
            os._exit(0)  # `run` has flushed both streams.
        sys.exit(status)
    except KeyboardInterrupt:
        sys.exit(130)
    finally:
        gc.freeze()


def never_free(*objects: object) -> None:
    """Puts objects in a reference cycle. With gc off, no time is then spent on freeing them."""
    cycle = [*objects]
    cycle.append(cycle)


def _replace_closed_streams() -> None:
    """Opens /dev/null for a closed stdout or stderr.

    Otherwise `print` would lose output silently, or send messages to stdout.
    """
    if sys.stdout is None:  # Opened read-only, so that printing fails and is reported.
        sys.stdout = os.fdopen(os.open(os.devnull, os.O_RDONLY), "w")
    if sys.stderr is None:
        sys.stderr = os.fdopen(os.open(os.devnull, os.O_WRONLY), "w")
