"""Splits C++ into tokens, and collects its preprocessor directives."""

import re
from hashlib import sha256
from typing import NamedTuple

_COMMENT = r"//(?:[^\n\\]|\\.)*|/\*.*?(?:\*/|\Z)"
_LITERAL = r"""(?:u8|[uUL])?(?:R"(?P<fence>[^\s()\\]{0,16})\(.*?\)(?P=fence)"
    | "(?:[^"\\\n]|\\.)*" | '(?:[^'\\\n]|\\.)+')"""
_TOKEN = re.compile(
    rf"""(?P<newline>\n) | (?P<skipped>\\\n|{_COMMENT})
      | {_LITERAL} | \.?[0-9](?:'?[\w.])* | \w+ | :: | \#\# | -> | \.\.\. | \S""",
    re.VERBOSE | re.DOTALL,
)
is_name = str.isidentifier


class Token(str):
    __slots__ = ("line",)
    line: int


class CppMacro(NamedTuple):
    parameters: tuple[str, ...] | None  # None for an object-like macro.
    body: tuple[Token, ...]


class LexedFile(NamedTuple):
    """A file's tokens and directives. Only `#if 0` and `#if 1` conditions are evaluated."""

    tokens: list[Token]
    includes: list[str]
    macros: dict[str, CppMacro]
    macro_words: dict[str, list[Token]]  # For each macro, the tokens of all its definitions.
    conditional_lines: set[int]  # The lines inside any `#if`.
    unparsed: list[Token]  # The `#else` and `#elif` branches left out by `_Conditional`.
    weak_names: set[str]  # The symbols that `#pragma weak` names.


def token_at(text: str, line: int) -> Token:
    token = Token(text)
    token.line = line
    return token


class _Conditional:
    """An `#if` whose `#endif` has not been reached yet."""

    def __init__(self, start: int, condition: list[Token]) -> None:
        self.start = start  # The index of the current branch's first token.
        self.is_never_compiled = condition == ["0"]
        self.is_skipped = self.is_never_compiled  # Whether the current branch is left out.
        self.skips_the_rest = condition == ["1"]  # Whether all later branches are left out.

    def next_branch(self, tokens: list[Token]) -> None:
        # If a branch leaves a bracket open, later branches would open it again, so skip them.
        branch: list[str] = [*tokens[self.start :]]
        is_balanced = all(branch.count(a) == branch.count(b) for a, b in (("{", "}"), ("(", ")")))
        self.skips_the_rest = self.is_skipped = self.skips_the_rest or not is_balanced
        self.is_never_compiled = False
        self.start = len(tokens)


class Lexer:
    def __init__(self, text: str) -> None:
        self._text = text
        self._file = LexedFile([], [], {}, {}, set(), [], set())
        self._open: list[_Conditional] = []

    def lex(self) -> LexedFile:
        line = 1
        matches: list[re.Match[str]] = []
        tokens: list[Token] = []
        for match in _TOKEN.finditer(self._text + "\n"):
            text, kind = match[0], match.lastgroup
            if kind == "newline":
                self._line(tokens, matches)
                matches, tokens = [], []
            elif kind != "skipped":
                matches.append(match)
                tokens.append(token_at(text, line))
            line += text.count("\n")
        return self._file

    def _line(self, tokens: list[Token], matches: list[re.Match[str]]) -> None:
        if tokens[:1] == ["#"]:
            self._directive(tokens[1:], matches[1:])
        elif self._is_live:
            self._file.tokens.extend(tokens)
            self._file.conditional_lines.update(token.line for token in tokens if self._open)
        elif not any(conditional.is_never_compiled for conditional in self._open):
            self._file.unparsed.extend(tokens)

    @property
    def _is_live(self) -> bool:
        return not any(conditional.is_skipped for conditional in self._open)

    def _directive(self, tokens: list[Token], matches: list[re.Match[str]]) -> None:
        file, word, rest = self._file, tokens[0] if tokens else "", tokens[1:]
        if word.startswith("if"):
            self._open.append(_Conditional(len(file.tokens), rest))
        elif word.startswith("el") and self._open:
            self._open[-1].next_branch(file.tokens)
        elif word == "endif":
            del self._open[-1:]
        elif not (rest and self._is_live):
            return
        elif word == "include":
            quoted_path = self._text[matches[1].start() : matches[-1].end()]
            file.includes.append(quoted_path[1:-1])
        elif word == "define":
            has_parameters = rest[1:2] == ["("] and matches[1].end() == matches[2].start()
            end = rest.index(Token(")")) + 1 if has_parameters and ")" in rest else 1
            names = tuple(name for name in rest[2 : end - 1] if name != ",")
            macro = CppMacro(names if end > 1 else None, tuple(rest[end:]))
            # Keep the longest of several definitions: the others are often empty fallbacks.
            if len(macro.body) > len(file.macros.setdefault(rest[0], macro).body):
                file.macros[rest[0]] = macro
            file.macro_words.setdefault(rest[0], []).extend(rest[end:])
        elif word == "pragma" and rest[0] == "weak":
            file.weak_names.update(rest[1:2])


def fingerprint(text: str) -> str:
    """Returns a digest of C++ code, ignoring comments and whitespace."""
    code = (m[0] for m in _TOKEN.finditer(text) if m.lastgroup not in ("newline", "skipped"))
    return sha256(" ".join(code).encode()).hexdigest()[:16]
