"""In words, what each slot of a wrapper's stack must hold."""

from __future__ import annotations

from codegen.model.schema import FunctionSchema
from codegen.model.types import Type, annotated

Slot = tuple[str, str, str]  # The argument's name, its type, and the tag of its value.

_TAGS = {
    "int": "Int", "SymInt": "Int", "DeviceIndex": "Int", "ScalarType": "Int", "Layout": "Int",
    "MemoryFormat": "Int", "QScheme": "Int", "float": "Double", "bool": "Bool", "SymBool": "Bool",
    "str": "String", "Dimname": "String", "Scalar": "Int, Double or Bool",
}  # fmt: skip


def argument_slots(schema: FunctionSchema, device_tag: str = "Device") -> list[Slot]:
    def tag(type_: Type) -> str:
        if type_.is_optional:
            return f"None or {tag(type_.element)}"
        if type_.is_list:
            size = f"{type_.size} " if type_.size and type_.base == "bool" else ""
            return f"list of {size}{tag(type_.element)}"
        return device_tag if type_.base == "Device" else _TAGS.get(type_.base, type_.base)

    return [(a.name, annotated(a.type, a.annotation), tag(a.type)) for a in schema.arguments]
