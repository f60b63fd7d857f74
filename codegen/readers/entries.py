"""Turns one entry of a schema file into a NativeFunction."""

import re
from collections.abc import Callable, Collection, Iterable
from functools import cache
from typing import Any

from codegen.diagnostics import Diagnostic, InputError, Note, closest, did_you_mean, fault, quoted
from codegen.model.dispatch_keys import KEY_ALIASES
from codegen.model.function import Dispatch, NativeFunction
from codegen.model.schema import FunctionSchema
from codegen.readers.document import Document, Node
from codegen.readers.schema_parser import parse_schema

KERNEL_KEYS = ("kernels", "type_alias", "dim_order_alias")  # Only in ExecuTorch's kernel files.
_VARIANTS = ("function", "method")
_KERNEL_NAME = re.compile(r"(::)?[A-Za-z_]\w*(::[A-Za-z_]\w*)*", re.ASCII)
_FILE_AND_KERNEL = r"(?a)(.+\.\w+)((?:::[A-Za-z_]\w*)+)"  # Such as `cpu/f.cpp::a::f`.


def read_kernel_name(document: Document, node: Node) -> str:
    name = document.string(node, "a kernel's name").strip()
    if not _KERNEL_NAME.fullmatch(name):
        raise fault(f"the kernel's name {quoted(name)} is not a C++ name", document.at(node))
    return name


@cache
def _split_words(text: str) -> tuple[str, ...]:
    return tuple(text.replace(",", " ").split())


@cache
def _implied_tags(kind: str, namespace: str, known: frozenset[str] | None) -> frozenset[str]:
    """Returns the tags that torchgen adds to an entry, but only those that tags.yaml defines."""
    implied = {kind} & {"out", "inplace"}
    if namespace == "aten":
        implied.add("pt2_compliant_tag")
    return frozenset(known or ()) & implied


