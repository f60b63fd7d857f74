"""Parses a tensor's annotation, such as "float32|float64[..., 2*d]"."""

import re
from typing import TYPE_CHECKING, Any, NamedTuple

from codegen.diagnostics import did_you_mean, quoted
from codegen.lang.ir import NumberKind
from codegen.lang.ir.sizes import Size, parse_size


class Tensor:
    """The type of a tensor parameter, as in `Annotated[codegen.Tensor, "float32[rows, cols]"]`."""

    if TYPE_CHECKING:  # The operations that a kernel's body may use.
        shape: tuple[int, ...]

        def __len__(self) -> int: ...
        def __getitem__(self, index: int | tuple[int, ...]) -> Any: ...
        def __setitem__(self, index: int | tuple[int, ...], value: float) -> None: ...


class MutableTensor(Tensor):
    """The type of a tensor parameter that a kernel reads and writes in place."""


class ElementType(NamedTuple):
    kind: NumberKind
    cpp: str
    enum: str  # The name of its ScalarType.
    limits: tuple[int, int] | None = None  # The range of an 8-bit or 16-bit integer.


ELEMENT_TYPES = {
    "float32": ElementType("float", "float", "Float"),
    "float64": ElementType("float", "double", "Double"),
    "float16": ElementType("float", "py::Half", "Half"),
    "bfloat16": ElementType("float", "py::BFloat16", "BFloat16"),
    "int32": ElementType("int", "int32_t", "Int"),
    "int64": ElementType("int", "int64_t", "Long"),
    "uint8": ElementType("int", "uint8_t", "Byte", (0, 255)),
    "int8": ElementType("int", "int8_t", "Char", (-128, 127)),
    "int16": ElementType("int", "int16_t", "Short", (-32768, 32767)),
    "bool": ElementType("bool", "bool", "Bool"),
}
_DTYPE_ALIASES = {
    "float": "float32", "fp32": "float32", "f32": "float32", "double": "float64", "fp64": "float64",
    "half": "float16", "fp16": "float16", "f16": "float16", "bf16": "bfloat16", "int": "int32",
    "long": "int64", "short": "int16", "byte": "uint8", "char": "int8",
}  # fmt: skip
_LAYOUT = re.compile(r"([\w\s|.]+)\[([^\[\]]*)\]\s*", re.ASCII)
_COMMA = re.compile(r",(?![^(]*\))")  # Not within parentheses.
_EXAMPLE = 'Annotated[codegen.Tensor, "float32[rows, 4]"]'


class TensorType(NamedTuple):
    # The allowed dtypes. In a call, tensors that allow the same dtypes must all have the same one.
    dtypes: tuple[str, ...]
    sizes: tuple[Size, ...]  # The sizes after any `...`.
    is_mapped: bool = False  # Whether its sizes start with `...`, the batch dimensions.
    is_bounded: bool = False  # Whether its first size is an upper bound, as in `[<=n]`.
    is_mutable: bool = False
    is_optional: bool = False
    has_default: bool = False

    def dimension(self, index: int) -> int:
        """Returns the tensor dimension of `sizes[index]`; negative if the shape has `...`."""
        return index - len(self.sizes) if self.is_mapped else index


class BadAnnotation(Exception):
    """An invalid annotation. Its arguments are a message and perhaps a hint."""


def tensor_type(extras: list[object], path: str) -> TensorType:
    layouts = [_LAYOUT.fullmatch(extra) for extra in extras if isinstance(extra, str)]
    if len(layouts) != 1 or layouts[0] is None:
        raise BadAnnotation(f"the tensor {path} needs its dtype and sizes", f"as in {_EXAMPLE}")
    dtypes = [word.strip() for word in layouts[0][1].split("|")]
    for dtype in dtypes:
        if dtype not in ELEMENT_TYPES:
            raise BadAnnotation(f"unknown dtype {quoted(dtype)} in {path}", _dtype_hint(dtype))
    words = [word.strip() for word in _COMMA.split(layouts[0][2])] if layouts[0][2].strip() else []
    is_mapped = words[:1] == ["..."]
    words = words[is_mapped:]
    is_bounded = bool(words) and words[0].startswith("<=") and not is_mapped
    if is_bounded:
        words[0] = words[0].removeprefix("<=").strip()
    sizes = tuple(_size(word, path) for word in words)
    return TensorType(tuple(d for d in ELEMENT_TYPES if d in dtypes), sizes, is_mapped, is_bounded)


def _dtype_hint(dtype: str) -> str:
    plain = dtype.rpartition(".")[2].lower()
    if (meant := _DTYPE_ALIASES.get(plain, plain)) in ELEMENT_TYPES:
        return f"write '{meant}'"
    # Suggest only dtypes of the same width: `float8` is not a typo for `float32`.
    same_width = [d for d in ELEMENT_TYPES if re.sub(r"\D", "", d) == re.sub(r"\D", "", plain)]
    hint = "" if plain.startswith(("uint", "complex")) else did_you_mean(plain, same_width)
    return hint or f"the dtypes are {', '.join(ELEMENT_TYPES)}"


def _size(word: str, path: str) -> Size:
    try:
        return parse_size(word)
    except ValueError as error:
        hint = str(error)
    if word == "...":
        hint = "'...' must come first"
    elif "<" in word:
        hint = "only the first size of an output without '...' can have '<=', as in 'int64[<=n]'"
    raise BadAnnotation(f"{quoted(word)} cannot be a size of {path}", hint)
