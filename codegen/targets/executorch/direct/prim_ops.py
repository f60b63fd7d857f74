"""C++ expressions for the prim ops that compute a number. DirectPrimOps.h has their helpers."""

from collections.abc import Sequence

from codegen.graph.nodes import Node
from codegen.graph.prim_ops import operand_types
from codegen.graph.values import NumberType, Tensor, Variable
from codegen.targets.executorch.direct.arguments import CPP_TYPES

_COMPARISONS = {"eq": "==", "gt": ">", "lt": "<", "ge": ">=", "le": "<="}
# Format strings by the operator's name, with `{0}` for the first operand.
_EXPRESSIONS = {
    "add": "prim::add({0}, {1})",
    "sub": "prim::sub({0}, {1})",
    "mul": "prim::mul({0}, {1})",
    "floordiv": "prim::floor_div(context, {0}, {1})",
    "truediv": "double({0}) / double({1})",
    "mod": "prim::mod(context, {0}, {1})",
    "neg": "prim::sub(0, {0})",
    **{name: f"{{0}} {sign} {{1}}" for name, sign in _COMPARISONS.items()},
    "ceil": "prim::to_int(context, std::ceil({0}))",
    "trunc": "prim::to_int(context, std::trunc({0}))",
    "round": "prim::to_int(context, prim::round_to_even({0}))",
    "sym_max": "std::max<int64_t>({0}, {1})",
    "sym_min": "std::min<int64_t>({0}, {1})",
    "sym_not": "!{0}",
    "sym_float": "double({0})",
    "sym_int": "int64_t({0})",
    "sym_ite": "{0} ? {1} : {2}",
    "sym_size": "prim::size(context, {0}, {1})",
    "sym_numel": "{0}.numel()",
}
_WITH_A_FLOAT = {
    **_EXPRESSIONS,
    "add": "double({0}) + double({1})",
    "sub": "double({0}) - double({1})",
    "mul": "double({0}) * double({1})",
    "floordiv": "prim::floor_div(double({0}), double({1}))",
    "neg": "-({0})",
    **{name: f"double({{0}}) {sign} double({{1}})" for name, sign in _COMPARISONS.items()},
    "sym_int": _EXPRESSIONS["trunc"],
}
_ELEMENT_TYPES = {
    "Byte": "uint8_t",
    "Char": "int8_t",
    "Short": "int16_t",
    "Int": "int32_t",
    "Long": "int64_t",
    "Float": "float",
    "Double": "double",
    "Bool": "uint8_t",
}


def expression(node: Node, operands: Sequence[str]) -> str:
    """Returns a prim op's result, given the C++ of its operands."""
    first, name = node.arguments[0], node.operator.name
    if name == "_local_scalar_dense":
        assert isinstance(first, Tensor) and isinstance(node.sets, Variable)
        types = f"{_ELEMENT_TYPES[first.dtype.name]}, {CPP_TYPES[node.sets.type]}"
        return f"prim::item<{types}>(context, {operands[0]})"
    has_a_float = NumberType.DOUBLE in operand_types(node.arguments)
    return (_WITH_A_FLOAT if has_a_float else _EXPRESSIONS)[name].format(*operands)
