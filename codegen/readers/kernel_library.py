"""Reads ExecuTorch's kernel YAML. An entry is parsed only when it is asked for."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from codegen.diagnostics import Note, Position, Report, fault, quoted
from codegen.model.function import CPU_BACKENDS, Dispatch, NativeFunction
from codegen.model.kernels import Kernel, KernelEntry, Key, key_text
from codegen.model.schema import OperatorName
from codegen.readers.document import Document, Node
from codegen.readers.entries import KERNEL_KEYS, EntryReader, read_kernel_name
from codegen.readers.entry_list import text_under
from codegen.readers.kernel_keys import KeyReader
from codegen.readers.schema_parser import leading_name

_KEYS_OF_A_KERNEL = ("arg_meta", "kernel_name")

# Finds the function that `op:` names at a position, or reports why not.
SchemaLookup = Callable[[OperatorName, Position], NativeFunction | None]


class KernelLibrary:
    def __init__(self, document: Document, report: Report) -> None:
        self.path = document.path
        self._document = document
        self._reader = EntryReader(document, None, also=("op", *KERNEL_KEYS))
        self._nodes = document.sequence(document.root, "a kernel file")
        self._items: dict[OperatorName, list[int]] = {}
        for index, node in enumerate(self._nodes):
            with report.collecting():
                self._items.setdefault(self._name_of(node), []).append(index)

    @property
    def names(self) -> list[OperatorName]:
        return list(self._items)

    def position_of(self, name: OperatorName) -> Position:
        return self._document.at(self._nodes[self._items[name][0]])

    def _name_of(self, node: Node) -> OperatorName:
        keys = self._document.mapping(node, "an entry")
        if ("op" in keys) == ("func" in keys):
            raise fault("an entry needs either 'op' or 'func'", self._document.at(node))
        text = text_under(node, "op" if "op" in keys else "func").strip()
        name = leading_name(text)
        if name is None or ("op" in keys and text not in (name.qualified, name.unqualified)):
            named = keys.get("op") or keys["func"]
            raise self._document.mismatch(named, "the entry", "for an operator such as 'add.out'")
        return name._replace(overload="") if "op" in keys and name.overload == "default" else name

    def entry(self, name: OperatorName, lookup: SchemaLookup, report: Report) -> KernelEntry | None:
        """All that the file says of `name`. None if it has been reported as unusable."""
        items = self._items[name]
        for repeat in self._document.repeated_keys:
            if repeat.item in items:
                report.extend([repeat.as_diagnostic("error")])
        first: NativeFunction | None = None
        kernels: dict[Key | None, Kernel] = {}
        with report.collecting():
            for node in (self._nodes[index] for index in items):
                function = self._function(name, node, lookup, report)
                if function is None:
                    return None
                if first and first.func != function.func:
                    other = Note("the first is here", self.position_of(name))
                    raise fault(f"{quoted(name)} has two schemas", self._document.at(node), other)
                first = first or function
                for kernel in _kernels(self._document, node, function, report):
                    _add(kernels, kernel, name, report)
            return first and KernelEntry(first, tuple(kernels.values()), self.position_of(name))
        return None

    def _function(
        self, name: OperatorName, node: Node, lookup: SchemaLookup, report: Report
    ) -> NativeFunction | None:
        keys = self._document.mapping(node, "an entry")
        if "func" in keys:
            function, messages = self._reader.read(node)
            report.extend(messages)
            return function
        fields, messages = self._reader.read_keys(keys)
        report.extend(messages)
        function = lookup(name, self._document.at(keys["op"]))
        return function and function._replace(dispatch=fields.get("dispatch", ()))


def _kernels(
    document: Document, node: Node, function: NativeFunction, report: Report
) -> Iterator[Kernel]:
    keys = document.mapping(node, "an entry")
    if "kernels" not in keys:
        rows = {row.backend: row for row in function.dispatch}
        for row in [rows[backend] for backend in CPU_BACKENDS if backend in rows][:1]:
            yield Kernel(row.kernel, None, row.position)
        return
    key_reader = KeyReader(document, keys, function.func)
    for item in document.sequence(keys["kernels"], "'kernels'"):
        fields = document.mapping(item, "a kernel")
        for key in fields.keys() - _KEYS_OF_A_KERNEL:
            raise document.unknown_key(key, fields[key], _KEYS_OF_A_KERNEL, "a kernel")
        if "kernel_name" not in fields:
            raise fault("this kernel has no 'kernel_name'", document.at(item))
        name = read_kernel_name(document, fields["kernel_name"])
        meta = fields.get("arg_meta")
        for kernel_key in key_reader.keys(meta, report) if meta and meta.value else [None]:
            yield Kernel(name, kernel_key, document.at(fields["kernel_name"]))


def with_fallback_as_cpu(
    document: Document, node: Node, function: NativeFunction
) -> NativeFunction:
    """How PyTorch's targets read `kernels:`. Without a fallback, only the schema is left."""
    if "kernels" not in document.mapping(node, "an entry") or function.dispatch:
        return function
    kernels = [kernel for kernel in _kernels(document, node, function, Report()) if not kernel.key]
    rows = tuple(Dispatch("CPU", kernel.name, kernel.position) for kernel in kernels[:1])
    return function._replace(dispatch=rows, manual_kernel_registration=not rows)


def _add(
    kernels: dict[Key | None, Kernel], kernel: Kernel, name: OperatorName, report: Report
) -> None:
    first = kernels.setdefault(kernel.key, kernel)
    if first is kernel:
        return
    earlier = Note(f"{quoted(first.name)} is given here", first.position)
    if first.name == kernel.name:
        report.warning(f"this kernel of {quoted(name)} is listed twice", kernel.position, earlier)
    else:
        which = f"kernels for the key {key_text(kernel.key)}" if kernel.key else "fallback kernels"
        raise fault(f"{quoted(name)} has two {which}", kernel.position, earlier)
