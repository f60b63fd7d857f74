"""Checks a program's calls against a schema, as the generated wrapper will on the device."""

from collections.abc import Iterator

from codegen.cpp.executorch import supported_type, value_type
from codegen.diagnostics import counted, quoted
from codegen.model.kernels import NUMBER_TAGS, StackValue, ValueTag
from codegen.model.schema import FunctionSchema
from codegen.model.types import ENUM_ENDS, Type

_DESCRIPTIONS = {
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


def stack_mismatches(schema: FunctionSchema, stack: tuple[StackValue, ...]) -> Iterator[str]:
    """Yields a message for each way in which a call's stack does not fit the schema."""
    pairs = zip(schema.arguments, stack[:-1], strict=False)
    unfit = [(argument, value) for argument, value in pairs if not fits_type(argument.type, value)]
    if len(stack) != len(schema.arguments) + 1:
        given, wanted = counted(len(stack), "stack slot"), len(schema.arguments) + 1
        first = f"; the first argument that differs is {quoted(unfit[0][0].name)}" if unfit else ""
        yield f"the call has {given}, but the schema needs {wanted}{first}"
        return
    for argument, value in unfit:
        what = _DESCRIPTIONS[value.tag]
        if value.tag in _accepted_tags(argument.type):
            what += " that is out of range"
        yield f"{quoted(argument.name)} is {what} in the model, but '{argument.type}' in the schema"


def _accepted_tags(type_: Type) -> set[ValueTag]:
    required = type_.required
    if value_type(required) is None:  # We cannot unbox this type, but other code may: allow any.
        return set(ValueTag)
    tags = set(supported_type(required.base).tags)
    if required.is_list:
        tags = {ValueTag[f"{tag.name}_LIST"] for tag in tags}
        if required.element.is_optional:
            tags = {ValueTag.OPTIONAL_TENSOR_LIST}
    return tags | {ValueTag.NONE} if type_.is_optional else tags


def fits_type(type_: Type, value: StackValue) -> bool:
    """Returns whether a value can be passed for an argument of this type."""
    tags = _accepted_tags(type_)
    if value.is_computed:  # An instruction sets it at run time, to any number or to a tensor.
        return bool(tags & NUMBER_TAGS) or (bool(value.dtypes) and ValueTag.TENSOR in tags)
    end = ENUM_ENDS.get(type_.base) if value.tag is ValueTag.INT else None
    return value.tag in tags and (end is None or 0 <= value.number < end)
