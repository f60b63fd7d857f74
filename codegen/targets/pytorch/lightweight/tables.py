"""Packs schemas into the constant tables that UnboxingTables.h describes.

Rows refer to each other and to text by index: a pointer would cost a relocation at load time.
"""

from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

from codegen.cpp.aten import supported_type
from codegen.cpp.literals import comment, escaped, integer_literal, utf8
from codegen.model.schema import Argument, OperatorName
from codegen.model.types import Annotation, Atom, Default, Type
from codegen.targets.pytorch.lightweight.wrapper import UnboxingWrapper

_SHAPES = {
    "": "Plain",
    "?": "Optional",
    "[]": "List",
    "[]?": "OptionalList",
    "?[]": "ListOfOptional",
}


class _OperatorRow(NamedTuple):
    operator: OperatorName
    schema: str
    wrapper: str
    fields: str
    slots: str  # For each argument and result, its index in `Tables.arguments`.


class Tables:
    """The rows of one registration shard. Equal text and equal arguments are stored once."""

    def __init__(self, wrappers: Iterable[UnboxingWrapper]) -> None:
        # A row is its index (for text, its offset), its C++ initialiser, and perhaps a comment.
        self.text: list[tuple[int, str]] = []
        self.values: list[tuple[int, str]] = []
        self.aliases: list[tuple[int, str, str]] = []
        self.arguments: list[tuple[int, str, str]] = []
        self._text_size = 0
        self._value_count = 0
        self._value_numbers: dict[str, int] = {}
        # Cached, so that a repeated value gets the index of its existing row.
        self._offset = cache(self._add_text)
        self._slot = cache(self._add_argument)
        self._alias = cache(self._add_alias)
        self._offset("")
        self.operators = [self._operator(wrapper) for wrapper in wrappers]
        del self._offset, self._slot, self._alias  # The templates need only the rows.

    def _operator(self, wrapper: UnboxingWrapper) -> _OperatorRow:
        name, arguments, returns = wrapper.function.func
        bare, overload = self._offset(name.bare), self._offset(name.overload)
        slots = " ".join(map(self._slot, arguments + returns))
        fields = f"{bare}, {overload}, {len(arguments)}, {len(returns)}"
        return _OperatorRow(name, wrapper.schema, wrapper.name, fields, slots)

    def _add_text(self, text: str) -> int:
        offset = self._text_size
        literal, length = _literal(text)
        self.text.append((offset, literal))
        self._text_size += length + 1
        return offset

    def _add_argument(self, argument: Argument) -> str:
        name, type_, annotation, default, keyword_only = argument
        kind, size = _type_fields(type_, keyword_only)
        offset, alias = self._offset(name), self._alias(annotation) if annotation else 0
        value = self._default(default) if default else "Default::Required, 0, 0"
        fields, number = f"{offset}, {kind}, {value}, {size}, {alias}", len(self.arguments)
        self.arguments.append((number, fields, _comment(argument)))
        return f"{number},"

    def _add_alias(self, annotation: Annotation) -> int:
        before, after = annotation.before, annotation.after or annotation.before
        sets = [self._offset("|".join(names)) for names in (before, after)]
        number = len(self.aliases) + 1
        fields = f"{sets[0]}, {sets[1]}, {str(annotation.is_write).lower()}"
        self.aliases.append((number, fields, f"({annotation})"))
        return number

    def _default(self, default: Default) -> str:
        """Returns the default's kind, and the start and length of its elements in `values`."""
        value = default.value
        items = value if isinstance(value, tuple) else (value,)
        run = " ".join(f"{self._value(item)}," for item in items)
        if run not in self._value_numbers:
            self._value_numbers[run] = self._value_count
            if run:
                self.values.append((self._value_count, run))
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
def _type_fields(type_: Type, keyword_only: bool) -> tuple[str, int]:
    """Returns an argument's `Type`, `Shape` and `Passed` fields in C++, and its list size."""
    passed = "ByKeyword" if keyword_only else "ByPosition"
    kind = f"Type::{supported_type(type_.base).enumerator}, Shape::{_SHAPES[type_.shape]}"
    return f"{kind}, Passed::{passed}", type_.size or 0


@cache
def _comment(argument: Argument) -> str:
    return comment(str(argument))
