"""Allocates unique C++ identifiers within one kernel."""

import re
from collections.abc import Iterable

from codegen.cpp.signatures import safe_names

# The names that the generated C++ uses for its own purposes.
_RESERVED = ("Dense", "Path", "Real", "kFastmath", "part", "py", "stretch", "lane", "failure")


class Names:
    def __init__(self, reserved: Iterable[str] = _RESERVED) -> None:
        self._numbers = dict.fromkeys(reserved, 1)  # Maps a taken name to its last suffix.

    def new(self, wanted: str) -> str:
        """Returns an unused identifier: `wanted` itself if possible, else `wanted_2` and so on."""
        plain = re.sub(r"[^\w]|^k(?=Table)", "u", wanted, flags=re.ASCII)
        name = stem = safe_names([plain])[0]
        while name in self._numbers:
            self._numbers[stem] += 1
            name = f"{stem}_{self._numbers[stem]}"
        self._numbers[name] = 1
        return name
