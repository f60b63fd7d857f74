"""Finds the inputs in a folder or a glob pattern, skipping hidden files and build folders."""

import glob
import os
from collections.abc import Iterator
from pathlib import PurePath

from codegen.diagnostics import Position, fault

# Files that mark their folder as a build folder or a virtual environment.
_BUILD_MARKS = frozenset({"CMakeCache.txt", "pyvenv.cfg"})
_BUILD_AND_OUTPUT_MARKS = _BUILD_MARKS | {".aten-codegen-manifest.json"}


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


def find_files(item: str) -> tuple[list[str], list[str]]:
    """Returns the files in a folder or matching a glob, and the folders that were searched.

    A folder that matches the glob is not searched recursively, unless the glob uses `**`.
    """
    if os.path.isdir(item):
        tree = dict(walk(item, set(), _BUILD_MARKS))
        return [os.path.join(parent, name) for parent in tree for name in tree[parent]], list(tree)
    files = sorted(filter(os.path.isfile, glob.glob(item, recursive=True)))
    folders: set[str] = set()
    for parent in PurePath(item).parents:
        folders.update(filter(os.path.isdir, glob.glob(str(parent), recursive=True)))
        if not glob.has_magic(str(parent)) and folders:
            break
    if PurePath(item).name == "**":
        folders.update(filter(os.path.isdir, glob.glob(item, recursive=True)))
    return files, sorted(map(os.path.normpath, folders))
