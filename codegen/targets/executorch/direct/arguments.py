"""Prints a graph's operands as C++ expressions."""

from collections.abc import Mapping

from codegen.cpp.literals import comment, double_literal, escaped, integer_literal
from codegen.graph.values import Items, NumberType, Operand, Tensor, Variable
from codegen.model.dtypes import ScalarType
from codegen.model.types import BaseType, CustomClass, Type
from codegen.targets.executorch.direct.tensor_table import TensorTable

INT_LIST = Type(BaseType.INT, ("[]",))
CPP_TYPES = {
    NumberType.INT: "int64_t",
    NumberType.DOUBLE: "double",
    NumberType.BOOL: "bool",
    NumberType.SCALAR: "Scalar",
}
_NUMBER_TYPES: Mapping[BaseType | CustomClass, NumberType] = {
    BaseType.INT: NumberType.INT,
    BaseType.SYM_INT: NumberType.INT,
    BaseType.FLOAT: NumberType.DOUBLE,
    BaseType.BOOL: NumberType.BOOL,
    BaseType.SYM_BOOL: NumberType.BOOL,
    BaseType.SCALAR: NumberType.SCALAR,
}
_LONGEST_SHARED_LIST = 16  # Equal lists up to this length share the C++ constant `ints<...>`.


def literal(constant: float | bytes) -> str:
    if isinstance(constant, bytes):
        return f'std::string_view("{escaped(constant)}", {len(constant)})'
    if isinstance(constant, bool):
        return str(constant).lower()
    return integer_literal(constant) if isinstance(constant, int) else double_literal(constant)


class Arguments:
    """Prints one step's arguments. `declarations` collects the locals that they refer to."""

    def __init__(self, tensors: TensorTable, slots: Mapping[Variable, int]) -> None:
        self._tensors, self._slots = tensors, slots
        self.declarations: dict[str, str] = {}

    def of_type(self, type_: Type, operand: Operand) -> str:
        """Returns an operand as an expression of `type_`, which it must fit."""
        if isinstance(operand, Items):
            return self._list(type_.required.element, operand)
        if not isinstance(operand, int) or type_.base in _NUMBER_TYPES:
            return self.plain(operand)
        if type_.base is BaseType.SCALAR_TYPE:
            return f"ScalarType::{ScalarType(operand).name}"
        if type_.base is BaseType.DEVICE:
            return f"Device(::executorch::aten::DeviceType({operand}), -1)"
        return f"{type_.base}({operand})"

    def plain(self, operand: Operand) -> str:
        """Returns any operand but a list, in its own type."""
        assert not isinstance(operand, Items)
        if isinstance(operand, Tensor):
            return self._tensor(operand)
        if isinstance(operand, Variable):
            scalar = f"frame.number({self._slots[operand]})"
            is_scalar = operand.type is NumberType.SCALAR
            return scalar if is_scalar else f"{scalar}.to<{CPP_TYPES[operand.type]}>()"
        return "std::nullopt" if operand is None else literal(operand)

    def _tensor(self, tensor: Tensor) -> str:
        """Returns the name of a local that refers to the tensor, and declares that local."""
        row = self._tensors.row_of[tensor]
        if f"t{row}" not in self.declarations:
            shape = comment(self._tensors.describe(tensor))
            self.declarations[f"t{row}"] = f"Tensor& t{row} = frame.tensor({row}); // {shape}"
        return f"t{row}"

    def _list(self, element: Type, operand: Items) -> str:
        items = list(map(self.plain, operand.items))
        if element.base is BaseType.TENSOR:
            return self._array("std::optional<Tensor>" if element.is_optional else "Tensor", items)
        number = _NUMBER_TYPES.get(element.base, NumberType.SCALAR)
        has_variables = any(isinstance(item, Variable) for item in operand.items)
        is_constant = number is not NumberType.SCALAR and not has_variables
        if is_constant and number is NumberType.INT and 0 < len(items) <= _LONGEST_SHARED_LIST:
            return f"ints<{', '.join(items)}>"
        return self._array(CPP_TYPES[number], items, "static constexpr" if is_constant else "const")

    def _array(self, element: str, items: list[str], qualifier: str = "const") -> str:
        if not items:
            return f"ArrayRef<{element}>()"
        name = f"list{sum(name.startswith('list') for name in self.declarations)}"
        self.declarations[name] = f"{qualifier} {element} {name}[] = {{{', '.join(items)}}};"
        return f"ArrayRef<{element}>({name}, {len(items)})"
