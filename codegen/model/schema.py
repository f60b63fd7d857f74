"""Operator names and function schemas."""

from __future__ import annotations

from functools import cache
from typing import Literal, NamedTuple

from codegen.model.types import Annotation, BaseType, Default, Type, annotated

SchemaKind = Literal["functional", "inplace", "out", "mutable"]
# The Python operators that have an in-place method, such as `__iadd__`.
_AUGMENTED = ("add", "sub", "mul", "div", "mod", "pow", "lshift", "rshift", "and", "xor", "or")


class OperatorName(NamedTuple):
    """A name such as `aten::add.Tensor`. The default overload has an empty `overload`."""

    namespace: str
    name: str
    overload: str = ""

    @staticmethod
    def split(text: str) -> OperatorName:
        """Splits `[namespace::]name[.overload]`, without checking it."""
        namespace, _, rest = text.rpartition("::")
        name, _, overload = rest.partition(".")
        return OperatorName(namespace or "aten", name, overload)

    def __str__(self) -> str:
        """Returns the name as a schema file has it, without `aten::`."""
        return self.unqualified if self.namespace == "aten" else self.qualified

    @property
    def unqualified(self) -> str:
        return f"{self.name}.{self.overload}" if self.overload else self.name

    @property
    def qualified(self) -> str:
        namespace, name, overload = self
        return f"{namespace}::{name}.{overload}" if overload else f"{namespace}::{name}"

    @property
    def bare(self) -> str:
        """The name with its namespace and without its overload, such as `aten::add`."""
        return f"{self.namespace}::{self.name}"

    @property
    def is_inplace(self) -> bool:
        return _name_parts(self.name)[0]

    @property
    def plain(self) -> str:
        """The name that an operator's variants share: `add` for `add_` and `add_functional`."""
        return _name_parts(self.name)[1]

    @property
    def root(self) -> str:
        """torchgen's root name: `and` for `__iand__`. It picks the operator's header and shard."""
        return _name_parts(self.name)[2]


@cache
def _name_parts(name: str) -> tuple[bool, str, str]:
    """Returns whether a name is in-place, its plain name, and its root name."""
    if not name.endswith("__"):
        plain = name[:-1] if name.endswith("_") else name.removesuffix("_functional")
        return name.endswith("_"), plain, plain
    if name.startswith("__i") and (operator := name[3:-2]) in _AUGMENTED:
        return True, f"__{operator}__", operator
    return False, name, name[2:-2] if name.startswith("__") else name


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
        """Whether this is a tensor, or a list of tensors, that the operator mutates."""
        annotation = self.annotation
        while annotation and not annotation.is_write:
            annotation = annotation.outer
        return annotation is not None and self.type.base is BaseType.TENSOR

    @property
    def is_optional_write(self) -> bool:
        return self.is_write and self.type.shape == "?"

    @property
    def is_out(self) -> bool:
        return self.keyword_only and self.is_write


@cache  # Only about 1,500 of the 17,000 arguments and returns in PyTorch's schemas are distinct.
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
        """Parses a schema. Raises ValueError, with the column, if it is invalid."""
        from codegen.readers.schema_parser import parse_schema

        return parse_schema(text)

    def __str__(self) -> str:
        return f"{self.name}{self.signature}"

    @property
    def qualified(self) -> str:
        """The schema with its namespace, even if that is `aten`."""
        return self.name.qualified + _signature(self.arguments, self.returns)

    @property
    def signature(self) -> str:
        """The text of the arguments and returns."""
        return _signature(self.arguments, self.returns)

    @property
    def outs(self) -> tuple[Argument, ...]:
        return tuple(a for a in self.arguments if a.keyword_only and a.is_write)

    def writes_elsewhere(self, result: Argument) -> bool:
        """Returns whether a result is a mutable tensor that aliases no mutable argument."""
        given = (a.annotation for a in self.arguments if a.is_write and not a.type.suffixes)
        sets = {name for annotation in given if annotation for name in annotation.before}
        is_mutable = result.is_write and not result.type.suffixes
        return is_mutable and sets.isdisjoint(result.annotation.before if result.annotation else ())

    @property
    def kind(self) -> SchemaKind:
        """The variant, as in torchgen. A `mutable` operator mutates an input other than `self`."""
        if self.name.is_inplace:
            return "inplace"
        kind: SchemaKind = "functional"
        for argument in self.arguments:
            if argument.annotation and argument.is_write:
                if argument.keyword_only:
                    return "out"
                kind = kind if argument.name == "self" else "mutable"
        return kind


@cache
def _signature(arguments: tuple[Argument, ...], returns: tuple[Argument, ...]) -> str:
    items = list(map(_printed, arguments))
    if items and arguments[-1].keyword_only:
        items.insert([argument.keyword_only for argument in arguments].index(True), "*")
    results = ", ".join(map(_printed, returns))
    is_bare = len(returns) == 1 and not results.startswith("(")
    return f"({', '.join(items)}) -> {results if is_bare else f'({results})'}"
