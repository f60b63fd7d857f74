"""Packs schemas into the constant tables that UnboxingTables.h describes.

Rows refer to each other and to text by index: a pointer would cost a relocation at load time.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from codegen.cpp.literals import comment, escaped, integer_literal, utf8
from codegen.model.schema import Argument, FunctionSchema
from codegen.model.types import Annotation, Atom

_TYPES = {"int": "Int", "float": "Float", "bool": "Bool", "str": "String"}
_SHAPES = {
    "": "Plain",
    "?": "Optional",
    "[]": "List",
    "[]?": "OptionalList",
    "?[]": "ListOfOptional",
}


class Row(NamedTuple):
    number: int
    fields: str
    comment: str = ""


class OperatorRow(NamedTuple):
    schema: str
    wrapper: str
    fields: str
    slots: str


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
        self._alias_numbers: dict[Annotation | None, int] = {None: 0}
        self._value_numbers: dict[str, int] = {}
        self._argument_numbers: dict[Argument, str] = {}
        self._value_count = 0
        self._offset("")
        self.operators = [self._operator(*operator) for operator in operators]

    def _operator(self, schema: FunctionSchema, printed: str, wrapper: str) -> OperatorRow:
        name, overload = self._offset(schema.name.bare), self._offset(schema.name.overload)
        known = self._argument_numbers
        slots = [known.get(a) or self._argument(a) for a in schema.arguments + schema.returns]
        fields = f"{name}, {overload}, {len(schema.arguments)}, {len(schema.returns)}"
        return OperatorRow(printed, wrapper, fields, " ".join(slots))

    def _offset(self, text: str) -> int:
        if text not in self._offsets:
            data = utf8(text)
            self._offsets[text] = self._text_size
            self.text.append(Row(self._text_size, escaped(data)))
            self._text_size += len(data) + 1
        return self._offsets[text]

    def _argument(self, argument: Argument) -> str:
        type_ = argument.type
        fields = [
            str(self._offset(argument.name)),
            f"Type::{_TYPES.get(type_.base, type_.base)}",
            f"Shape::{_SHAPES[type_.shape]}",
            "Passed::ByKeyword" if argument.keyword_only else "Passed::ByPosition",
            *self._default(argument),
            str(type_.size or 0),
            str(self._alias(argument.annotation)),
        ]
        number = len(self.arguments)
        self.arguments.append(Row(number, ", ".join(fields), comment(str(argument))))
        self._argument_numbers[argument] = f"{number},"
        return f"{number},"

    def _alias(self, annotation: Annotation | None) -> int:
        if annotation not in self._alias_numbers and annotation:
            before, after = annotation.before, annotation.after or annotation.before
            sets = [self._offset("|".join(names)) for names in (before, after)]
            number = self._alias_numbers[annotation] = len(self.aliases) + 1
            fields = f"{sets[0]}, {sets[1]}, {str(annotation.is_write).lower()}"
            self.aliases.append(Row(number, fields, f"({annotation})"))
        return self._alias_numbers[annotation]

    def _default(self, argument: Argument) -> tuple[str, str, str]:
        """The default's kind, and the start and length of its run in the table of values."""
        if argument.default is None:
            return "Default::Required", "0", "0"
        value = argument.default.value
        items = value if isinstance(value, tuple) else (value,)
        run = " ".join(f"{self._value(item)}," for item in items)
        if run not in self._value_numbers:
            self._value_numbers[run] = self._value_count
            if run:
                self.values.append(Row(self._value_count, run))
            self._value_count += len(items)
        kind = "Default::List" if isinstance(value, tuple) else "Default::One"
        return kind, str(self._value_numbers[run]), str(len(items))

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
