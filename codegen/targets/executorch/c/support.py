"""Picks the parts of templates/c/support.h that a model's code needs."""

import re
from collections.abc import Iterable

from codegen.resources import data_folder

SUPPORT_FILE = data_folder("templates") / "c" / "support.h"
_NAME = re.compile(r"\b(?:py|PY)_\w+")
_ALWAYS_NEEDED = 2


def _paragraphs() -> list[str]:
    return SUPPORT_FILE.read_text(encoding="utf-8").strip().split("\n\n")[1:]


def support_names() -> list[str]:
    return _NAME.findall("".join(_paragraphs()))


def support_code(lines: Iterable[str]) -> str:
    called = {name for line in lines for name in _NAME.findall(line)}
    first, others = _paragraphs()[:_ALWAYS_NEEDED], _paragraphs()[_ALWAYS_NEEDED:]
    needed = (each for each in others if called.intersection(re.findall(r"(py_\w+)\(", each)))
    return "\n\n".join([*first, *needed])
