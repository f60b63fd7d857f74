"""Operator names and function schemas."""

from __future__ import annotations

import re
from functools import cache
from typing import Literal, NamedTuple

from codegen.model.types import Annotation, Default, Type, annotated

Kind = Literal["functional", "inplace", "out", "mutable"]
_AUGMENTED_DUNDER = re.compile(r"__i(add|sub|mul|div|mod|pow|lshift|rshift|and|xor|or)__")


class OperatorName(NamedTuple):
    namespace: str
    name: str
    overload: str = ""

    @staticmethod
    def split(text: str) -> OperatorName:
        """From `[namespace::]name[.overload]`, unchecked."""
        namespace, _, rest = text.rpartition("::")
        name, _, overload = rest.partition(".")
        return OperatorName(namespace or "aten", name, overload)

    def __str__(self) -> str:
        """As a schema file spells it, which leaves `aten::` out."""
        return self.unqualified if self.namespace == "aten" else self.qualified

    @property
    def unqualified(self) -> str:
        return f"{self.name}.{self.overload}" if self.overload else self.name

    @property
    def qualified(self) -> str:
        return f"{self.namespace}::{self.unqualified}"

    @property
    def bare(self) -> str:
        """Qualified, without the overload."""
        return f"{self.namespace}::{self.name}"

    @property
    def is_inplace(self) -> bool:
        if self.name.endswith("__"):
            return _AUGMENTED_DUNDER.fullmatch(self.name) is not None
        return self.name.endswith("_")

    @property
    def plain(self) -> str:
        """The name that the in-place, out and functional variants share."""
        if self.is_inplace:
            return "__" + self.name[3:] if self.name.endswith("__") else self.name[:-1]
        return self.name.removesuffix("_functional")

    @property
    def root(self) -> str:
        """The stem of the operator's header, which also picks its shard."""
        plain = self.plain
        return plain[2:-2] if plain.startswith("__") and plain.endswith("__") else plain


class Argument(NamedTuple):
    """An argument or a return. Only a return may have an empty name."""

    name: str
    type: Type
    annotation: Annotation | None = None
    default: Default | None = None
    keyword_only: bool = False

    def __str__(self) -> str:
        return _printed(self)

    @property
    def is_write(self) -> bool:
        return self.annotation is not None and self.annotation.is_write

    @property
    def is_out(self) -> bool:
        return self.keyword_only and self.is_write


@cache  # PyTorch's 17,000 arguments and returns are some 1,500 distinct values.
def _printed(argument: Argument) -> str:
    text = annotated(argument.type, argument.annotation)
    if argument.name:
        text += " " + argument.name
    return f"{text}={argument.default.text}" if argument.default else text


class FunctionSchema(NamedTuple):
    name: OperatorName
    arguments: tuple[Argument, ...]
    returns: tuple[Argument, ...]

    @staticmethod
    def parse(text: str) -> FunctionSchema:
        """Reads one schema. Raises ValueError, with the column, for a bad one."""
        from codegen.readers.schema_parser import parse_schema

        return parse_schema(text)

    def __str__(self) -> str:
        return f"{self.name}{self.signature}"

    @property
    def qualified(self) -> str:
        """The schema with its namespace, even if that is `aten`."""
        return self.name.qualified + self.signature

    @property
    def signature(self) -> str:
        """Everything after the name."""
        items = list(map(_printed, self.arguments))
        for index, argument in enumerate(self.arguments):
            if argument.keyword_only:
                items.insert(index, "*")
                break
        returns = ", ".join(map(_printed, self.returns))
        return f"({', '.join(items)}) -> {returns if len(self.returns) == 1 else f'({returns})'}"

    @property
    def outs(self) -> tuple[Argument, ...]:
        return tuple(a for a in self.arguments if a.keyword_only and a.is_write)

    @property
    def kind(self) -> Kind:
        if self.name.is_inplace:
            return "inplace"
        written = [a for a in self.arguments if a.annotation and a.annotation.is_write]
        if any(argument.keyword_only for argument in written):
            return "out"
        return "mutable" if any(argument.name != "self" for argument in written) else "functional"
