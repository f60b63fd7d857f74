"""Reads an argument's default, and checks that it fits the argument's type."""

import math
import re

from codegen import limits
from codegen.diagnostics import InputError, did_you_mean, quoted
from codegen.model.types import ENUM_ENDS, NAMED_CONSTANTS, Atom, BaseType, Default, Type
from codegen.readers.tokens import Tokens

_INTEGER_TYPES = {BaseType.INT, BaseType.SYM_INT, BaseType.SCALAR, BaseType.DEVICE_INDEX}
# PyTorch treats enums as ints, so an int may default to any constant, as in `int dtype=long`.
_ANY_CONSTANT = {name: n for names in NAMED_CONSTANTS.values() for name, n in names.items()}
_FLOAT_TYPES = {BaseType.FLOAT, BaseType.SCALAR}
_BOOLEAN_TYPES = {BaseType.BOOL, BaseType.SYM_BOOL, BaseType.SCALAR}
_ESCAPES = dict(zip("abfnrtv\\'\"", "\a\b\f\n\r\t\v\\'\"", strict=True))
_ESCAPE = r"(?s)\\([0-3][0-7][0-7]|.)"
_DEVICE = r"(cpu|cuda|meta|mps|xpu|xla|hip|hpu|ipu|mtia|lazy|vulkan)(:[0-9]{1,2})?"


def read_default(tokens: Tokens, type_: Type) -> Default:
    start, required = tokens.start, type_.required
    if not required.is_list or tokens.text == "None":
        return Default(*_atom(tokens, type_, type_))
    if not tokens.accept("["):
        if required.size is None:
            hint = "write a list in brackets; a single value needs a fixed size, as in 'int[2]'"
            raise _type_mismatch(tokens, type_, hint)
        text, value = _atom(tokens, required.element, type_)
        return Default(text, (value,) * required.size)
    items: list[tuple[str, Atom]] = []
    while not tokens.accept("]"):
        if len(items) == limits.SCHEMA_ITEMS:
            raise tokens.fault(f"a default is limited to {len(items)} elements", start)
        items.append(_atom(tokens, required.element, type_))
        if tokens.text != "]":
            tokens.expect(",", "or ']' in the default")
    if required.base is BaseType.BOOL and required.size not in (None, len(items)):
        raise tokens.fault(f"a default for '{type_}' must have {required.size} elements", start)
    return Default(f"[{','.join(text for text, _ in items)}]", tuple(value for _, value in items))


def _atom(tokens: Tokens, type_: Type, declared: Type) -> tuple[str, Atom]:
    """Reads one value of `type_`, as (text, value). Errors show the full type, `declared`."""
    text, kind = tokens.text, tokens.kind
    is_atom = isinstance(type_.base, BaseType) and not type_.required.suffixes
    base = BaseType(type_.base) if is_atom else None
    constants = NAMED_CONSTANTS.get(base, {}) if base else {}
    value: Atom
    if text == "None" and type_.is_optional:
        value = None
    elif text == "None":
        raise _type_mismatch(tokens, declared, f"to allow None, write '{type_}?'")
    elif text in ("True", "False") and base in _BOOLEAN_TYPES:
        value = text == "True"
    elif text in constants:
        value = constants[text]
    elif base in _INTEGER_TYPES and text in _ANY_CONSTANT:
        value = _ANY_CONSTANT[text]
    elif kind == "number":
        value = _number(tokens, base, declared)
    elif kind == "string" and (
        base is BaseType.STR or (base is BaseType.DEVICE and re.fullmatch(_DEVICE, text[1:-1]))
    ):
        value = re.sub(_ESCAPE, _unescape, text[1:-1]) if "\\" in text else text[1:-1]
    elif kind in ("name", "string") or text == "[":
        if base is BaseType.STR:
            raise _type_mismatch(tokens, declared, "put a string in quotes")
        words = [*constants, *(["True", "False"] if base in _BOOLEAN_TYPES else [])]
        hint = did_you_mean(text, [*words, "None"] if type_.is_optional else words)
        raise _type_mismatch(tokens, declared, hint)
    else:
        raise tokens.unexpected("a default value")
    return tokens.take(), value


def _number(tokens: Tokens, base: BaseType | None, declared: Type) -> int | float | complex:
    text = tokens.text.replace(" ", "")
    if "x" in text.lower():
        text = str(int(text, 16)) if len(text) < 64 else "9" * 65  # Fails the range check below.
    if text.endswith("j"):
        if base not in (BaseType.COMPLEX, BaseType.SCALAR) or not math.isfinite(float(text[:-1])):
            raise _type_mismatch(tokens, declared)
        return complex(0, float(text[:-1]))
    is_integer = text.lstrip("+-").isdigit()
    if is_integer and (base in _INTEGER_TYPES or base in ENUM_ENDS):
        if len(text) > 64 or not -(2**63) <= int(text) < 2**63:
            raise _type_mismatch(tokens, declared, "integers have 64 bits")
        if base in ENUM_ENDS and not 0 <= int(text) < ENUM_ENDS[base]:
            raise _type_mismatch(tokens, declared)
        return int(text)
    if base not in _FLOAT_TYPES or not math.isfinite(float(text)):
        raise _type_mismatch(tokens, declared)
    return float(text)


def _unescape(match: re.Match[str]) -> str:
    body = match[1]
    if len(body) == 3:  # An octal escape is a byte, not a character.
        return bytes([int(body, 8)]).decode("ascii", "surrogateescape")
    # As in Python, a backslash that starts no escape stands for itself.
    return _ESCAPES.get(body, match[0])


def _type_mismatch(tokens: Tokens, declared: Type, note: str = "") -> InputError:
    what = "a list default" if tokens.text == "[" else f"the default {quoted(tokens.text)}"
    return tokens.fault(f"{what} does not fit the type '{declared}'", tokens.start, note)
