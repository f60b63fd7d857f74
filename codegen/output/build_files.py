"""Formats the files that describe a run to a build system: CMake variables, and the depfile."""

import os
import re
from collections.abc import Iterable, Sequence
from pathlib import PurePath

from codegen.diagnostics import Position, fault


def cmake_list(variable: str, paths: Iterable[PurePath]) -> bytes:
    """Returns CMake code that sets `variable` to the paths."""
    lines = [f"set({_cmake_quoted(variable)}"]
    for path in (path.as_posix() for path in paths):
        # CMake splits a list at each semicolon that is outside square brackets.
        if ";" in path or path.count("[") != path.count("]"):
            problem = "a semicolon" if ";" in path else "an unmatched square bracket"
            message = f"a CMake list cannot hold a path with {problem}; choose another folder"
            raise fault(message, Position(os.path.dirname(path)))
        lines.append(f"    {_cmake_quoted(path)}")
    return os.fsencode("\n".join([*lines, ")\n"]))


def cmake_words(variable: str, words: Iterable[str]) -> bytes:
    """Returns CMake code that sets `variable` to the words. Characters such as `;` become `_`."""
    items = [_cmake_quoted(re.sub(r"[;\[\]\\\0]", "_", word)) for word in words]
    return f"set({_cmake_quoted(variable)} {' '.join(items)})\n".encode()


def _cmake_quoted(text: str) -> str:
    escaped = re.sub(r'[\\"$@]', r"\\\g<0>", text)
    return '"' + escaped.replace("\n", "\\n").replace("\r", "\\r") + '"'


def depfile(
    targets: Iterable[PurePath], inputs: Iterable[PurePath], removable: Sequence[PurePath] = ()
) -> bytes:
    """Returns a Make rule like that of `gcc -MD`.

    Each input in `removable` also gets an empty rule, so that Make goes on if the file is deleted.
    """
    prerequisites = dict.fromkeys(map(_make_quoted, [*inputs, *removable]))
    rule = " ".join(map(_make_quoted, targets)) + ":"
    empty_rules = "".join(f"{_make_quoted(path)}:\n" for path in removable)
    return os.fsencode(" \\\n  ".join([rule, *prerequisites]) + "\n" + empty_rules)


def _make_quoted(path: PurePath) -> str:
    text = path.as_posix()
    # No way of escaping these characters works in both Make and Ninja, so they are refused.
    if re.search(r"[\n\r\t;|]|\\$", text):
        characters = "';', '|', a line break, a tab or a final backslash"
        raise fault(f"a depfile cannot name a path with {characters}", Position(text))
    # Backslashes are doubled only before a character that is itself escaped.
    rest = re.sub(r"(\\*)([ #:])", r"\1\1\\\2", text[len(path.drive) :])
    return text[: len(path.drive)] + rest.replace("$", "$$")
