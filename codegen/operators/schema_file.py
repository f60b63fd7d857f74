"""Reads operators from native_functions.yaml, or from a custom file in the same format."""

from collections.abc import Iterable

from codegen.diagnostics import Diagnostic, Position, Report
from codegen.model.function import Operator
from codegen.model.schema import OperatorName
from codegen.operators.source import Definition, OperatorSource, united
from codegen.readers.autogen import derive
from codegen.readers.entries import KERNEL_KEYS, EntryReader
from codegen.readers.entry_list import EntryList, text_under

_Family = tuple[str, str]  # The namespace and shared name: ("aten", "add") for `add` and `add_`.
_Members = list[OperatorName]


class SchemaFile(OperatorSource):
    """Lists the functions in the file's order, followed by those that `autogen` derives.

    A family (`add`, `add_` and their overloads) is parsed together, when first asked for.
    A file of custom operators may also use the keys of a kernel file, such as `kernels`.
    """

    def __init__(self, entries: EntryList, known_tags: frozenset[str], is_custom: bool) -> None:
        self.path = entries.path
        self.known_tags = known_tags
        self._entries = entries
        self._is_custom = is_custom
        self._reader = EntryReader(entries.document, known_tags, KERNEL_KEYS if is_custom else ())
        self._families: dict[_Family, list[tuple[int, OperatorName]]] = {}
        self._members: dict[_Family, list[OperatorName]] = {}  # Only for families parsed so far.
        self._definitions: dict[OperatorName, Definition] = {}
        self._entry_index: dict[OperatorName, int] = {}
        self._order: dict[OperatorName, int] = {}
        for index, name in enumerate(entries.names):
            if name:
                self._families.setdefault((name.namespace, name.plain), []).append((index, name))

    def namespaces(self) -> set[str]:
        return {namespace for namespace, _ in self._families}

    def bare_names(self) -> set[str]:
        in_file = {name.bare for family in self._families.values() for _, name in family}
        # `autogen` can add a bare name, such as `add`, to a family that has only `add_`.
        to_parse = [family for family in self._families if "::".join(family) not in in_file]
        return in_file | {name.bare for name in self._parse(to_parse)}

    def names(self, near: Iterable[OperatorName] | None) -> list[OperatorName]:
        if near is None:
            found = self._parse(list(self._families))
        else:
            near = list(near)
            families = dict.fromkeys((name.namespace, name.plain) for name in near)
            members = self._parse([family for family in families if family in self._families])
            wanted = {(name.namespace, name.name) for name in near}
            found = [name for name in members if (name.namespace, name.name) in wanted]
        return sorted(found, key=self._order.__getitem__)

    def definition(self, name: OperatorName) -> Definition:
        return self._definitions[name]

    def position_of(self, name: OperatorName) -> Position:
        return self._reader.document.at(self._entries[self._entry_index[name]].node)

    def nameless_faults(self) -> list[Diagnostic]:
        nameless = [index for index, name in enumerate(self._entries.names) if name is None]
        return [d for index in nameless for d in self._reader.read(self._entries[index].node)[1]]

    def has_entry(self, name: OperatorName) -> bool:
        """Whether a name has an entry of its own, and is not derived. This parses no entry."""
        family = self._families.get((name.namespace, name.plain), ())
        return any(other == name for _, other in family)

    def _parse(self, families: list[_Family]) -> list[OperatorName]:
        for family in families:
            if family in self._members:
                continue
            members = self._members[family] = []
            for index, name in self._families[family]:
                self._add(members, name, self._read(index), index, index)
            self._add_derived(members)
        return [name for family in families for name in self._members[family]]

    def _add(
        self, members: _Members, name: OperatorName, new: Definition, index: int, order: int
    ) -> None:
        if name in self._definitions:
            self._definitions[name] = united(self._definitions[name], new)
        else:
            members.append(name)
            self._definitions[name], self._entry_index[name], self._order[name] = new, index, order

    def _read(self, index: int) -> Definition:
        node, repeated_keys = self._entries[index]
        function, diagnostics = self._reader.read(node)
        if function and self._is_custom:
            from codegen.readers.kernel_entries import with_fallback_as_cpu

            read, function, report = function, None, Report()
            with report.collecting():
                function = with_fallback_as_cpu(self._reader.document, node, read)
            diagnostics += report
        for repeat in repeated_keys:
            diagnostics.append(repeat.as_diagnostic("error"))
        operator = function and Operator(function, function.position, self._is_custom)
        return Definition(operator, tuple(diagnostics))

    def _add_derived(self, members: list[OperatorName]) -> None:
        operators = {name: self._definitions[name].operator for name in members}
        usable = {name: each.function for name, each in operators.items() if each}
        report = Report()
        for first, function in derive(list(usable.values()), self.known_tags, report):
            source = usable[function.derived_from] if function.derived_from else None
            operator = Operator(function, function.position, self._is_custom, (), source)
            index = self._entry_index[first.name]
            order = len(self._entries.names) + index
            self._add(members, function.name, Definition(operator), index, order)
        for warning in report:
            for name in members:
                member, diagnostics = self._definitions[name]
                if member and member.position == warning.position:
                    self._definitions[name] = Definition(member, (*diagnostics, warning))
        # Give an invalid entry's errors to its `autogen` names too, so selecting one shows them.
        for broken in [name for name, each in operators.items() if each is None]:
            index = self._entry_index[broken]
            for text in text_under(self._entries[index].node, "autogen").replace(",", " ").split():
                name = OperatorName.split(text)._replace(namespace=broken.namespace)
                self._add(members, name, self._definitions[broken], index, index)