class EntryReader:
    """Reads the entries of one file.

    `known_tags` comes from tags.yaml; None allows any tag. `also` has extra keys that an entry may
    have; this class skips them, because the caller reads them.
    """

    def __init__(
        self, document: Document, known_tags: frozenset[str] | None, also: Collection[str] = ()
    ) -> None:
        self.document = document
        self._known_tags = known_tags
        self._also = also
        self._cache: dict[object, object] = {}
        text, flag, strings = document.string, document.boolean, document.strings
        self._readers: dict[str, Callable[[Node, str], object]] = {
            "func": self._schema,
            "variants": self._variants,
            "tags": self._tags,
            "dispatch": self._dispatch,
            "autogen": self._words,
            "structured": flag,
            "structured_delegate": text,
            "structured_inherits": text,
            "precomputed": strings,
            "ufunc_inner_loop": self._inner_loops,
            "manual_cpp_binding": flag,
            "manual_kernel_registration": flag,
            "use_const_ref_for_mutable_tensors": flag,
            "cpp_no_default_args": self._words,
            "python_module": text,
            "category_override": text,
            "device_check": text,
            "device_guard": flag,
        }

    def read(self, entry: Node) -> tuple[NativeFunction | None, list[Diagnostic]]:
        """Returns the function, or None if the entry has an error, and the entry's messages."""
        keys = entry.value
        if not isinstance(keys, dict):
            wanted = "a mapping such as 'func: name(...) -> ...'"
            return None, list(self.document.mismatch(entry, "an entry", wanted).diagnostics)
        fields, messages = self.read_keys(keys)
        if "func" not in keys:
            position = self.document.at(entry)
            messages.append(Diagnostic("error", "this entry has no 'func'", position))
        if messages and any(message.severity == "error" for message in messages):
            return None, messages
        schema = fields["func"]
        implied = _implied_tags(schema.kind, schema.name.namespace, self._known_tags)
        fields["tags"] = fields["tags"] | implied if "tags" in fields else implied
        return NativeFunction(position=self.document.at(keys["func"]), **fields), messages

    def read_keys(self, keys: dict[str, Node]) -> tuple[dict[str, Any], list[Diagnostic]]:
        """Returns the NativeFunction fields that these keys give, and any messages."""
        fields: dict[str, Any] = {}
        messages: list[Diagnostic] = []
        for key, node in keys.items():
            # Many entries repeat a line like `variants: method`, so cache the value parsed from it.
            cache_key = (key, node.value) if key != "func" and type(node.value) is str else None
            if cache_key in self._cache:
                fields[key] = self._cache[cache_key]
            elif key in self._readers:
                try:
                    fields[key] = self._readers[key](node, f"'{key}'")
                    if cache_key:
                        self._cache[cache_key] = fields[key]
                except InputError as error:
                    messages += error.diagnostics
            elif key not in self._also:
                messages += self._unknown_key(key, node)
        return fields, messages

    def _unknown_key(self, key: str, node: Node) -> Iterable[Diagnostic]:
        # A likely typo is an error. Any other key may be from a later PyTorch, so it is a warning.
        known = [*self._readers, *self._also]
        if closest(key, known):
            return self.document.unknown_key(key, node, known, "an entry").diagnostics
        message = f"unknown key {quoted(key)} is ignored"
        return [Diagnostic("warning", message, self.document.at_key(node))]

    def _schema(self, node: Node, what: str) -> FunctionSchema:
        text = self.document.string(node, what)
        return parse_schema(text, lambda offset: self.document.within(node, offset))

    def _words(self, node: Node, what: str) -> tuple[str, ...]:
        return _split_words(",".join(self.document.strings(node, what)))

    def _choices(self, node: Node, what: str, noun: str, known: Collection[str]) -> tuple[str, ...]:
        words = self._words(node, what)
        errors: list[Diagnostic] = []
        for word in words:
            if word not in known:
                items = node.value if isinstance(node.value, list) else [node]
                item = next(item for item in items if word in _split_words(str(item.value)))
                position = self.document.within(item, str(item.value).find(word))
                hint = did_you_mean(word, known) or f"known {noun}s: {', '.join(sorted(known))}"
                errors += fault(f"unknown {noun} {quoted(word)}", position, hint).diagnostics
        if errors:
            raise InputError(errors)
        return words

    def _variants(self, node: Node, what: str) -> tuple[str, ...]:
        return tuple(sorted(set(self._choices(node, what, "variant", _VARIANTS))))

    def _tags(self, node: Node, what: str) -> frozenset[str]:
        if self._known_tags is None:
            return frozenset(self._words(node, what))
        return frozenset(self._choices(node, what, "tag", self._known_tags))

    def _dispatch(self, node: Node, what: str) -> tuple[Dispatch, ...]:
        rows: dict[str, Dispatch] = {}
        for keys, kernel in self.document.mapping(node, what).items():
            file, name = "", kernel.value
            if not (isinstance(name, str) and name.isidentifier() and name.isascii()):
                file, name = self._file_and_kernel(kernel)
            position = self.document.at_key(kernel)
            for key in _split_words(keys):
                if not (key.isidentifier() and key.isascii()):
                    raise fault(f"{quoted(key)} is not the name of a dispatch key", position)
                key = KEY_ALIASES.get(key, key)
                if key in rows and (rows[key].file, rows[key].kernel) != (file, name):
                    first = Note("the first is here", rows[key].position)
                    raise fault(f"the dispatch key {quoted(key)} has two kernels", position, first)
                rows[key] = Dispatch(key, name, position, file)
        return tuple(rows.values())

    def _file_and_kernel(self, node: Node) -> tuple[str, str]:
        text = self.document.string(node, "a kernel's name").strip()
        match = re.fullmatch(_FILE_AND_KERNEL, text) if "." in text else None
        return (match[1], match[2]) if match else ("", read_kernel_name(self.document, node))

    def _inner_loops(self, node: Node, what: str) -> tuple[tuple[str, str], ...]:
        loops = self.document.mapping(node, what).items()
        return tuple((key, self.document.string(loop, "an inner loop")) for key, loop in loops)
