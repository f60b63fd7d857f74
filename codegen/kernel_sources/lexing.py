"""Splits C++ into tokens, and takes out its directives."""

from __future__ import annotations

import re
from typing import NamedTuple

_COMMENT = r"//(?:[^\n\\]|\\.)*|/\*.*?(?:\*/|\Z)"
_LITERAL = r"""(?:u8|[uUL])?(?:R"(?P<fence>[^\s()\\]{0,16})\(.*?\)(?P=fence)"
    | "(?:[^"\\\n]|\\.)*" | '(?:[^'\\\n]|\\.)+')"""
_TOKEN = re.compile(
    rf"""(?P<newline>\n) | (?P<skipped>\\\n|{_COMMENT})
      | {_LITERAL} | \.?[0-9](?:'?[\w.])* | \w+ | :: | \#\# | -> | \.\.\. | \S""",
    re.VERBOSE | re.DOTALL,
)


class Token(str):
    """A token, which knows its line."""

    __slots__ = ("line",)
    line: int


class CppMacro(NamedTuple):
    parameters: tuple[str, ...] | None  # None if it takes no parentheses.
    body: tuple[Token, ...]


class LexedFile(NamedTuple):
    """Which branch of an `#if` counts is not known here, so `tokens` has all that can be read."""

    tokens: list[Token]
    includes: list[str]
    macros: dict[str, CppMacro]
    tested: set[str]  # The names in its conditions.
    conditional_lines: set[int]
    has_guard: bool  # Whether a second inclusion adds nothing.
    sets_up_includes: bool  # Whether a macro or pragma may change what later code means.


def token_at(text: str, line: int) -> Token:
    token = Token(text)
    token.line = line
    return token


def is_name(token: str) -> bool:
    return token.isidentifier()


class _Conditional:
    """An open `#if`."""

    def __init__(self, start: int, condition: list[Token]) -> None:
        self.start = start  # Of the present branch, among the tokens.
        self.is_dead = condition == ["0"]
        self.is_settled = condition == ["1"]  # Then all later branches are dead.

    def next_branch(self, tokens: list[Token]) -> None:
        # Branches that each open the same brace must not all count.
        branch: list[str] = [*tokens[self.start :]]
        is_balanced = all(branch.count(a) == branch.count(b) for a, b in (("{", "}"), ("(", ")")))
        self.is_settled = self.is_dead = self.is_settled or not is_balanced
        self.start = len(tokens)


class _Lexer:
    def __init__(self, text: str) -> None:
        self._text = text
        self._tokens: list[Token] = []
        self._includes: list[str] = []
        self._macros: dict[str, CppMacro] = {}
        self._open: list[_Conditional] = []
        self._directives: list[list[Token]] = []
        self._tested: set[str] = set()
        self._conditional_lines: set[int] = set()
        self._sets_up_includes = False

    def lex(self) -> LexedFile:
        line = 1
        matches: list[re.Match[str]] = []
        tokens: list[Token] = []
        for match in _TOKEN.finditer(self._text + "\n"):
            if match["newline"]:
                if tokens[:1] == ["#"]:
                    self._directive(tokens[1:], matches[1:])
                elif self._is_live:
                    self._tokens += tokens
                    self._conditional_lines.update(token.line for token in tokens if self._open)
                matches, tokens = [], []
            elif not match["skipped"]:
                matches.append(match)
                tokens.append(token_at(match[0], line))
            line += match[0].count("\n")
        head = [directive[:1] for directive in self._directives[:2]]
        has_guard = ["pragma", "once"] in self._directives or head in (
            [["ifndef"], ["define"]],
            [["if"], ["define"]],
        )
        return LexedFile(
            self._tokens,
            self._includes,
            self._macros,
            self._tested,
            self._conditional_lines,
            has_guard,
            self._sets_up_includes,
        )

    @property
    def _is_live(self) -> bool:
        return not any(conditional.is_dead for conditional in self._open)

    def _directive(self, tokens: list[Token], matches: list[re.Match[str]]) -> None:
        self._directives.append(tokens)
        word, rest = tokens[0] if tokens else "", tokens[1:]
        if word.startswith(("if", "el")):
            self._tested.update(rest)
        if word.startswith("if"):
            self._open.append(_Conditional(len(self._tokens), rest))
        elif word.startswith("el") and self._open:
            self._open[-1].next_branch(self._tokens)
        elif word == "endif":
            del self._open[-1:]
        elif not (rest and self._is_live):
            return
        elif word == "include":
            spelled = self._text[matches[1].start() : matches[-1].end()]
            self._includes.append(spelled[1:-1])
            self._sets_up_includes |= bool(self._macros)
        elif word == "define":
            has_parameters = rest[1:2] == ["("] and matches[1].end() == matches[2].start()
            end = rest.index(Token(")")) + 1 if has_parameters and ")" in rest else 1
            names = tuple(name for name in rest[2 : end - 1] if name != ",")
            self._macros.setdefault(
                rest[0], CppMacro(names if end > 1 else None, tuple(rest[end:]))
            )
        elif word == "undef":
            self._sets_up_includes |= rest[0] not in self._macros
        elif word == "pragma":
            self._sets_up_includes |= not {"optimize", "target", "pack", "section"}.isdisjoint(rest)


def lex(text: str) -> LexedFile:
    return _Lexer(text).lex()
