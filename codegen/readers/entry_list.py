"""The entries of a schema file, indexed by name before any is parsed."""

import re
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from codegen import limits
from codegen.diagnostics import Position, fault
from codegen.model.schema import OperatorName
from codegen.readers.backend_lists import refuse_backend_list
from codegen.readers.document import Document, Node, RepeatedKey
from codegen.readers.plain_entries import read_plain_entry
from codegen.readers.schema_parser import leading_name
from codegen.readers.text import read_valid_text
from codegen.readers.yaml_reader import parse_yaml

# An unindented line that is not a comment. In PyTorch's layout, each such line starts an entry.
_UNINDENTED = re.compile(r"\n(?:- func: (\w+)(?:\.(\w+))?\(|[^ \n#])", re.ASCII)
_PREAMBLE = re.compile(r"(?: *(?:#.*)?\n)*")  # Blank lines and comments.


class Entry(NamedTuple):
    node: Node
    repeated_keys: list[RepeatedKey]


class EntryList:
    """The entries of a schema file, parsed on demand.

    In PyTorch's layout each entry starts with a line `- func: name(`, so a selective run finds and
    parses only the entries that it needs. A file in any other layout is parsed whole.
    """

    def __init__(self, path: str) -> None:
        self.path = path
        self.source = read_valid_text(path)
        self.names: list[OperatorName | None] = []
        self._starts: list[tuple[int, int]] = []  # (offset, line) of each entry, and of the end.
        self._all_entries: list[Entry] = []  # Filled if the whole file had to be parsed.
        if not self._index_by_layout():
            self._all_entries = self._parse(self.source)
            self.names = [leading_name(text_under(e.node, "func")) for e in self._all_entries]
        check_entry_count(len(self.names), path)

    @property
    def document(self) -> Document:
        """A Document with the text but no tree, to report errors in entries parsed one by one."""
        return Document(self.path, self.source, Node(None, 1, 1), [])

    def __getitem__(self, index: int) -> Entry:
        if not self._all_entries:
            (start, line), (end, _) = self._starts[index : index + 2]
            text = self.source[start:end]
            if node := read_plain_entry(text, line):
                return Entry(node, [])
            # Parsing one entry alone fails if its YAML is invalid, or uses an anchor from another
            # entry. Then parse the whole file, which also gives an error its true line number.
            with suppress(ValueError):
                (entry,) = self._parse(text, line)
                return entry
            entries = self._parse(self.source)
            if len(entries) != len(self.names):
                message = "a value holds a line that starts with '- func:'; indent it"
                raise fault(message, Position(self.path))
            self._all_entries = entries
        return self._all_entries[index]

    def _index_by_layout(self) -> bool:
        """Finds each entry's name and start. Returns False if the layout is not PyTorch's."""
        line, previous = 1, 0
        for match in islice(_UNINDENTED.finditer("\n" + self.source), limits.ENTRIES + 1):
            name, overload = match.groups("")
            if not name:
                return False
            start = match.start()
            line += self.source.count("\n", previous, start)
            previous = start
            self.names.append(OperatorName("aten", name, overload))
            self._starts.append((start, line))
        self._starts.append((len(self.source), 0))
        return bool(self.names and _PREAMBLE.fullmatch(self.source, 0, self._starts[0][0]))

    def _parse(self, text: str, first_line: int = 1) -> list[Entry]:
        document = parse_yaml(text, self.path, first_line)
        refuse_backend_list(document)
        if document.root.value is None:
            raise fault("this file has no entries", document.at(document.root))
        entries = [Entry(node, []) for node in document.sequence(document.root, "a schema file")]
        for repeat in document.repeated_keys:
            entries[repeat.item].repeated_keys.append(repeat)
        return entries


def check_entry_count(count: int, path: str) -> None:
    if count > limits.ENTRIES:
        raise fault(f"this file is past the limit of {limits.ENTRIES:,} entries", Position(path))


def text_under(entry: Node, key: str) -> str:
    """Returns the entry's value for `key`, or "" if that is missing or not a string."""
    node = entry.value.get(key) if isinstance(entry.value, dict) else None
    return node.value if node and isinstance(node.value, str) else ""
