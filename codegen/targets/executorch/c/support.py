"""Picks the parts of templates/c/support.h that a model's code needs."""

import re
from collections.abc import Iterable

from codegen.kernels.functions import Function
from codegen.resources import data_folder

SUPPORT_FILE = data_folder("templates") / "c" / "support.h"
_NAME = re.compile(r"\bpy_\w+")
_ALWAYS_NEEDED = 2  # The paragraphs with the includes and the common macros.


def _paragraphs() -> list[str]:
    return SUPPORT_FILE.read_text(encoding="utf-8").strip().split("\n\n")[1:]


def support_names() -> list[str]:
    return re.findall(r"\b(?:py|PY)_\w+", "".join(_paragraphs()))


def support_code(functions: Iterable[Function]) -> str:
    called = {"py_copy", "py_is_misplaced"}
    for function in functions:
        for _, lines in function.versions:
            called.update(_NAME.findall("".join(lines)))
        if len(function.versions) > 1:
            called.add("py_splat4")  # Its paragraph defines the macro that chooses the version.
    paragraphs = _paragraphs()
    first, others = paragraphs[:_ALWAYS_NEEDED], paragraphs[_ALWAYS_NEEDED:]
    return "\n\n".join([*first, *(each for each in others if called & {*_NAME.findall(each)})])
