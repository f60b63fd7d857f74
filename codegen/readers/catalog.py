"""The operators of a schema file, parsed only when they are asked for."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Iterable
from operator import attrgetter
from typing import NamedTuple

from codegen.diagnostics import Diagnostic, InputError, Note, Report, diagnostic, quoted
from codegen.model.function import NativeFunction
from codegen.model.schema import OperatorName
from codegen.readers.autogen import derive
from codegen.readers.document import Document, Node
from codegen.readers.entries import EntryReader
from codegen.readers.entry_list import EntryList, text_under
from codegen.readers.tags import read_tags

_GroupKey = tuple[str, str]  # Namespace and plain name: all that `autogen` can relate.


class Definition(NamedTuple):
    """A written or derived function. Its messages count only if somebody selects it."""

    order: tuple[bool, int]
    name: OperatorName
    function: NativeFunction | None  # None if the entry has an error.
    messages: tuple[Diagnostic, ...]


class Catalog:
    """`finish` completes a function from the keys in `also`, which are not PyTorch's."""

    def __init__(
        self,
        path: str,
        known_tags: Callable[[], frozenset[str]],
        also: Collection[str] = (),
        finish: Callable[[Document, Node, NativeFunction], NativeFunction] | None = None,
    ) -> None:
        self.path = path
        self._entries = EntryList(path)
        self.known_tags = known_tags()
        self._reader = EntryReader(self._entries.document, self.known_tags, also)
        self._finish = finish
        self._groups: dict[_GroupKey, list[tuple[int, OperatorName]]] = {}
        self._parsed: dict[_GroupKey, list[Definition]] = {}
        self._nameless: list[int] = []
        for index, name in enumerate(self._entries.names):
            if name:
                self._groups.setdefault((name.namespace, name.plain), []).append((index, name))
            else:
                self._nameless.append(index)

    @property
    def namespaces(self) -> set[str]:
        return {namespace for namespace, _ in self._groups}

    def functions(self, report: Report) -> list[NativeFunction]:
        """Every function, with every entry checked."""
        self._entries.prepare(range(len(self._entries.names)))
        report.extend(self.nameless_faults())
        return _accepted((d for key in self._groups for d in self._group(key)), report)

    def select(
        self, names: Iterable[OperatorName], wanted: Callable[[OperatorName], bool], report: Report
    ) -> list[NativeFunction]:
        """The `wanted` functions among the relatives of `names`, in the file's order."""
        keys = dict.fromkeys((name.namespace, name.plain) for name in names)
        self._entries.prepare(index for key in keys for index, _ in self._groups.get(key, ()))
        return _accepted((d for key in keys for d in self._group(key) if wanted(d.name)), report)

    def defined(self, name: OperatorName) -> list[NativeFunction]:
        """The sound overloads of a name, with nothing reported."""
        return self.select([name], lambda other: other.name == name.name, Report())

    def overloads(self, name: OperatorName) -> list[OperatorName]:
        group = self._group((name.namespace, name.plain))
        return [definition.name for definition in group if definition.name.name == name.name]

    def bare_names(self) -> set[str]:
        """Those of all written and derived functions."""
        names = {name.bare for group in self._groups.values() for _, name in group}
        unwritten = [key for key in self._groups if "::".join(key) not in names]
        self._entries.prepare(index for key in unwritten for index, _ in self._groups[key])
        return names | {
            definition.name.bare for key in unwritten for definition in self._group(key)
        }

    def nameless_faults(self) -> list[Diagnostic]:
        """The errors of entries so broken that no name can select them."""
        entries = [self._entries[index].node for index in self._nameless]
        return [message for entry in entries for message in self._reader.read(entry)[1]]

    def _group(self, key: _GroupKey) -> list[Definition]:
        if key not in self._parsed:
            written = [self._written(index, name) for index, name in self._groups.get(key, ())]
            is_alone = len(written) == 1 and (only := written[0].function) and not only.autogen
            complete = (
                written if is_alone else _with_duplicates_refused(self._with_derived(written))
            )
            self._parsed[key] = complete
        return self._parsed[key]

    def _written(self, index: int, name: OperatorName) -> Definition:
        node, repeated_keys = self._entries[index]
        function, messages = self._reader.read(node)
        if function and self._finish:
            try:
                function = self._finish(self._reader.document, node, function)
            except InputError as error:
                function, messages = None, [*messages, *error.diagnostics]
        for repeat in repeated_keys:
            messages.append(repeat.as_diagnostic("error"))
        return Definition((False, index), name, function, tuple(messages))

    def _with_derived(self, written: list[Definition]) -> list[Definition]:
        report = Report()
        siblings = [d.function for d in written if d.function]
        definitions = list(written)
        for first, function in derive(siblings, self.known_tags, report):
            index = next(d.order[1] for d in written if d.function is first)
            definitions.append(Definition((True, index), function.name, function, ()))
        for message in report:
            definitions = [
                d._replace(messages=(*d.messages, message))
                if d.function and d.function.position == message.position
                else d
                for d in definitions
            ]
        # What a broken entry would have derived fails with that entry's errors.
        for broken in written:
            if broken.function is None:
                promised = text_under(self._entries[broken.order[1]].node, "autogen")
                for text in promised.replace(",", " ").split():
                    name = OperatorName.split(text)._replace(namespace=broken.name.namespace)
                    definitions.append(broken._replace(name=name))
        return definitions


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
    ordered = sorted(definitions, key=attrgetter("order"))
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
    functions = Catalog(os.fspath(path), lambda: read_tags(os.fspath(tags), report)).functions(
        report
    )
    report.raise_if_failed()
    indices: dict[str, dict[OperatorName, str]] = {}
    for function in functions:
        for row in function.dispatch:
            indices.setdefault(row.backend, {})[function.name] = row.kernel
    return ParsedYaml(functions, indices)
