"""Matches brackets, splits at commas and expands macros in lists of C++ tokens."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

from codegen.kernel_sources.lexing import CppMacro, Token, token_at

_CLOSERS = {"(": ")", "[": "]", "{": "}"}


def group_end(tokens: Sequence[str], start: int) -> int:
    """Returns the index after the bracket that closes the one at `start`."""
    opener, closer, depth = tokens[start], _CLOSERS[tokens[start]], 0
    for index in range(start, len(tokens)):
        depth += (tokens[index] == opener) - (tokens[index] == closer)
        if depth == 0:
            return index + 1
    return len(tokens)


def outermost(tokens: Sequence[str], *, has_templates: bool) -> Iterator[int]:
    """Yields the index of each token outside brackets. With `has_templates`, `<>` are brackets."""
    index = angles = 0
    while index < len(tokens):
        token = tokens[index]
        if has_templates:
            angles = max(0, angles + (token == "<") - (token == ">"))
        if not angles:
            yield index
        index = group_end(tokens, index) if token in _CLOSERS else index + 1


def split_at_commas(tokens: Sequence[Token], *, has_templates: bool) -> list[list[Token]]:
    """Splits the tokens at the commas outside brackets."""
    commas = [at for at in outermost(tokens, has_templates=has_templates) if tokens[at] == ","]
    bounds = pairwise([-1, *commas, len(tokens)])
    return [list(tokens[comma + 1 : end]) for comma, end in bounds] if tokens else []


def expanded(
    macro: CppMacro, arguments: list[list[Token]], line: int, macros: Mapping[str, CppMacro]
) -> list[Token]:
    """Returns a macro's body with the arguments, `#` and `##` applied, located at `line`."""
    names = macro.parameters or ()
    values: dict[str, Sequence[str]] = dict.fromkeys(names, ())
    values.update(zip(names, arguments, strict=False))
    if "..." in names:
        rest = arguments[names.index("...") :]
        values["__VA_ARGS__"] = [token for part in rest for token in (",", *part)][1:]
    result: list[str] = []
    previous = ""
    for token, following in zip(macro.body, [*macro.body[1:], ""], strict=False):
        piece = [] if token in ("#", "##") else list(values.get(token, [token]))
        if token in values and not {"#", "##"} & {previous, following}:
            piece = [part for word in piece for part in _constant(word, macros)]
        if previous == "#":
            piece = [f'"{" ".join(piece)}"']
        elif previous == "##" and piece and result and result[-1] != ",":
            piece[0] = result.pop() + piece[0]
        result += piece
        previous = token
    return [token_at(text, line) for text in result]


def _constant(word: str, macros: Mapping[str, CppMacro]) -> Sequence[str]:
    """Returns the body of an object-like macro, or else the word itself."""
    macro = macros.get(word)
    return macro.body if macro and macro.parameters is None else [word]
