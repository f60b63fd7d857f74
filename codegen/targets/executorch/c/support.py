"""Picks the parts of the support headers in templates/c that a model's code needs."""

import re
from collections.abc import Iterable
from pathlib import Path

from codegen.kernels.functions import Function
from codegen.resources import data_folder

_FOLDER = data_folder("templates") / "c"
_NAME = re.compile(r"\bpy_\w+|\bPY_DSP\b")
_ALWAYS_NEEDED = 2  # The paragraphs with the includes and the common macros.


def support_files() -> list[Path]:
    """Returns the templates that are read before the files are rendered."""
    return [_FOLDER / "support.h", *sorted((_FOLDER / "int8").iterdir())]


def _paragraphs() -> list[str]:
    texts = (path.read_text(encoding="utf-8") for path in support_files() if path.suffix == ".h")
    return [each for text in texts for each in text.strip().split("\n\n")[1:]]


def support_names() -> list[str]:
    return re.findall(r"\b(?:py|PY)_\w+", "".join(_paragraphs()))


def support_code(functions: Iterable[Function]) -> str:
    needed, helpers = {"py_copy", "py_is_misplaced"}, dict[str, None]()
    for function in functions:
        helpers[function.helper] = None
        for _, lines in function.versions:
            needed.update(_NAME.findall("\n".join([*lines, function.helper])))
        if len(function.versions) > 1:
            needed.add("py_splat4")  # Its paragraph defines the macro that chooses the version.
    paragraphs, chosen = _paragraphs(), []
    names = [set(_NAME.findall(each)) for each in paragraphs]
    # The first paragraph that has a name defines it.
    for index in reversed(range(len(paragraphs))):
        if index < _ALWAYS_NEEDED or needed & names[index].difference(*names[:index]):
            chosen.append(paragraphs[index])
            needed |= names[index]
    return "\n\n".join([*reversed(chosen), *filter(None, helpers)])
