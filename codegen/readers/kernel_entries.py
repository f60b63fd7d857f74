"""Reads the kernels of an entry in an ExecuTorch kernel file, and computes their kernel keys."""

from collections.abc import Iterator
from itertools import product
from math import prod

from codegen import limits
from codegen.diagnostics import Report, did_you_mean, fault, quoted
from codegen.model.dtypes import ScalarType
from codegen.model.function import CPU_DISPATCH_KEYS, Dispatch, NativeFunction
from codegen.model.kernels import KernelKey, LibraryKernel, TensorMeta
from codegen.model.schema import FunctionSchema
from codegen.readers.document import Document, Node
from codegen.readers.entries import read_kernel_name

_KEYS_OF_A_KERNEL = ("arg_meta", "kernel_name")


def read_kernels(
    document: Document, node: Node, function: NativeFunction, report: Report
) -> Iterator[LibraryKernel]:
    """Yields each item of `kernels:` once per kernel key, or else the CPU kernel of `dispatch:`."""
    keys = document.mapping(node, "an entry")
    if "kernels" not in keys:
        rows = {row.dispatch_key: row for row in function.dispatch}
        if row := next((rows[key] for key in CPU_DISPATCH_KEYS if key in rows), None):
            yield LibraryKernel(row.kernel, None, row.position)
        return
    key_reader = _KeyReader(document, keys, function.func)
    for item in document.sequence(keys["kernels"], "'kernels'"):
        fields = document.mapping(item, "a kernel")
        for key in fields.keys() - _KEYS_OF_A_KERNEL:
            raise document.unknown_key(key, fields[key], _KEYS_OF_A_KERNEL, "a kernel")
        if "kernel_name" not in fields:
            raise fault("this kernel has no 'kernel_name'", document.at(item))
        name = read_kernel_name(document, fields["kernel_name"])
        meta = fields.get("arg_meta")
        kernel_keys = key_reader.keys(meta, report) if meta and meta.value else [None]
        for kernel_key in kernel_keys:
            yield LibraryKernel(name, kernel_key, document.at(fields["kernel_name"]))


def with_fallback_as_cpu(
    document: Document, node: Node, function: NativeFunction
) -> NativeFunction:
    """Adapts an entry to PyTorch: the kernel without `arg_meta` becomes its CPU kernel.

    An entry with a non-empty `dispatch:`, or with no `kernels:` or `dispatch:` key, is unchanged.
    Otherwise, if there is no kernel without `arg_meta`, the entry registers only its schema.
    """
    keys = document.mapping(node, "an entry")
    if function.dispatch or not {"kernels", "dispatch"} & keys.keys():
        return function
    kernels = read_kernels(document, node, function, Report())
    rows = tuple(Dispatch("CPU", each.name, each.position) for each in kernels if not each.key)[:1]
    return function._replace(dispatch=rows, manual_kernel_registration=not rows)


