"""Prints a program's values as C++ expressions."""

from codegen.cpp.literals import comment, double_literal, escaped, integer_literal
from codegen.model.dtypes import ScalarType
from codegen.model.program import Value
from codegen.model.types import BaseType, Type
from codegen.targets.executorch.direct.analysis import Analysis
from codegen.targets.executorch.direct.prim_ops import NUMBER_OF_TYPE, Number
from codegen.targets.executorch.direct.tensor_table import TensorTable

INT, BOOL, INT_LIST = Type(BaseType.INT), Type(BaseType.BOOL), Type(BaseType.INT, ("[]",))
_DEVICE_TYPES = (0, 1)  # CPU and CUDA, which are all that ExecuTorch's DeviceType has.
_LONGEST_SHARED_LIST = 16  # Equal lists up to this length share the C++ constant `ints<...>`.


class WrongType(Exception):
    """A value cannot be passed as the type that an instruction needs."""


def literal(number: float) -> str:
    if isinstance(number, bool):
        return str(number).lower()
    return integer_literal(number) if isinstance(number, int) else double_literal(number)


class Arguments:
    """Prints one instruction's arguments. `declarations` collects the locals that they refer to."""

    def __init__(self, analysis: Analysis, tensors: TensorTable) -> None:
        self._analysis, self._tensors = analysis, tensors
        self.declarations: dict[str, str] = {}

    def of_type(self, type_: Type, index: int) -> str:
        """Returns a value as an expression of `type_`. Raises WrongType."""
        analysis, value = self._analysis, self._analysis.values[index]
        if not analysis.fits(type_, index):
            raise WrongType
        if analysis.is_none(index):
            return "std::nullopt"
        if type_.required.is_list:
            return self._list(type_.required.element, value)
        if type_.base is BaseType.TENSOR:
            return self.tensor(index)
        if type_.base is BaseType.SCALAR or type_.base in NUMBER_OF_TYPE:
            return self.number(index)
        if type_.base is BaseType.STR:
            return f'std::string_view("{escaped(value.text)}", {len(value.text)})'
        if index in analysis.variables:  # The remaining types are enums, which must be constants.
            raise WrongType
        if type_.base is BaseType.SCALAR_TYPE:
            return f"ScalarType::{ScalarType(int(value.number)).name}"
        if type_.base is BaseType.DEVICE:
            if value.number not in _DEVICE_TYPES:
                raise WrongType
            return f"Device(::executorch::aten::DeviceType({value.number}), -1)"
        return f"{type_.base}({value.number})"

    def tensor(self, index: int) -> str:
        """Returns the name of a local that refers to the tensor, and declares that local."""
        row = self._tensors.row_of[index]
        if f"t{row}" not in self.declarations:
            shape = comment(self._tensors.describe(index))
            self.declarations[f"t{row}"] = f"Tensor& t{row} = frame.tensor({row}); // {shape}"
        return f"t{row}"

    def number(self, index: int) -> str:
        """Returns a literal for a constant, and `frame.number(...)` for a computed number."""
        number = self._analysis.variables.get(index)
        if number is None:
            return literal(self._analysis.values[index].number)
        scalar = f"frame.number({self._analysis.slots[index]})"
        return scalar if number is Number.SCALAR else f"{scalar}.to<{number.value}>()"

    def _list(self, element: Type, value: Value) -> str:
        if element.base is BaseType.TENSOR:
            items = ["std::nullopt" if i == -1 else self.of_type(element, i) for i in value.items]
            return self._array("std::optional<Tensor>" if element.is_optional else "Tensor", items)
        number = NUMBER_OF_TYPE.get(element.base, Number.SCALAR)
        items = [*map(literal, value.numbers), *(self.of_type(INT, i) for i in value.items)]
        has_variables = any(index in self._analysis.variables for index in value.items)
        is_constant = number is not Number.SCALAR and not has_variables
        if is_constant and number is Number.INT and 0 < len(items) <= _LONGEST_SHARED_LIST:
            return f"ints<{', '.join(items)}>"
        return self._array(number.value, items, "static constexpr" if is_constant else "const")

    def _array(self, element: str, items: list[str], qualifier: str = "const") -> str:
        if not items:
            return f"ArrayRef<{element}>()"
        name = f"list{sum(name.startswith('list') for name in self.declarations)}"
        self.declarations[name] = f"{qualifier} {element} {name}[] = {{{', '.join(items)}}};"
        return f"ArrayRef<{element}>({name}, {len(items)})"
