"""Finds the files in a folder, or the files that match a glob pattern."""

import glob
import os
from pathlib import PurePath

from codegen.readers.folders import BUILD_MARKS, walk


def find_files(item: str) -> tuple[list[str], list[str]]:
    """Returns the files, and the searched folders, where a new file may change the result.

    A folder that matches a pattern is not entered; `**` does that.
    """
    if os.path.isdir(item):
        tree = dict(walk(item, set(), BUILD_MARKS))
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
