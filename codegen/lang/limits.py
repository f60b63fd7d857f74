"""Limits on the size of a kernel."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

NESTING = 2000  # Levels of nested expressions and inlined calls. Each `+` of a sum is a level.
INLINED_MACROS = 10_000
LOCAL_ELEMENTS = 8192  # The total for all local arrays, which live on the stack.
TABLE_ELEMENTS = 65_536
LARGEST_SIZE = 2**40 - 1  # The range analysis assumes it; KernelSupport.h checks it on each call.
# A deeper expression is assigned to a temporary, because C++ compilers limit nested brackets.
EXPRESSION_DEPTH = 32
_FRAMES_PER_LEVEL = 8  # The Python stack frames to allow for each level of NESTING.


@contextmanager
def deep_recursion() -> Iterator[None]:
    """Raises Python's recursion limit enough to process NESTING levels."""
    before = sys.getrecursionlimit()
    sys.setrecursionlimit(before + NESTING * _FRAMES_PER_LEVEL)
    try:
        yield
    finally:
        sys.setrecursionlimit(before)
