"""Writes a program's values as C++ expressions of the types that a step takes."""

from __future__ import annotations

from collections.abc import Mapping

from codegen.cpp.literals import comment, double_literal, escaped, integer_literal
from codegen.model.dtypes import ScalarType
from codegen.model.kernels import ValueTag
from codegen.model.program import Value
from codegen.model.types import ENUM_ENDS, BaseType, Type
from codegen.targets.executorch.direct.analysis import Analysis
from codegen.targets.executorch.direct.prim_ops import NUMBER_OF_TYPE, Number
from codegen.targets.executorch.direct.tensor_table import TensorTable

_LISTS = {
    Number.INT: ValueTag.INT_LIST,
    Number.DOUBLE: ValueTag.DOUBLE_LIST,
    Number.BOOL: ValueTag.BOOL_LIST,
}
_DEVICE_TYPES = 2
_LONGEST_SHARED_LIST = 16


class DoesNotFit(Exception):
    """A value is not of the type that is asked for."""


def literal(number: float) -> str:
    if isinstance(number, bool):
        return str(number).lower()
    return integer_literal(number) if isinstance(number, int) else double_literal(number)


class Arguments:
    """Serves one step. `declarations` gathers the locals that the expressions name."""

    def __init__(self, analysis: Analysis, tensors: TensorTable, numbers: Mapping[int, int]):
        self._analysis, self._tensors, self._numbers = analysis, tensors, numbers
        self.declarations: dict[str, str] = {}

    def of_type(self, type_: Type, index: int) -> str:
        if type_.is_optional and self._analysis.is_none(index):
            return "std::nullopt"
        required, value = type_.required, self._analysis.values[index]
        if required.is_list:
            return self._list(required.element, value)
        if type_.base is BaseType.TENSOR:
            return self.tensor(index)
        if type_.base is BaseType.SCALAR or type_.base in NUMBER_OF_TYPE:
            return self.number(index, NUMBER_OF_TYPE.get(type_.base))
        if type_.base is BaseType.STR and value.tag is ValueTag.STRING:
            return f'std::string_view("{escaped(value.text)}", {len(value.text)})'
        end = _DEVICE_TYPES if type_.base is BaseType.DEVICE else ENUM_ENDS.get(type_.base, 0)
        is_constant = value.tag is ValueTag.INT and index not in self._analysis.variables
        if not (is_constant and 0 <= value.number < end):
            raise DoesNotFit
        if type_.base is BaseType.SCALAR_TYPE:
            return f"ScalarType::{ScalarType(int(value.number)).name}"
        if type_.base is BaseType.DEVICE:
            return f"Device(::executorch::aten::DeviceType({value.number}), -1)"
        return f"{type_.base}({value.number})"

    def tensor(self, index: int) -> str:
        if not self._analysis.is_tensor(index):
            raise DoesNotFit
        row = self._tensors.row_of[index]
        if f"t{row}" not in self.declarations:
            shape = comment(self._tensors.describe(index))
            self.declarations[f"t{row}"] = f"Tensor& t{row} = frame.tensor({row}); // {shape}"
        return f"t{row}"

    def number(self, index: int, wanted: Number | None = None) -> str:
        number = self._analysis.number(index)
        if number is None or wanted not in (None, number):
            raise DoesNotFit
        if index not in self._analysis.variables:
            return literal(self._analysis.values[index].number)
        scalar = f"frame.number({self._numbers[index]})"
        return scalar if number is Number.SCALAR else f"{scalar}.to<{number.value}>()"

    def _list(self, element: Type, value: Value) -> str:
        if element.base is BaseType.TENSOR:
            wanted = ValueTag.OPTIONAL_TENSOR_LIST if element.is_optional else ValueTag.TENSOR_LIST
            if value.tag is not wanted:
                raise DoesNotFit
            items = ["std::nullopt" if i == -1 else self.of_type(element, i) for i in value.items]
            return self._array("std::optional<Tensor>" if element.is_optional else "Tensor", items)
        number = NUMBER_OF_TYPE.get(element.base, Number.SCALAR)
        if value.tag not in (_LISTS.values() if number is Number.SCALAR else [_LISTS[number]]):
            raise DoesNotFit
        items = [*map(literal, value.numbers), *(self.number(i, Number.INT) for i in value.items)]
        is_constant = number is not Number.SCALAR and not self._has_variables(value)
        if is_constant and number is Number.INT and 0 < len(items) <= _LONGEST_SHARED_LIST:
            return f"ints<{', '.join(items)}>"
        return self._array(number.value, items, "static constexpr" if is_constant else "const")

    def _has_variables(self, value: Value) -> bool:
        return any(index in self._analysis.variables for index in value.items)

    def _array(self, element: str, items: list[str], qualifier: str = "const") -> str:
        if not items:
            return f"ArrayRef<{element}>()"
        name = f"list{sum(name.startswith('list') for name in self.declarations)}"
        self.declarations[name] = f"{qualifier} {element} {name}[] = {{{', '.join(items)}}};"
        return f"ArrayRef<{element}>({name}, {len(items)})"
