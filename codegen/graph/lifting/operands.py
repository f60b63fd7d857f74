"""Turns the entries of a method's table of values into operands, and checks each tensor."""

from collections.abc import Iterable
from math import prod

from codegen.diagnostics import quoted
from codegen.graph.refusals import CannotCompile, damaged
from codegen.graph.values import Items, NumberType, Operand, Tensor, Variable, number_type
from codegen.model.dtypes import ScalarType
from codegen.model.kernels import NUMBER_TAGS, ValueTag
from codegen.model.program import Dynamism, Method, ProgramTensor

_MAX_DIMENSIONS = 16
_MAX_ELEMENTS = 2**31 - 1  # ExecuTorch's strides have 32 bits.
_ITEM_TAGS = {
    ValueTag.INT_LIST: (ValueTag.INT, ValueTag.NONE),  # A computed size may be stored as None.
    ValueTag.TENSOR_LIST: (ValueTag.TENSOR,),
    ValueTag.OPTIONAL_TENSOR_LIST: (ValueTag.TENSOR, ValueTag.NONE),
}


class Operands:
    """The operands of one method, by their index in its table of values."""

    def __init__(self, method: Method) -> None:
        self.method = method
        self.stored: dict[Tensor, ProgramTensor] = {}  # What the file says of each tensor so far.
        self._tensors: dict[int, Tensor] = {}
        self._variables: dict[int, Variable] = {}

    @property
    def variable_count(self) -> int:
        return len(self._variables)

    def __getitem__(self, index: int) -> Operand:
        value = self.method.values[index]
        if index in self._variables:
            return self._variables[index]
        if value.tensor:
            return self.tensor(index)
        if value.tag in NUMBER_TAGS:
            return value.number
        if value.tag is ValueTag.STRING:
            return value.text
        if value.tag is ValueTag.NONE:
            return None
        for item in value.items:
            if item != -1 and self.method.values[item].tag not in _ITEM_TAGS[value.tag]:
                raise damaged(f"the list in value {index} has an item of the wrong type")
        items = (None if item == -1 else self[item] for item in value.items)
        return Items(value.tag, (*value.numbers, *items))

    def all_of(self, indices: Iterable[int]) -> tuple[Operand, ...]:
        return tuple(self[index] for index in indices)

    def tensor(self, index: int) -> Tensor:
        if index not in self._tensors:
            stored = self.method.values[index].tensor
            if stored is None:
                raise damaged(f"value {index} is not a tensor")
            _check_tensor(stored, label(stored, f"%{index}"))
            is_dynamic = stored.dynamism is not Dynamism.STATIC
            dtype = ScalarType(stored.dtype)
            tensor = Tensor(f"%{index}", dtype, stored.sizes, stored.dim_order, is_dynamic)
            self._tensors[index], self.stored[tensor] = tensor, stored
        return self._tensors[index]

    def assigned(self, index: int, type_: NumberType) -> Variable:
        """Returns the variable in a slot that an instruction sets to a number of this type."""
        if index not in self._variables:
            value = self.method.values[index]
            if value.tag not in (ValueTag.NONE, *NUMBER_TAGS):
                raise damaged(f"it puts a number into value {index}, which is not a number")
            initial = value.number if number_type(self[index]) is type_ else None
            self._variables[index] = Variable(f"%{index}", type_, initial)
        if self._variables[index].type is not type_:
            raise CannotCompile(f"value {index} is assigned numbers of two different types")
        return self._variables[index]

    def refuse_dynamic_ints(self, indices: Iterable[int]) -> None:
        """Refuses a None input among `indices`. The exporter stores a dynamic int input as None."""
        inputs, values = self.method.inputs, self.method.values
        for index in (i for each in indices for i in (each, *values[each].items)):
            if index != -1 and self[index] is None and index in inputs:
                text = f"input {inputs.index(index)} is stored as None"
                raise CannotCompile(text, "an int input cannot be dynamic; pass it in a tensor")


def label(stored: ProgramTensor, name: str) -> str:
    """Names a tensor in a message. `name` is its name in the graph."""
    return f"the tensor {quoted(stored.name)}" if stored.name else f"the tensor in value {name[1:]}"


def _check_tensor(tensor: ProgramTensor, name: str) -> None:
    sizes = tensor.sizes
    if tensor.dtype >= len(ScalarType):
        raise CannotCompile(f"{name} has the unknown dtype {tensor.dtype}")
    if tensor.storage_offset:
        raise damaged(f"{name} has a storage offset")
    if len(sizes) > _MAX_DIMENSIONS:
        raise damaged(f"{name} has more than {_MAX_DIMENSIONS} dimensions")
    if sorted(tensor.dim_order) != list(range(len(sizes))):
        raise damaged(f"{name} has a dim order that is not a permutation of its dimensions")
    if min(sizes, default=0) < 0:
        raise damaged(f"{name} has a negative size")
    if prod(size or 1 for size in sizes) > _MAX_ELEMENTS:
        raise damaged(f"{name} has sizes too large for 32-bit strides")
