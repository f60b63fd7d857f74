"""Prints the body of a `lanes` loop with the vector types of GCC and clang."""

from collections.abc import Mapping

from codegen.lang import ir
from codegen.lang.c.expressions import Code, ExpressionPrinter, operator
from codegen.lang.c.registers import Element, Registers, constants_in, varies
from codegen.lang.ir.linear import weighted_sum
from codegen.lang.ir.rewriting import map_expression


class VectorPrinter(ExpressionPrinter):
    """Also prints an array that has only constant indices as one variable for each element."""

    def __init__(self, body: ir.Block, dtypes: Mapping[ir.TensorVar, str], real: str) -> None:
        super().__init__(dtypes, real)
        self.registers = Registers(body, may_use_vectors=real == "float32")
        self.lane: ir.Var | None = None  # The counter of the loop that is being printed as vectors.
        self._element_names: dict[tuple[ir.TensorVar, Element], str] = {}

    def type_of(self, each: ir.Var | ir.TensorVar) -> str:
        width = self.registers.widths.get(each, 1)
        return f"float{width}" if width > 1 else super().type_of(each)

    def element_name(self, array: ir.TensorVar, indices: Element) -> str:
        if (array, indices) not in self._element_names:
            pairs = zip(indices, constants_in(array.sizes), strict=False)
            wanted = self.name(array) + "".join(f"_{i}" for i, size in pairs if size > 1)
            is_whole = wanted == self.name(array)
            self._element_names[array, indices] = wanted if is_whole else self.names.new(wanted)
        return self._element_names[array, indices]

    def element(self, element: ir.Load) -> Code:
        array = element.tensor
        if array in self.registers.elements:
            return Code(
                self.element_name(array, constants_in(element.indices)), self.type_of(array)
            )
        return super().element(element)

    def vector_assignment(self, target: ir.Var | ir.Load, value: ir.Expr) -> list[str]:
        vector = self._vector(value)
        if isinstance(target, ir.Var) or target.tensor in self.registers.elements:
            return [f"{self._vector(target).text} = {vector.text};"]
        step, first = self._lanes_of(target)
        if step == 1:
            return [f"py_store{self._width}(&{first}, {vector.text});"]
        return [f"py_scatter{self._width}(&{first}, {step}, {vector.text});"]

    @property
    def _width(self) -> int:
        assert self.lane
        return self.registers.lane_counts[self.lane]

    def _lanes_of(self, element: ir.Load) -> tuple[int, str]:
        """Returns the distance between the lanes' elements, and the first of them."""
        assert self.lane
        first = map_expression(element, self._in_first_lane)
        assert isinstance(first, ir.Load)
        return weighted_sum([(element.indices[-1], 1)])[self.lane], self.element(first).text

    def _in_first_lane(self, value: ir.Expr) -> ir.Expr:
        match value:
            case ir.Op("narrow" | "*", (ir.Const(0), *_)):
                return ir.Const(0)
            case ir.Op("+" | "-", (other, ir.Const(0))) | ir.Op("+", (ir.Const(0), other)):
                return other
        return ir.Const(0) if value is self.lane else value

    def _vector(self, value: ir.Expr) -> Code:
        assert self.lane
        type_, width = f"float{self._width}", self._width
        match value:
            case _ if not varies(value, self.lane, self.registers.widths):
                return Code(f"py_splat{width}({self.text(value)})", type_)
            case ir.Load(array) if array in self.registers.elements:
                return self.element(value)
            case ir.Load():
                step, first = self._lanes_of(value)
                if step == 1:
                    return Code(f"py_load{width}(&{first})", type_)
                return Code(f"py_gather{width}(&{first}, {step})", type_)
            case ir.Op("select", (ir.Op(test, compared), *choices)):
                mask = operator(test, list(map(self._vector, compared)), "")
                texts = (each.text for each in (mask, *map(self._vector, choices)))
                return Code(f"py_select{width}({', '.join(texts)})", type_)
            case ir.Op("multiply_add", operands):
                texts = (self._vector(each).text for each in operands)
                return Code(f"py_multiply_add{width}({', '.join(texts)})", type_)
            case ir.Op(name, operands):
                return operator(name, list(map(self._vector, operands)), type_)
        return self.code(value)
