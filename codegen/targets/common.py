"""What all targets share: their result, their shards and their checks of names."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping
from functools import cache
from hashlib import sha1
from typing import NamedTuple

from codegen.cpp.literals import comment
from codegen.cpp.names import KEYWORDS, is_function_name, split_namespace
from codegen.cpp.signatures import Signature
from codegen.diagnostics import Note, Position, Report, quoted
from codegen.model.function import NativeFunction
from codegen.model.schema import OperatorName

# A function puts off costly work until the renderer has earlier files to get on with.
Context = Mapping[str, object] | Callable[[], Mapping[str, object]]


class SourceFile(NamedTuple):
    """A file to write. Without a context, `template` is copied as it is."""

    name: str
    template: str
    context: Context | None = None
    operators: Collection[OperatorName] | None = None  # Given for a shard.

    @property
    def job(self) -> tuple[str, str, Mapping[str, object] | None]:
        return self.name, self.template, self.context() if callable(self.context) else self.context

    def may_hold(self, names: Iterable[OperatorName]) -> bool:
        operators = self.operators
        return self.context is not None and (
            operators is None or any(n in operators for n in names)
        )


class Declared(NamedTuple):
    """A kernel that the user defines."""

    path: str
    signature: Signature
    function: NativeFunction
    position: Position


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


def check_declarations(declared: Iterable[Declared], report: Report) -> None:
    first: dict[tuple[str, tuple[str, ...]], Declared] = {}
    for kernel in declared:
        other = first.setdefault((kernel.path, kernel.signature.types), kernel)
        if not is_function_name(kernel.path):
            report.error(
                f"the kernel {quoted(kernel.path)} has a C++ keyword in it", kernel.position
            )
        elif other.signature.result != kernel.signature.result:
            message = f"the kernel {quoted(kernel.path)} would need two return types"
            report.error(message, kernel.position, Note("its other use is here", other.position))


def by_namespace(
    items: Iterable[tuple[str, str, list[str]]],
) -> list[tuple[str, list[tuple[str, tuple[str, ...]]]]]:
    """Takes a qualified C++ name, a schema and pieces of code. Drops repeats."""
    groups: dict[str, dict[tuple[str, tuple[str, ...]], None]] = {}
    for path, schema, pieces in items:
        groups.setdefault(split_namespace(path)[0], {})[comment(schema), tuple(pieces)] = None
    return [(namespace, list(members)) for namespace, members in sorted(groups.items())]