class _KeyReader:
    """Reads the `arg_meta` of each kernel of one entry, using its type and dim order aliases."""

    def __init__(self, document: Document, entry: dict[str, Node], schema: FunctionSchema):
        self._document = document
        self._schema = schema
        self._dtypes = {n: self._read_dtypes(v) for n, v in self._aliases(entry, "type_alias")}
        self._orders = {n: self._read_order(v) for n, v in self._aliases(entry, "dim_order_alias")}

    def _aliases(self, entry: dict[str, Node], key: str) -> list[tuple[str, Node]]:
        return list(self._document.mapping(entry[key], f"'{key}'").items()) if key in entry else []

    def _read_dtypes(self, node: Node) -> list[int]:
        names = self._document.strings(node, "a type alias")
        for name in names:
            if name not in ScalarType.__members__:
                hint = did_you_mean(name, ScalarType.__members__)
                raise fault(f"unknown dtype {quoted(name)}", self._document.at(node), hint)
        if not names:
            raise fault("a type alias needs at least one dtype", self._document.at(node))
        return [ScalarType[name] for name in dict.fromkeys(names)]

    def _read_order(self, node: Node) -> tuple[int, ...]:
        items = self._document.sequence(node, "a dim order")
        if len(items) == 1 and isinstance(items[0].value, list):  # ExecuTorch's docs use [[0, 1]].
            items = items[0].value
        words = [self._document.string(item, "a dimension") for item in items]
        if sorted(words) != sorted(map(str, range(len(words)))):
            message = "a dim order must be a permutation of 0 to N-1, as in [0, 2, 3, 1]"
            raise fault(message, self._document.at(node))
        return tuple(map(int, words))

    def keys(self, arg_meta: Node, report: Report) -> list[KernelKey]:
        """Returns a kernel key for each combination of dtypes that the type aliases allow."""
        given = self._document.mapping(arg_meta, "'arg_meta'")
        slots = [self._alias_pair(given[name]) for name in self._slots(arg_meta, report)]
        used = list(dict.fromkeys(alias for alias, _ in slots))
        choices = [self._dtypes[alias] for alias in used]
        if prod(map(len, choices)) > limits.KEYS_OF_A_KERNEL:
            message = f"a kernel is limited to {limits.KEYS_OF_A_KERNEL:,} dtype combinations"
            raise fault(message, self._document.at(arg_meta))
        return [
            tuple(TensorMeta(dtypes[used.index(alias)], order) for alias, order in slots)
            for dtypes in product(*choices)
        ]

    def _alias_pair(self, node: Node) -> tuple[str, tuple[int, ...]]:
        names = self._document.strings(node, "an item of 'arg_meta'")
        if len(names) != 2:
            raise self._document.mismatch(node, "an item of 'arg_meta'", "a pair such as [T0, D0]")
        defined = {"type_alias": list(self._dtypes), "dim_order_alias": list(self._orders)}
        for name, (key, known) in zip(names, defined.items(), strict=True):
            if name not in known:
                message = f"{quoted(name)} is not defined under '{key}'"
                raise fault(message, self._document.at(node), did_you_mean(name, known))
        return names[0], self._orders[names[1]]

    def _slots(self, arg_meta: Node, report: Report) -> list[str]:
        """Returns the `arg_meta` name of each tensor in the key: the arguments, then the result."""
        given = self._document.mapping(arg_meta, "'arg_meta'")
        position = self._document.at(arg_meta)
        arguments = {argument.name: argument for argument in self._schema.arguments}
        tensors = [name for name, argument in arguments.items() if argument.type.is_single_tensor]
        result = self._returned_argument()
        if unknown := [name for name in given if name not in arguments]:
            # ExecuTorch reads `arg_meta` by position, so accept wrong names if the order fits.
            is_misplaced = any(
                a != b and a in arguments for a, b in zip(given, tensors, strict=False)
            )
            if is_misplaced or len(given) - len(tensors) not in (0, int(result is not None)):
                node = given[unknown[0]]
                raise self._document.unknown_key(unknown[0], node, tensors, "'arg_meta'")
            message = f"{quoted(unknown[0])} is not an argument, so 'arg_meta' is read by position"
            report.warning(message, position)
            slots = list(given)
            if result and len(slots) == len(tensors):
                slots.append(slots[tensors.index(result)])
        else:
            for name in given.keys() - tensors:
                message = f"{quoted(name)} is ignored: only single tensors are part of a kernel key"
                report.warning(message, self._document.at_key(given[name]))
            for name in tensors:
                if name not in given and not arguments[name].type.is_optional:
                    raise fault(f"'arg_meta' lacks the tensor {quoted(name)}", position)
            slots = [name for name in [*tensors, result] if name in given]
        if result == "" and len(slots) <= len(tensors):
            hint = "add an out argument, or end 'arg_meta' with an item for the result"
            raise fault("'arg_meta' lacks the result, which the kernel key needs", position, hint)
        if not slots:
            raise fault("'arg_meta' names no tensor argument; write 'arg_meta: null'", position)
        return slots

    def _returned_argument(self) -> str | None:
        """Returns the name of the argument that the operator returns.

        Returns "" if the result is a new tensor, and None if it is not a single tensor.
        """
        outs, returns = self._schema.outs, self._schema.returns
        if outs:
            return outs[0].name if len(outs) == 1 and outs[0].type.is_single_tensor else None
        if len(returns) != 1 or not returns[0].type.is_single_tensor:
            return None
        alias = returns[0].annotation
        same = [a.name for a in self._schema.arguments if alias and a.annotation == alias]
        return same[0] if same else ""
