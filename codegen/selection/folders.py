"""Finds the files that a folder or a pattern stands for."""

from __future__ import annotations

import glob
import os
from pathlib import PurePath
from typing import NamedTuple

from codegen.readers.folders import BUILD_MARKS, walk


class Found(NamedTuple):
    files: list[str]
    folders: list[str]  # A new file in one of these may change the result.


def is_pattern(item: str) -> bool:
    return "*" in item or "?" in item or ("[" in item and "/" in item)


def files_in(folder: str) -> Found:
    found = Found([], [])
    for parent, names in walk(folder, set(), BUILD_MARKS):
        found.folders.append(parent)
        found.files.extend(os.path.join(parent, name) for name in names)
    return found


def files_matching(pattern: str) -> Found:
    """A folder that matches stands for nothing: `**` reaches into folders."""
    files = sorted(filter(os.path.isfile, glob.glob(pattern, recursive=True)))
    folders: set[str] = set()
    for parent in PurePath(pattern).parents:
        folders.update(filter(os.path.isdir, glob.glob(str(parent), recursive=True)))
        if not glob.has_magic(str(parent)) and folders:
            break
    if PurePath(pattern).name == "**":
        folders.update(filter(os.path.isdir, glob.glob(pattern, recursive=True)))
    return Found(files, sorted(map(os.path.normpath, folders)))
