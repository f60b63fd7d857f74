"""Packs schemas into the constant tables that UnboxingTables.h describes.

Rows refer to each other and to text by index: a pointer would cost a relocation at load time.
"""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache

from codegen.cpp.literals import comment, escaped, integer_literal, utf8
from codegen.model.schema import Argument, FunctionSchema
from codegen.model.types import Annotation, Atom, Default

_TYPES = {"int": "Int", "float": "Float", "bool": "Bool", "str": "String"}
_SHAPES = {
    "": "Plain",
    "?": "Optional",
    "[]": "List",
    "[]?": "OptionalList",
    "?[]": "ListOfOptional",
}


Row = tuple[int, str, str]  # Its number, its fields and a comment.
OperatorRow = tuple[str, str, str, str]  # Schema, wrapper, the other fields, and slots.


class Tables:
    """The rows of one registration shard. Equal text and equal arguments are stored once."""

    def __init__(self, operators: Iterable[tuple[FunctionSchema, str, str]]) -> None:
        """Takes each operator's schema, that schema as a comment, and its wrapper's name."""
        self.text: list[Row] = []
        self.values: list[Row] = []
        self.aliases: list[Row] = []
        self.arguments: list[Row] = []
        self._text_size = 0
        self._offsets: dict[str, int] = {}
        self._alias_numbers: dict[Annotation, int] = {}
        self._value_numbers: dict[str, int] = {}
        self._argument_numbers: dict[Argument, str] = {}
        self._value_count = 0
        self._offset("")
        self.operators = [self._operator(*operator) for operator in operators]

    def rows(self) -> dict[str, object]:
        names = ("operators", "arguments", "aliases", "values", "text")
        return {name: getattr(self, name) for name in names}

    def _operator(self, schema: FunctionSchema, printed: str, wrapper: str) -> OperatorRow:
        name, overload = self._offset(schema.name.bare), self._offset(schema.name.overload)
        _, arguments, returns = schema
        known = self._argument_numbers
        slots = " ".join([known.get(a) or self._argument(a) for a in arguments + returns])
        return printed, wrapper, f"{name}, {overload}, {len(arguments)}, {len(returns)}", slots

    def _offset(self, text: str) -> int:
        offset = self._offsets.get(text)
        if offset is None:
            literal, length = _literal(text)
            offset = self._offsets[text] = self._text_size
            self.text.append((offset, literal, ""))
            self._text_size += length + 1
        return offset

    def _argument(self, argument: Argument) -> str:
        kind, size, printed = _same_in_every_shard(argument)
        name, _, annotation, default, _ = argument
        offset, alias = self._offset(name), self._alias(annotation) if annotation else 0
        value = self._default(default) if default else "Default::Required, 0, 0"
        fields = f"{offset}, {kind}, {value}, {size}, {alias}"
        number = len(self.arguments)
        self.arguments.append((number, fields, printed))
        slot = self._argument_numbers[argument] = f"{number},"
        return slot

    def _alias(self, annotation: Annotation) -> int:
        if annotation not in self._alias_numbers:
            before, after = annotation.before, annotation.after or annotation.before
            sets = [self._offset("|".join(names)) for names in (before, after)]
            number = self._alias_numbers[annotation] = len(self.aliases) + 1
            fields = f"{sets[0]}, {sets[1]}, {str(annotation.is_write).lower()}"
            self.aliases.append((number, fields, f"({annotation})"))
        return self._alias_numbers[annotation]

    def _default(self, default: Default) -> str:
        """The default's kind, and the start and length of its run in the table of values."""
        value = default.value
        items = value if isinstance(value, tuple) else (value,)
        run = " ".join(f"{self._value(item)}," for item in items)
        if run not in self._value_numbers:
            self._value_numbers[run] = self._value_count
            if run:
                self.values.append((self._value_count, run, ""))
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
        if isinstance(value, float):
            return f"real({value!r})"
        return f"string({self._offset(value)}, {len(utf8(value))})"


@cache
def _literal(text: str) -> tuple[str, int]:
    data = utf8(text)
    return escaped(data), len(data)


@cache
def _same_in_every_shard(argument: Argument) -> tuple[str, int, str]:
    type_ = argument.type
    passed = "ByKeyword" if argument.keyword_only else "ByPosition"
    kind = f"Type::{_TYPES.get(type_.base, type_.base)}, Shape::{_SHAPES[type_.shape]}"
    return f"{kind}, Passed::{passed}", type_.size or 0, comment(str(argument))
