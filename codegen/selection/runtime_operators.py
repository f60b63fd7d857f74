"""Operators that a runtime registers itself, and that no schema file has."""

from __future__ import annotations

from functools import cache

from codegen.readers.text import read_text
from codegen.resources import data_folder

LITE_RUNTIME_FILE = "runtime/lite_interpreter.txt"


@cache
def runtime_operators(file: str = LITE_RUNTIME_FILE) -> frozenset[str]:
    """Qualified names, one for each overload."""
    lines = read_text(str(data_folder("yaml") / file)).splitlines()
    return frozenset(line for line in lines if line and not line.startswith("#"))


@cache
def runtime_namespaces() -> frozenset[str]:
    return frozenset(name.partition("::")[0] for name in runtime_operators())
