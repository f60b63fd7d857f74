"""Prints C++ literals and comments, escaped so that text from an input never becomes code."""

import math
import re

from codegen.diagnostics import printable

# Quotes, backslashes, unprintable bytes, and the second `?` of `??`, which could start a trigraph.
_NEEDS_ESCAPE = re.compile(rb'["\\]|[^ -~]|(?<=\?)\?')


def utf8(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def escaped(data: bytes) -> str:
    """Escapes bytes for a string literal, in octal: a hex escape would swallow following digits."""
    return _NEEDS_ESCAPE.sub(_escape, data).decode("ascii")


def _escape(match: re.Match[bytes]) -> bytes:
    return b"\\" + match[0] if match[0] in b'"\\?' else b"\\%03o" % ord(match[0])


def string_literal(text: str) -> str:
    return f'"{escaped(utf8(text))}"'


def integer_literal(value: int) -> str:
    # C++ reads -2**63 as the negation of 2**63, which overflows, so print a subtraction.
    return "-9223372036854775807 - 1" if value == -(2**63) else str(value)


def double_literal(value: float) -> str:
    if math.isfinite(value):
        return repr(value)
    name = "quiet_NaN" if math.isnan(value) else "infinity"
    return f"{'-' if math.copysign(1, value) < 0 else ''}std::numeric_limits<double>::{name}()"


def comment(text: str) -> str:
    """Returns the text as one line of ASCII that is safe after `//`."""
    if text.isascii() and text.isprintable() and not text.endswith(("\\", "/", " ")):
        return text
    line = printable(text).encode("ascii", "backslashreplace").decode()
    # A trailing backslash, or its trigraph, would join the next line to the comment, so add a dot.
    return line + "." if line.rstrip().endswith(("\\", "??/")) else line
