"""Finds the local arrays that can be separate variables, and the loops that can be vectors."""

from codegen.lang import ir
from codegen.lang.ir.linear import weighted_sum

_ARITHMETIC = ("+", "-", "*", "/", "neg", "multiply_add")
Element = tuple[int, ...]


class Registers:
    """Either all the `lanes` loops of a function become vector statements, or none does."""

    def __init__(self, body: ir.Block, may_use_vectors: bool) -> None:
        statements = ir.statements_in(body)
        loops = [each for each in statements if isinstance(each, ir.For) and each.form == "lanes"]
        if not (may_use_vectors and all(map(_is_vectorisable, loops))):
            loops = []
        self.lane_counts = {loop.counter: _lane_count(loop) for loop in loops}
        # The lanes of each variable, and of each element of an array, that is a vector.
        self.widths: dict[ir.Var | ir.TensorVar, int] = {
            each.target: _lane_count(loop)
            for loop in loops
            for each in ir.assignments_in(loop.body)
        }
        accesses: dict[ir.TensorVar, list[tuple[ir.Expr, ...]]] = {}
        for element in ir.elements_in(body):
            if element.tensor.storage == "local":
                accesses.setdefault(element.tensor, []).append(element.indices)
        # The elements in use of each array that becomes variables. A vector lacks the last index.
        self.elements: dict[ir.TensorVar, list[Element]] = {}
        for array, used in accesses.items():
            if all(indices[-1] in self.lane_counts for indices in used):
                lane = used[0][-1]
                assert isinstance(lane, ir.Var)
                width, used = self.lane_counts[lane], [indices[:-1] for indices in used]
            else:
                width = 1
            if all(type(i) is ir.Const for each in used for i in each):
                self.elements[array] = sorted(set(map(constants_in, used)))
                self.widths[array] = width


def constants_in(indices: tuple[ir.Expr, ...]) -> Element:
    return tuple(int(index.value) for index in indices if isinstance(index, ir.Const))


def varies(value: ir.Expr, lane: ir.Var, vectors: dict[ir.Var | ir.TensorVar, int]) -> bool:
    """Whether a value may differ between the lanes."""
    parts = ir.subexpressions(value)
    return any(part is lane or (isinstance(part, ir.Var) and part in vectors) for part in parts)


def _lane_count(loop: ir.For) -> int:
    assert isinstance(loop.stop, ir.Const)
    return int(loop.stop.value)


def _is_vectorisable(loop: ir.For) -> bool:
    vectors: dict[ir.Var | ir.TensorVar, int] = {a.target: 0 for a in ir.assignments_in(loop.body)}

    def is_fine(value: ir.Expr) -> bool:
        match value:
            case _ if not varies(value, loop.counter, vectors):
                return value.kind == "float"
            case ir.Load(_, indices):
                terms = weighted_sum([(indices[-1], 1)]).keys() - {loop.counter}
                others = (*indices[:-1], *terms)
                is_linear = not any(varies(each, loop.counter, vectors) for each in others)
                return value.kind == "float" and is_linear
            case ir.Op("select", (ir.Op(test, compared), *choices)) if test in ir.COMPARISONS:
                return all(map(is_fine, (*compared, *choices)))
            case ir.Op(name, operands, "float") if name in _ARITHMETIC:
                return all(map(is_fine, operands))
        return isinstance(value, ir.Var) and value.kind == "float"

    return all(
        isinstance(each, (ir.Assign, ir.Store)) and is_fine(each.target) and is_fine(each.value)
        for each in loop.body
    )
