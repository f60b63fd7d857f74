"""Packs schemas into the constant tables that UnboxingTables.h describes.

Rows refer to each other and to text by index: a pointer would cost a relocation at load time.
"""

from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

from codegen.cpp.aten import supported_type
from codegen.cpp.literals import comment, escaped, integer_literal, utf8
from codegen.model.schema import Argument, OperatorName
from codegen.model.types import Annotation, Atom, Default
from codegen.targets.pytorch.lightweight.wrapper import UnboxingWrapper

_SHAPES = {
    "": "Plain",
    "?": "Optional",
    "[]": "List",
    "[]?": "OptionalList",
    "?[]": "ListOfOptional",
}


class _Row(NamedTuple):
    number: int
    fields: str
    comment: str = ""


class _OperatorRow(NamedTuple):
    operator: OperatorName
    schema: str
    wrapper: str
    fields: str
    slots: str  # The row numbers of its arguments and results.


class Tables:
    """The rows of one registration shard. Equal text and equal arguments are stored once."""

    def __init__(self, wrappers: Iterable[UnboxingWrapper]) -> None:
        self.text: list[_Row] = []
        self.values: list[_Row] = []
        self.aliases: list[_Row] = []
        self.arguments: list[_Row] = []
        self._text_size = 0
        self._offsets: dict[str, int] = {}
        self._alias_numbers: dict[Annotation, int] = {}
        self._value_numbers: dict[str, int] = {}
        self._argument_numbers: dict[Argument, str] = {}
        self._value_count = 0
        self._offset("")
        self.operators = [self._operator(wrapper) for wrapper in wrappers]

    def _operator(self, wrapper: UnboxingWrapper) -> _OperatorRow:
        name, arguments, returns = wrapper.function.func
        bare, overload = self._offset(name.bare), self._offset(name.overload)
        known = self._argument_numbers
        slots = " ".join([known.get(a) or self._argument(a) for a in arguments + returns])
        fields = f"{bare}, {overload}, {len(arguments)}, {len(returns)}"
        return _OperatorRow(name, wrapper.schema, wrapper.name, fields, slots)

    def _offset(self, text: str) -> int:
        offset = self._offsets.get(text)
        if offset is None:
            literal, length = _literal(text)
            offset = self._offsets[text] = self._text_size
            self.text.append(_Row(offset, literal))
            self._text_size += length + 1
        return offset

    def _argument(self, argument: Argument) -> str:
        kind, size, printed = _shared_fields(argument)
        annotation, default = argument.annotation, argument.default
        offset, alias = self._offset(argument.name), self._alias(annotation) if annotation else 0
        value = self._default(default) if default else "Default::Required, 0, 0"
        fields = f"{offset}, {kind}, {value}, {size}, {alias}"
        number = len(self.arguments)
        self.arguments.append(_Row(number, fields, printed))
        slot = self._argument_numbers[argument] = f"{number},"
        return slot

    def _alias(self, annotation: Annotation) -> int:
        if annotation not in self._alias_numbers:
            before, after = annotation.before, annotation.after or annotation.before
            sets = [self._offset("|".join(names)) for names in (before, after)]
            number = self._alias_numbers[annotation] = len(self.aliases) + 1
            fields = f"{sets[0]}, {sets[1]}, {str(annotation.is_write).lower()}"
            self.aliases.append(_Row(number, fields, f"({annotation})"))
        return self._alias_numbers[annotation]

    def _default(self, default: Default) -> str:
        """Returns the default's kind, and the start and length of its elements in `values`."""
        value = default.value
        items = value if isinstance(value, tuple) else (value,)
        run = " ".join(f"{self._value(item)}," for item in items)
        if run not in self._value_numbers:
            self._value_numbers[run] = self._value_count
            if run:
                self.values.append(_Row(self._value_count, run))
            self._value_count += len(items)
        kind = "Default::List" if isinstance(value, tuple) else "Default::One"
        return f"{kind}, {self._value_numbers[run]}, {len(items)}"

    def _value(self, value: Atom) -> str:
        if value is None:
            return "none()"
        if isinstance(value, bool):
            return f"boolean({str(value).lower()})"
        if isinstance(value, int):
            return f"integer({integer_literal(value)})"
        assert not isinstance(value, complex)  # The target refuses complex defaults.
        if isinstance(value, float):
            return f"real({value!r})"
        return f"string({self._offset(value)}, {len(utf8(value))})"


@cache
def _literal(text: str) -> tuple[str, int]:
    if text.isascii() and text.replace("::", "_").isidentifier():  # The common case.
        return text, len(text)
    data = utf8(text)
    return escaped(data), len(data)


@cache
def _shared_fields(argument: Argument) -> tuple[str, int, str]:
    """Returns an argument's enumerators, list size and comment, which are equal in all shards."""
    type_ = argument.type
    passed = "ByKeyword" if argument.keyword_only else "ByPosition"
    kind = f"Type::{supported_type(type_.base).enumerator}, Shape::{_SHAPES[type_.shape]}"
    return f"{kind}, Passed::{passed}", type_.size or 0, comment(str(argument))
