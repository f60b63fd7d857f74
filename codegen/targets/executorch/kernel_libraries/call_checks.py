"""Compares a program's calls with a schema, as the generated wrapper will on the device."""

from __future__ import annotations

from collections.abc import Iterator

from codegen.cpp.executorch import supported_type, value_type
from codegen.diagnostics import counted, quoted
from codegen.model.kernels import StackValue, ValueTag
from codegen.model.schema import FunctionSchema
from codegen.model.types import ENUM_ENDS, Type

_WORDS = {
    ValueTag.NONE: "None",
    ValueTag.INT: "an int",
    ValueTag.BOOL: "a bool",
    ValueTag.DOUBLE: "a float",
    ValueTag.TENSOR: "a tensor",
    ValueTag.STRING: "a string",
    ValueTag.INT_LIST: "a list of ints",
    ValueTag.DOUBLE_LIST: "a list of floats",
    ValueTag.BOOL_LIST: "a list of bools",
    ValueTag.TENSOR_LIST: "a list of tensors",
    ValueTag.OPTIONAL_TENSOR_LIST: "a list of optional tensors",
}
_LISTS = {
    ValueTag.INT: ValueTag.INT_LIST,
    ValueTag.BOOL: ValueTag.BOOL_LIST,
    ValueTag.DOUBLE: ValueTag.DOUBLE_LIST,
    ValueTag.TENSOR: ValueTag.TENSOR_LIST,
}
_NUMBERS = {ValueTag.INT, ValueTag.BOOL, ValueTag.DOUBLE}


def stack_mismatches(schema: FunctionSchema, stack: tuple[StackValue, ...]) -> Iterator[str]:
    """Yields each way in which a call's stack does not fit."""
    if len(stack) != len(schema.arguments) + 1:
        given, wanted = counted(len(stack), "stack slot"), len(schema.arguments) + 1
        yield f"the call has {given}, and the schema needs {wanted}{_culprit(schema, stack)}"
        return
    for argument, value in zip(schema.arguments, stack, strict=False):
        if not _fits(argument.type, value):
            what = _WORDS[value.tag]
            if value.tag in _tags(argument.type):
                what += " that is out of range"
            in_schema = f"'{argument.type}' in the schema"
            yield f"{quoted(argument.name)} is {what} in the model, and {in_schema}"


def _culprit(schema: FunctionSchema, stack: tuple[StackValue, ...]) -> str:
    """Returns where the two part, as far as the kinds of the values tell."""
    pairs = zip(schema.arguments, stack[:-1], strict=False)
    first = next((argument for argument, value in pairs if not _fits(argument.type, value)), None)
    return f"; they differ from {quoted(first.name)} on" if first else ""


def _tags(type_: Type) -> set[ValueTag]:
    required = type_.required
    if value_type(required) is None:  # Only a kernel that other code registers can have one.
        return set(ValueTag)
    tags = set(supported_type(required.base).tags)
    if required.is_list:
        has_holes = required.element.is_optional
        tags = {ValueTag.OPTIONAL_TENSOR_LIST} if has_holes else {_LISTS[tag] for tag in tags}
    return tags | {ValueTag.NONE} if type_.is_optional else tags


def _fits(type_: Type, value: StackValue) -> bool:
    tags = _tags(type_)
    if value.is_computed:  # It may become any number, or the tensor that is moved there.
        return not tags.isdisjoint(_NUMBERS) or (bool(value.dtypes) and ValueTag.TENSOR in tags)
    end = ENUM_ENDS.get(type_.base) if value.tag is ValueTag.INT else None
    return value.tag in tags and (end is None or 0 <= value.number < end)
