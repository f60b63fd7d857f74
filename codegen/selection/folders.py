"""Finds the files in a folder, or the files that match a glob pattern."""

from __future__ import annotations

import glob
import os
from pathlib import PurePath
from typing import NamedTuple

from codegen.readers.folders import BUILD_MARKS, walk


class Found(NamedTuple):
    files: list[str]
    folders: list[str]  # The folders that were searched. A new file there may change the result.


def files_in(folder: str) -> Found:
    found = Found([], [])
    for parent, names in walk(folder, set(), BUILD_MARKS):
        found.folders.append(parent)
        found.files.extend(os.path.join(parent, name) for name in names)
    return found


def files_matching(pattern: str) -> Found:
    """Returns the files that match. A folder that matches is not entered; `**` does that."""
    files = sorted(filter(os.path.isfile, glob.glob(pattern, recursive=True)))
    folders: set[str] = set()
    for parent in PurePath(pattern).parents:
        folders.update(filter(os.path.isdir, glob.glob(str(parent), recursive=True)))
        if not glob.has_magic(str(parent)) and folders:
            break
    if PurePath(pattern).name == "**":
        folders.update(filter(os.path.isdir, glob.glob(pattern, recursive=True)))
    return Found(files, sorted(map(os.path.normpath, folders)))
