"""The dtypes of tensors, and the records of which dtypes a kernel is compiled for."""

from enum import IntEnum
from typing import NamedTuple

from codegen.model.schema import OperatorName

_TORCH_NAMES = {"Byte": "uint8", "Char": "int8", "Short": "int16", "Int": "int32", "Long": "int64"}
_TORCH_NAMES |= {"Half": "float16", "Float": "float32", "Double": "float64"}


class ScalarType(IntEnum):
    """A dtype, with the name and number that c10 and model files give it."""

    Byte = 0
    Char = 1
    Short = 2
    Int = 3
    Long = 4
    Half = 5
    Float = 6
    Double = 7
    ComplexHalf = 8
    ComplexFloat = 9
    ComplexDouble = 10
    Bool = 11
    QInt8 = 12
    QUInt8 = 13
    QInt32 = 14
    BFloat16 = 15
    QUInt4x2 = 16
    QUInt2x4 = 17
    Bits1x8 = 18
    Bits2x4 = 19
    Bits4x2 = 20
    Bits8 = 21
    Bits16 = 22
    Float8_e5m2 = 23
    Float8_e4m3fn = 24
    Float8_e5m2fnuz = 25
    Float8_e4m3fnuz = 26
    UInt16 = 27
    UInt32 = 28
    UInt64 = 29

    @property
    def torch_name(self) -> str:
        """The name that Python code has for it, such as `float32`."""
        return _TORCH_NAMES.get(self.name, self.name.lower())


class KeptDtype(NamedTuple):
    dtype: ScalarType | None  # None for all dtypes.
    reason: str


class OperatorPattern(NamedTuple):
    """The operators that one item of `--keep-dtypes` or `--narrow-dtypes` applies to."""

    text: str  # The pattern as messages show it.
    namespace: str | None  # None matches any namespace.
    operator: OperatorName | None  # None matches any operator; a bare name, all its overloads.
    dtypes: tuple[ScalarType | None, ...] = ()  # Only for `--keep-dtypes`. None stands for `all`.

    def covers(self, name: OperatorName) -> bool:
        is_named = self.operator in (None, name, name._replace(overload=""))
        return is_named and self.namespace in (None, name.namespace)
