"""The sizes in an annotation such as `float32[n, 2*d]`: numbers, names and expressions of them."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

_SIGNS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.FloorDiv: "//"}
_MAX_TEXT_LENGTH = 200
_HINT = "a size is a name, a number below 10**9, or an expression of them with + - * //"
# Stands for `tensor.size(i)` in a formula: an axis declared as `2*d` gives `d = DIMENSION // 2`.
DIMENSION = "@"


class SizeOp(NamedTuple):
    sign: str
    left: Size
    right: Size


Size = int | str | SizeOp


def parse_size(text: str) -> Size:
    """Parses a size such as `2*d`. Raises ValueError, whose message is a hint for the user."""
    if text.isidentifier():
        return text
    if len(text) >= _MAX_TEXT_LENGTH:
        raise ValueError(f"a size is limited to {_MAX_TEXT_LENGTH - 1} characters")
    try:
        return _size_of(ast.parse(text, mode="eval").body)
    except SyntaxError:
        raise ValueError(_HINT) from None


def _size_of(node: ast.expr) -> Size:
    match node:
        case ast.Name(name):
            return name
        case ast.Constant(int(value)) if value < 10**9:
            return int(value)
        case ast.BinOp(_, ast.Div()):
            raise ValueError("divide with //")
        case ast.BinOp(left, sign, right) if type(sign) in _SIGNS:
            size = SizeOp(_SIGNS[type(sign)], _size_of(left), _size_of(right))
            if size.sign == "//" and (isinstance(size.right, SizeOp) or size.right == 0):
                raise ValueError("the divisor must be a single name or a positive integer")
            return size
    raise ValueError(_HINT)


def names_in(size: Size) -> Iterator[str]:
    if isinstance(size, SizeOp):
        yield from (*names_in(size.left), *names_in(size.right))
    elif isinstance(size, str):
        yield size


def substituted(size: Size, values: Mapping[str, int]) -> Size:
    if isinstance(size, SizeOp):
        return SizeOp(size.sign, substituted(size.left, values), substituted(size.right, values))
    return values.get(size, size) if isinstance(size, str) else size


def evaluated(size: Size, values: Mapping[str, int]) -> int:
    """Returns the value of a size. Division by zero gives zero."""
    if not isinstance(size, SizeOp):
        return values[size] if isinstance(size, str) else size
    a, b = evaluated(size.left, values), evaluated(size.right, values)
    return {"+": a + b, "-": a - b, "*": a * b, "//": a // b if b > 0 else 0}[size.sign]


def size_text(
    size: Size, leaf: Callable[[int | str], str] = str, divide: str = "", is_inner: bool = False
) -> str:
    """Prints a size. `leaf` prints names and numbers; `divide` names a function to use for `//`."""
    if not isinstance(size, SizeOp):
        return leaf(size)
    is_call = bool(divide) and size.sign == "//"
    left, right = (size_text(part, leaf, divide, not is_call) for part in (size.left, size.right))
    if is_call:
        return f"{divide}({left}, {right})"
    return f"({left} {size.sign} {right})" if is_inner else f"{left} {size.sign} {right}"


def solved(size: Size, name: str) -> Size | None:
    """Solves `size == DIMENSION` for `name` if that occurs once and not in a `//`; else None."""
    if list(names_in(size)).count(name) != 1:
        return None
    result: Size = DIMENSION
    while isinstance(size, SizeOp):
        is_left = name in names_in(size.left)
        sign, other = size.sign, size.right if is_left else size.left
        size = size.left if is_left else size.right
        if sign == "//":
            return None
        if sign == "-":
            result = SizeOp("+", result, other) if is_left else SizeOp("-", other, result)
        else:
            result = SizeOp("-" if sign == "+" else "//", result, other)
    return result
