"""What all targets share: their result, their shards and their checks of names."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from functools import cache
from hashlib import sha1
from typing import NamedTuple

from codegen.cpp.names import KEYWORDS
from codegen.diagnostics import Note, Report, quoted
from codegen.model.function import NativeFunction


class SourceFile(NamedTuple):
    """A file to write. Without a context, `template` is copied as it is."""

    name: str
    template: str
    context: Mapping[str, object] | None = None


def support_files(folder: str, *names: str) -> list[SourceFile]:
    return [SourceFile(name, f"{folder}/{name}") for name in names]


def shard_of(root: str, count: int) -> int:
    """PyTorch's hash, so that an operator stays in its shard whatever else is selected."""
    return _digest(root) % count


@cache
def _digest(root: str) -> int:
    return int.from_bytes(sha1(root.encode(), usedforsecurity=False).digest(), "little")


def check_cpp_names(
    functions: Iterable[NativeFunction],
    cpp_name: Callable[[NativeFunction], str],
    report: Report,
    reserved: frozenset[str] = KEYWORDS,
) -> None:
    owners: dict[str, NativeFunction] = {}
    for function in functions:
        name = cpp_name(function)
        owner = owners.setdefault(name, function)
        if owner is not function:
            both = f"{quoted(function.name)} and {quoted(owner.name)}"
            other = Note(f"{quoted(owner.name)} is defined here", owner.position)
            report.error(f"{both} have the same C++ name, {quoted(name)}", function.position, other)
        elif name in reserved:
            message = f"the C++ name of {quoted(function.name)} is reserved; add an overload name"
            report.error(message, function.position)
