"""The dtypes of the built-in kernels, and PyTorch's rules for mixing them."""

from collections.abc import Iterable
from functools import reduce

from codegen.graph.values import Tensor
from codegen.graph.windows import Window
from codegen.lang.frontend.tensor_types import ELEMENT_TYPES
from codegen.lang.ir import NUMBER_KINDS, NumberKind
from codegen.model.dtypes import ScalarType

# In order of promotion. The names are those of the kernel language, and of NumPy.
_NAMES = ("bool", "uint8", "int8", "int16", "int32", "int64", "float32", "float64")
SCALAR_TYPES = {name: ScalarType[ELEMENT_TYPES[name].enum] for name in _NAMES}
DTYPE_NAMES = {scalar_type: name for name, scalar_type in SCALAR_TYPES.items()}
Number = bool | int | float
_OF_NUMBERS = {bool: "bool", int: "int64", float: "float32"}


def dtype_of(value: Window | Tensor) -> str:
    return DTYPE_NAMES[(value.tensor if isinstance(value, Window) else value).dtype]


def kind_of(dtype: str) -> NumberKind:
    return ELEMENT_TYPES[dtype].kind


def result_type(operands: Iterable[Window | Number]) -> str:
    """Returns what `torch.result_type` would.

    A 0-dim tensor matters only if it is of a higher kind than the other tensors, and a number only
    if it is of a higher kind than all tensors.
    """
    groups: list[list[str]] = [[], [], []]
    for each in operands:
        if isinstance(each, Window):
            groups[not each.rank].append(dtype_of(each))
        else:
            groups[2].append(_OF_NUMBERS[type(each)])
    dtypes = [reduce(_promoted, group) for group in groups if group]
    return max(dtypes, key=lambda dtype: NUMBER_KINDS.index(kind_of(dtype)))


def _promoted(first: str, second: str) -> str:
    return "int16" if {first, second} == {"uint8", "int8"} else max(first, second, key=_NAMES.index)
