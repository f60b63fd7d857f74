"""The types of ExecuTorch's prim ops, which the runtime provides and which need no kernel."""

from collections.abc import Mapping, Sequence

from codegen.graph.values import NumberType, Operand, Tensor, number_type
from codegen.model.dtypes import ScalarType
from codegen.model.schema import OperatorName

VIEW = OperatorName("executorch_prim", "et_view", "default")
COPY_INDEX = OperatorName("executorch_prim", "et_copy_index", "tensor")

OperandType = NumberType | ScalarType | None  # A number's type, a tensor's dtype, or neither.
_Results = Mapping[tuple[OperandType, ...], NumberType]

_I, _D, _B = NumberType.INT, NumberType.DOUBLE, NumberType.BOOL
_PAIRS = [(_I, _I), (_D, _D), (_I, _D), (_D, _I)]
_ITEMS = {"Byte Char Short Int Long": _I, "Float Double": _D, "Bool": _B}
_OF_NUMBERS: Mapping[str, _Results] = {
    "add sub mul floordiv": {pair: _D if _D in pair else _I for pair in _PAIRS},
    "truediv": dict.fromkeys(_PAIRS, _D),
    "floordiv.int mod.int mod sym_max sym_min": {(_I, _I): _I},
    "neg": {(_I,): _I, (_D,): _D},
    "eq gt lt ge le": dict.fromkeys([*_PAIRS, (_B, _B)], _B),
    "ceil trunc round": {(_D,): _I},
    "sym_not": {(_B,): _B},
    "sym_float": {(each,): _D for each in (_I, _D, _B)},
    "sym_int": {(each,): _I for each in (_I, _D, _B)},
    "sym_ite": {(_B, each, each): each for each in (_I, _D, _B)},
}
# For each prim op that computes a number, the type of its result by the types of its operands.
RESULT_TYPES: Mapping[OperatorName, _Results] = {
    **{
        OperatorName.split(f"executorch_prim::{name if '.' in name else name + '.Scalar'}"): results
        for names, results in _OF_NUMBERS.items()
        for name in names.split()
    },
    OperatorName("aten", "sym_size", "int"): {(dtype, _I): _I for dtype in ScalarType},
    OperatorName("aten", "sym_numel"): {(dtype,): _I for dtype in ScalarType},
    OperatorName("aten", "_local_scalar_dense"): {
        (ScalarType[name],): result for names, result in _ITEMS.items() for name in names.split()
    },
}
PRIM_OPS = frozenset({*RESULT_TYPES, VIEW, COPY_INDEX})


def operand_types(operands: Sequence[Operand]) -> tuple[OperandType, ...]:
    return tuple(each.dtype if isinstance(each, Tensor) else number_type(each) for each in operands)
