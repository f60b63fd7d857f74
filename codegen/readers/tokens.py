"""Splits a schema into tokens, on demand."""

import re
from collections.abc import Callable

from codegen.diagnostics import InputError, Position, fault, quoted

Locator = Callable[[int], Position]

_STRING = r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'"""
_TOKEN = re.compile(
    rf"""\s*(?:
        (?P<name>[A-Za-z_][A-Za-z0-9_]*)
      | (?P<number>(?:[-+]\ ?)?
            (?:0[xX][0-9a-fA-F]+|(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?j?)
            (?![A-Za-z0-9_]))
      | (?P<string>{_STRING})
      | (?P<end>\Z)
      | (?P<symbol>->|::|.)
    )""",
    re.VERBOSE | re.DOTALL,
)


class Tokens:
    """A cursor in a schema. After a call of `seek`, its attributes describe the next token."""

    __slots__ = ("_end", "kind", "locate", "source", "start", "text")

    def __init__(self, source: str, locate: Locator) -> None:
        self.source = source
        self.locate = locate

    def seek(self, offset: int) -> None:
        match = _TOKEN.match(self.source, offset)
        assert match and match.lastgroup  # The last two alternatives match anything.
        self.kind = kind = match.lastgroup
        self.text = match[kind]
        self.start, self._end = match.span(kind)

    def take(self) -> str:
        text = self.text
        self.seek(self._end)
        return text

    def accept(self, symbol: str) -> bool:
        """Consumes the next token if it is `symbol`. Returns whether it was."""
        if self.text != symbol:
            return False
        self.seek(self._end)
        return True

    def expect(self, symbol: str, purpose: str) -> None:
        if not self.accept(symbol):
            raise self.unexpected(f"'{symbol}' {purpose}")

    def name(self, what: str) -> str:
        if self.kind != "name":
            raise self.unexpected(what)
        return self.take()

    def unexpected(self, wanted: str) -> InputError:
        if self.text in ("'", '"'):
            return self.fault("this string has no closing quote", self.start)
        found = "the end of the schema" if self.kind == "end" else quoted(self.text)
        return self.fault(f"expected {wanted}, but found {found}", self.start)

    def fault(self, message: str, offset: int, note: str = "") -> InputError:
        return fault(message, self.locate(offset), note)
