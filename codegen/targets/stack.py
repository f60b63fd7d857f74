"""Describes, for `explain`, the value that each slot of a wrapper's stack must hold."""

from collections.abc import Callable
from typing import NamedTuple

from codegen.cpp import aten
from codegen.model.schema import FunctionSchema
from codegen.model.types import BaseType, CustomClass, Type, annotated


class StackSlot(NamedTuple):
    name: str
    type: str
    holds: str  # A phrase such as "None or list of Int".


def argument_slots(
    schema: FunctionSchema, tag_of: Callable[[BaseType | CustomClass], str]
) -> list[StackSlot]:
    def holds(type_: Type) -> str:
        if type_.is_optional:
            return f"None or {holds(type_.element)}"
        if type_.is_list:
            size = f"{type_.size} " if type_.size and type_.base is BaseType.BOOL else ""
            return f"list of {size}{holds(type_.element)}"
        return tag_of(type_.base)

    arguments = schema.arguments
    return [StackSlot(a.name, annotated(a.type, a.annotation), holds(a.type)) for a in arguments]


def ivalue_slots(schema: FunctionSchema) -> list[StackSlot]:
    tags = {base: row.tag for base, row in aten.TYPES.items() if row}
    return argument_slots(schema, lambda base: tags.get(base, str(base)))
