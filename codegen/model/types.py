"""The types of schema arguments, their alias annotations and their default values."""

from __future__ import annotations

from enum import Enum
from typing import NamedTuple


class TextEnum(str, Enum):
    """Compares, hashes and prints as its value, like the StrEnum that Python 3.10 lacks."""

    __str__ = str.__str__


class BaseType(TextEnum):
    """A schema type without its `?` and `[]`."""

    TENSOR = "Tensor"
    SCALAR = "Scalar"
    INT = "int"
    SYM_INT = "SymInt"
    FLOAT = "float"
    COMPLEX = "complex"
    BOOL = "bool"
    SYM_BOOL = "SymBool"
    STR = "str"
    SCALAR_TYPE = "ScalarType"
    LAYOUT = "Layout"
    DEVICE = "Device"
    DEVICE_INDEX = "DeviceIndex"
    MEMORY_FORMAT = "MemoryFormat"
    QSCHEME = "QScheme"
    GENERATOR = "Generator"
    STORAGE = "Storage"
    STREAM = "Stream"
    DIMNAME = "Dimname"
    DIM_VECTOR = "DimVector"
    CONST_QUANTIZER_PTR = "ConstQuantizerPtr"
    GRAPH_MODULE = "GraphModule"


class CustomClass(str):
    """The qualified name of a TorchBind class, as a base type."""

    __slots__ = ()


class BoxedType(CustomClass):
    """The text of a type that is passed to C++ as an IValue, such as `Dict(str, int)` or `Any`."""

    __slots__ = ()


CUSTOM_CLASS_PREFIX = "__torch__.torch.classes."

# The names that a default may use, with their numbers, which are fixed because models store them.
NAMED_CONSTANTS: dict[BaseType | CustomClass, dict[str, int]] = {
    BaseType.INT: {"Mean": 1},
    BaseType.SCALAR_TYPE: {
        "uint8": 0, "int8": 1, "short": 2, "int16": 2, "int": 3, "int32": 3, "long": 4,
        "int64": 4, "half": 5, "float16": 5, "float": 6, "float32": 6, "double": 7,
        "float64": 7, "complex": 9, "bool": 11, "bfloat16": 15,
        "chalf": 8, "complex32": 8, "cfloat": 9, "complex64": 9,
        "cdouble": 10, "complex128": 10, "qint8": 12,
        "quint8": 13, "qint32": 14, "quint4x2": 16, "quint2x4": 17, "bits1x8": 18, "bits2x4": 19,
        "bits4x2": 20, "bits8": 21, "bits16": 22, "float8_e5m2": 23, "float8_e4m3fn": 24,
        "float8_e5m2fnuz": 25, "float8_e4m3fnuz": 26, "uint16": 27, "uint32": 28, "uint64": 29,
    },
    BaseType.LAYOUT: {"strided": 0},
    BaseType.MEMORY_FORMAT: {
        "contiguous_format": 0, "preserve_format": 1, "channels_last": 2, "channels_last_3d": 3,
    },
}  # fmt: skip

# One more than the largest value of each enum.
ENUM_ENDS: dict[BaseType | CustomClass, int] = {
    BaseType.SCALAR_TYPE: 30,
    BaseType.LAYOUT: 8,
    BaseType.MEMORY_FORMAT: 4,
}

Atom = bool | int | float | complex | str | None
Value = Atom | tuple[Atom, ...]


class Type(NamedTuple):
    """A base type and its suffixes, innermost first: `int[2]?` is ("int", ("[2]", "?"))."""

    base: BaseType | CustomClass
    suffixes: tuple[str, ...] = ()

    def __str__(self) -> str:
        return self.base + "".join(self.suffixes)

    @property
    def is_optional(self) -> bool:
        return self.suffixes[-1:] == ("?",)

    @property
    def is_list(self) -> bool:
        return bool(self.suffixes) and self.suffixes[-1] != "?"

    def is_list_of(self, base: BaseType) -> bool:
        """Returns whether this is a list of `base`. The list or its elements may be optional."""
        return self.base is base and self.required.is_list

    @property
    def is_single_tensor(self) -> bool:
        """Whether this is `Tensor` or `Tensor?`."""
        return self.base is BaseType.TENSOR and not self.required.is_list

    @property
    def element(self) -> Type:
        """The type that this optional or list holds."""
        return Type(self.base, self.suffixes[:-1])

    @property
    def required(self) -> Type:
        """This type without an outer `?`."""
        return self.element if self.is_optional else self

    @property
    def size(self) -> int | None:
        """The N of `T[N]` or `T[N]?`, and None for any other type."""
        inner = self.required
        digits = inner.suffixes[-1][1:-1] if inner.is_list else ""
        return int(digits) if digits else None

    @property
    def shape(self) -> str:
        """The suffixes without sizes, such as `[]?`."""
        return "".join(suffix if suffix == "?" else "[]" for suffix in self.suffixes)


TENSOR = Type(BaseType.TENSOR)


class Annotation(NamedTuple):
    """An alias annotation such as `(a!)` or `(a -> *)`: the alias sets before and after a call."""

    before: tuple[str, ...]  # `Tensor! x` names no alias set, so it gets its own, called `$x`.
    is_write: bool = False
    after: tuple[str, ...] = ()
    depth: int = 0  # The number of type suffixes before the annotation: 1 in `Tensor[](a!)`.
    outer: Annotation | None = None  # The annotation of an enclosing list.

    @property
    def schema_text(self) -> str:
        """The annotation as it is spelled in a schema: `(a!)`, or a lone `!`."""
        return "!" if self.before[0].startswith("$") else f"({self})"

    def __str__(self) -> str:
        arrow = " -> " + "|".join(self.after) if self.after else ""
        return "|".join(self.before) + ("!" if self.is_write else "") + arrow


class Default(NamedTuple):
    """An argument's default as text and as a value: `1` for an `int[2]` has the value (1, 1)."""

    text: str
    value: Value


def annotated(type_: Type, annotation: Annotation | None) -> str:
    """Returns the text of a type with its alias annotation, such as `Tensor(a!)[]`."""
    if annotation is None:
        return str(type_)
    parts = [str(type_.base), *type_.suffixes]
    while annotation:
        parts[annotation.depth] += annotation.schema_text
        annotation = annotation.outer
    return "".join(parts)
