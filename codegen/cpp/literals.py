"""C++ literals and comments. Text from an input passes through here, and so stays text."""

from __future__ import annotations

import math
import re

from codegen.diagnostics import printable

# A second question mark could start a trigraph.
_NEEDS_ESCAPE = re.compile(rb'["\\]|[^ -~]|(?<=\?)\?')


def utf8(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def escaped(data: bytes) -> str:
    """The inside of a string literal. Octal escapes end after three digits; hex ones never do."""

    return _NEEDS_ESCAPE.sub(_escape, data).decode("ascii")


def _escape(match: re.Match[bytes]) -> bytes:
    return b"\\" + match[0] if match[0] in b'"\\?' else b"\\%03o" % ord(match[0])


def string_literal(text: str) -> str:
    return f'"{escaped(utf8(text))}"'


def integer_literal(value: int) -> str:
    # The most negative value has no literal: the minus sign is an operator.
    return "-9223372036854775807 - 1" if value == -(2**63) else str(value)


def double_literal(value: float) -> str:
    if math.isfinite(value):
        return repr(value)
    name = "quiet_NaN" if math.isnan(value) else "infinity"
    return f"{'-' if math.copysign(1, value) < 0 else ''}std::numeric_limits<double>::{name}()"


def comment(text: str) -> str:
    """One line of ASCII that may follow `//`."""
    line = text
    if not (text.isascii() and text.isprintable()):
        line = printable(text).encode("ascii", "backslashreplace").decode()
    # A last backslash would join the next line to the comment.
    return line + "." if line.rstrip().endswith(("\\", "??/")) else line
