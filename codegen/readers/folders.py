"""Walks a folder of inputs, skipping hidden files and build folders."""

import os
from collections.abc import Iterator

from codegen.diagnostics import Position, fault

# Files that mark their folder as a build folder or a virtual environment.
BUILD_MARKS = frozenset({"CMakeCache.txt", "pyvenv.cfg"})
_BUILD_AND_OUTPUT_MARKS = BUILD_MARKS | {".aten-codegen-manifest.json"}


def walk(
    folder: str, walked: set[str], marks: frozenset[str] = _BUILD_AND_OUTPUT_MARKS
) -> Iterator[tuple[str, list[str]]]:
    """Yields each folder and the sorted names of its files.

    Skips hidden names, subfolders that contain a file named in `marks`, and folders whose real path
    is in `walked`. Adds each folder that it visits to `walked`.
    """

    def refuse(error: OSError) -> None:
        raise fault(f"cannot read this folder: {error.strerror}", Position(error.filename))

    for parent, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        real = os.path.realpath(parent)
        if real in walked or (parent != folder and marks.intersection(names)):
            folders.clear()
            continue
        walked.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        yield parent, sorted(name for name in names if not name.startswith("."))
