"""The operators of a schema file, parsed only when they are asked for."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from typing import NamedTuple

from codegen.diagnostics import Diagnostic, Note, Report, diagnostic, fault, quoted
from codegen.model.function import NativeFunction
from codegen.model.schema import OperatorName
from codegen.readers.autogen import derive
from codegen.readers.document import Document, Node
from codegen.readers.entries import EntryReader
from codegen.readers.schema_parser import leading_name
from codegen.readers.tags import read_tags
from codegen.readers.yaml_reader import read_yaml

_GroupKey = tuple[str, str]  # Namespace and plain name: all that `autogen` can relate.


class Definition(NamedTuple):
    """A written or derived function. Its messages count only if somebody selects it."""

    order: tuple[bool, int]
    name: OperatorName
    function: NativeFunction | None  # None if the entry has an error.
    messages: tuple[Diagnostic, ...]


class Catalog:
    def __init__(self, document: Document, known_tags: frozenset[str]) -> None:
        if document.root.value is None:
            raise fault("this file has no entries", document.at(document.root))
        self.path = document.path
        self._entries = document.sequence(document.root, "a schema file")
        self._reader = EntryReader(document, known_tags)
        self._repeats: dict[int, list[Diagnostic]] = {}
        for repeat in document.repeated_keys:
            self._repeats.setdefault(repeat.item, []).append(repeat.as_diagnostic("error"))
        self._groups: dict[_GroupKey, list[tuple[int, OperatorName]]] = {}
        self._parsed: dict[_GroupKey, list[Definition]] = {}
        self._nameless: list[int] = []
        for index, entry in enumerate(self._entries):
            if name := leading_name(_text_under(entry, "func")):
                self._groups.setdefault((name.namespace, name.plain), []).append((index, name))
            else:
                self._nameless.append(index)

    @staticmethod
    def read(path: str, tags_path: str, report: Report) -> Catalog:
        document = read_yaml(path)
        return Catalog(document, read_tags(tags_path, report))

    def functions(self, report: Report) -> list[NativeFunction]:
        """Every function, with every entry checked."""
        report.extend(self.nameless_faults())
        return _accepted((d for key in self._groups for d in self._group(key)), report)

    def select(
        self, names: Iterable[OperatorName], wanted: Callable[[OperatorName], bool], report: Report
    ) -> list[NativeFunction]:
        """The `wanted` functions among the relatives of `names`, in the file's order."""
        keys = dict.fromkeys((name.namespace, name.plain) for name in names)
        return _accepted((d for key in keys for d in self._group(key) if wanted(d.name)), report)

    def overloads(self, name: OperatorName) -> list[OperatorName]:
        group = self._group((name.namespace, name.plain))
        return [definition.name for definition in group if definition.name.name == name.name]

    def bare_names(self) -> set[str]:
        """For suggestions: every written name, and the plain name that derived ones take."""
        written = {name.bare for group in self._groups.values() for _, name in group}
        return written | {
            f"{namespace}::{plain}"
            for (namespace, plain), group in self._groups.items()
            if any(_text_under(self._entries[index], "autogen") for index, _ in group)
        }

    def nameless_faults(self) -> list[Diagnostic]:
        """The errors of entries so broken that no name can select them."""
        report = Report()
        for index in self._nameless:
            self._reader.read(self._entries[index], report)
        return list(report)

    def _group(self, key: _GroupKey) -> list[Definition]:
        if key not in self._parsed:
            written = [self._written(index, name) for index, name in self._groups.get(key, ())]
            self._parsed[key] = _with_duplicates_refused(written + self._derived(written))
        return self._parsed[key]

    def _written(self, index: int, name: OperatorName) -> Definition:
        report = Report()
        function = self._reader.read(self._entries[index], report)
        messages = (*self._repeats.get(index, ()), *report)
        return Definition((False, index), name, function, messages)

    def _derived(self, written: list[Definition]) -> list[Definition]:
        report = Report()
        indices = {d.name: d.order[1] for d in written}
        siblings = [d.function for d in written if d.function]
        derived = [
            Definition((True, indices[first.name]), function.name, function, ())
            for first, function in derive(siblings, self._reader.known_tags, report)
        ]
        for message in report:
            for definitions in (written, derived):
                definitions[:] = [
                    d._replace(messages=(*d.messages, message))
                    if d.function and d.function.position == message.position
                    else d
                    for d in definitions
                ]
        # What a broken entry would have derived fails with that entry's errors.
        for broken in (d for d in written if d.function is None):
            promised = _text_under(self._entries[broken.order[1]], "autogen").replace(",", " ")
            for text in promised.split():
                name = OperatorName.split(text)._replace(namespace=broken.name.namespace)
                derived.append(broken._replace(name=name))
        return derived


def _text_under(entry: Node, key: str) -> str:
    node = entry.value.get(key) if isinstance(entry.value, dict) else None
    return node.value if node and isinstance(node.value, str) else ""


def _with_duplicates_refused(definitions: list[Definition]) -> list[Definition]:
    first: dict[OperatorName, NativeFunction] = {}
    for index, (_, name, function, messages) in enumerate(definitions):
        if function and first.setdefault(name, function) is not function:
            error = defined_twice(first[name], function)
            definitions[index] = definitions[index]._replace(
                function=None, messages=(*messages, error)
            )
    return definitions


def defined_twice(first: NativeFunction, second: NativeFunction) -> Diagnostic:
    how = " (here through 'autogen')" if second.derived_from else ""
    message = f"the operator {quoted(second.name.qualified)} is defined twice{how}"
    return diagnostic("error", message, second.position, Note("first defined here", first.position))


def _accepted(definitions: Iterable[Definition], report: Report) -> list[NativeFunction]:
    ordered = sorted(definitions, key=lambda definition: definition.order)
    report.extend(message for definition in ordered for message in definition.messages)
    return [definition.function for definition in ordered if definition.function]


class ParsedYaml(NamedTuple):
    native_functions: list[NativeFunction]
    backend_indices: dict[str, dict[OperatorName, str]]  # Back end, then operator, to kernel.


def parse_native_yaml(
    path: str | os.PathLike[str], tags_yaml_path: str | os.PathLike[str] | None = None
) -> ParsedYaml:
    """Every function of a schema file, derived ones last. Tags default to the file beside it.

    Raises ValueError, listing every fault with its position, for a bad file.
    """
    tags = tags_yaml_path or os.path.join(os.path.dirname(path), "tags.yaml")
    report = Report()
    functions = Catalog.read(os.fspath(path), os.fspath(tags), report).functions(report)
    report.raise_if_failed()
    indices: dict[str, dict[OperatorName, str]] = {}
    for function in functions:
        for row in function.dispatch:
            indices.setdefault(row.backend, {})[function.name] = row.kernel
    return ParsedYaml(functions, indices)
