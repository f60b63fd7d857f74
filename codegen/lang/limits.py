"""How large a kernel may be."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager

NESTING = 2000  # Of expressions and macros together. Each `+` of a long sum is a level.
INLINED_MACROS = 10_000
LOCAL_ELEMENTS = 8192  # Of all local arrays together, which are on the stack.
TABLE_ELEMENTS = 65_536
LARGEST_SIZE = 2**40 - 1  # Proofs rest on it, and `check_sizes` in KernelSupport.h enforces it.
# A deeper expression gets a variable. Compilers limit brackets, and printing recurses.
EXPRESSION_DEPTH = 32
_FRAMES_FOR_A_LEVEL = 8


@contextmanager
def deep_recursion() -> Iterator[None]:
    before = sys.getrecursionlimit()
    sys.setrecursionlimit(before + NESTING * _FRAMES_FOR_A_LEVEL)
    try:
        yield
    finally:
        sys.setrecursionlimit(before)
