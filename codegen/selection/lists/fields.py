"""The columns of a table, or keys of a record, that bear on the name beside them."""

from __future__ import annotations

import re
from collections.abc import Mapping

from codegen.diagnostics import Position, quoted
from codegen.selection.lists.name_reader import NameReader

_NAMESPACE = re.compile(r"ns|name ?space", re.IGNORECASE)
_OVERLOAD = re.compile(r"overload([ _]?name)?", re.IGNORECASE)
_NO = re.compile(r"no|false|off", re.IGNORECASE)


def completed(name: str, fields: Mapping[str, str]) -> str:
    """Adds the namespace and the overload that have fields of their own."""
    for title, value in fields.items():
        if value.isidentifier() and re.fullmatch(r"[\w:.]+", name):
            if _NAMESPACE.fullmatch(title) and "::" not in name:
                name = f"{value}::{name}"
            elif _OVERLOAD.fullmatch(title) and "." not in name:
                name = f"{name}.{value}"
    return name


def note_switches(fields: Mapping[str, str], position: Position, names: NameReader) -> None:
    """Nothing tells whether `supported: no` means "leave it out" or "this one needs a kernel"."""
    for title, value in fields.items():
        if _NO.fullmatch(value):
            message = (
                f"{quoted(title)} is not heeded: the operators with a no there are selected too"
            )
            names.report.add("note", message, position)
