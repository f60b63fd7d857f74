"""Reads operators from an ExecuTorch kernel file, such as functions.yaml."""

from codegen import limits
from codegen.diagnostics import Note, Position, Report, fault, quoted
from codegen.model.function import NativeFunction, Operator
from codegen.model.kernels import KernelKey, LibraryKernel, key_text
from codegen.model.schema import OperatorName
from codegen.operators.aten_schemas import AtenSchemas
from codegen.operators.source import Definition, ListedSource
from codegen.readers.backend_lists import refuse_backend_list
from codegen.readers.document import Document, Node
from codegen.readers.entries import KERNEL_KEYS, EntryReader
from codegen.readers.entry_list import check_entry_count, text_under
from codegen.readers.kernel_entries import read_kernels
from codegen.readers.schema_parser import leading_name


class KernelFile(ListedSource):
    """A kernel file. Each entry gives a schema under `func`, or an ATen operator under `op`."""

    def __init__(self, document: Document, aten: AtenSchemas, report: Report) -> None:
        refuse_backend_list(document)
        self.path = document.path
        self._document = document
        self._aten = aten
        self._reader = EntryReader(document, None, also=("op", *KERNEL_KEYS))
        self._nodes = document.sequence(document.root, "a kernel file")
        check_entry_count(len(self._nodes), self.path)
        self._kernel_count = 0
        self._items: dict[OperatorName, list[int]] = {}
        self._names = self._items.keys()
        self._definitions: dict[OperatorName, Definition] = {}
        for index, node in enumerate(self._nodes):
            with report.collecting():
                self._items.setdefault(self._name_of(node), []).append(index)

    def definition(self, name: OperatorName) -> Definition:
        if name not in self._definitions:
            operator, report = None, Report()
            with report.collecting():
                operator = self._read(name, report)
            self._definitions[name] = Definition(operator, tuple(report))
        return self._definitions[name]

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
            raise self._document.mismatch(named, "the name", "an operator such as 'add.out'")
        return name._replace(overload="") if "op" in keys and name.overload == "default" else name

    def _read(self, name: OperatorName, report: Report) -> Operator | None:
        """Merges all entries of one name into one operator."""
        self._check_kernel_count()
        items = self._items[name]
        for repeat in self._document.repeated_keys:
            if repeat.item in items:
                report.extend([repeat.as_diagnostic("error")])
        first: NativeFunction | None = None
        kernels: dict[KernelKey | None, LibraryKernel] = {}
        for node in (self._nodes[index] for index in items):
            function = self._function(name, node, report)
            if function is None:
                return None
            if first and first.func != function.func:
                other = Note("the first is here", self.position_of(name))
                raise fault(f"{quoted(name)} has two schemas", self._document.at(node), other)
            first = first or function
            for kernel in read_kernels(self._document, node, function, report):
                _add(kernels, kernel, name, report)
                self._kernel_count += 1
                self._check_kernel_count()
        return first and Operator(first, self.position_of(name), kernels=tuple(kernels.values()))

    def _check_kernel_count(self) -> None:
        if self._kernel_count > limits.KERNELS_OF_A_FILE:
            message = f"this file is past the limit of {limits.KERNELS_OF_A_FILE:,} kernel keys"
            raise fault(message, Position(self.path))

    def _function(self, name: OperatorName, node: Node, report: Report) -> NativeFunction | None:
        keys = self._document.mapping(node, "an entry")
        if "func" in keys:
            function, messages = self._reader.read(node)
            report.extend(messages)
            return function
        fields, messages = self._reader.read_keys(keys)
        report.extend(messages)
        function = self._aten.borrow(name, self._document.at(keys["op"]), report)
        return function and function._replace(dispatch=fields.get("dispatch", ()))


def _add(
    kernels: dict[KernelKey | None, LibraryKernel],
    kernel: LibraryKernel,
    name: OperatorName,
    report: Report,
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
