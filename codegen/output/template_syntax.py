"""Translates a template to Python. Importing Jinja for this would take a fifth of a typical run.

The tags are Jinja's: `{{ }}`, `if`, `elif`, `else`, `for`, `macro`, `set` and `include`. What they
contain is Python, so there are no filters, no `loop` variable and no `else` for a loop. Whitespace
follows Jinja's `trim_blocks` and `lstrip_blocks`, unless a tag has a `-` or ends in `+%}`.
"""

import re
from collections.abc import Callable, Iterator

_EXPRESSION = r"(?:\s*\{\{-|\{\{)(.*?)(?:-\}\}\s*|\}\})"
_STATEMENT = r"(?m)(?:\s*\{%-|^[ \t]*\{%|\{%) *(\w+) *(.*?) *(?:-%\}\s*|\+%\}|%\}\n?)"


def to_python(name: str, read: Callable[[str], str]) -> str:
    """Returns the source of `render()`, which returns the template's text and its macros by name.

    The template's variables are that function's globals. `read` returns a template's source.
    """
    body = ["_out = []", *_lines(name, read), "return ''.join(_out), locals()"]
    return "\n ".join(["def render():", *body])


def _lines(name: str, read: Callable[[str], str]) -> Iterator[str]:
    """Yields the lines of Python for one template, indented by a space for each open block."""
    first_text, *pieces = re.split(_STATEMENT, read(name))
    yield _print_statement(first_text)
    blocks: list[str] = []
    for keyword, rest, text in zip(pieces[::3], pieces[1::3], pieces[2::3], strict=True):
        indent = " " * len(blocks)
        if keyword in ("if", "for"):
            yield f"{indent}{keyword} {rest}:"
            blocks.append(keyword)
        elif keyword in ("elif", "else") and blocks[-1:] == ["if"]:
            yield f"{indent[1:]}{keyword} {rest}:"
        elif keyword == "macro":
            yield from (f"{indent}def {rest}:", f"{indent} _out = []")
            blocks.append(keyword)
        elif blocks and keyword == f"end{blocks[-1]}":
            if blocks.pop() == "macro":
                yield f"{indent}return ''.join(_out)"
        elif keyword == "set":
            yield indent + rest
        elif keyword == "include":
            yield from (indent + line for line in _lines(rest.strip('"'), read))
        else:
            raise SyntaxError(f"the template {name} has an unknown or misplaced '{keyword}'")
        yield " " * len(blocks) + _print_statement(text)
    if blocks:
        raise SyntaxError(f"the template {name} lacks an 'end{blocks[-1]}'")


def _print_statement(text: str) -> str:
    """Returns a statement that prints `text`, with the value of each `{{ }}` in it."""
    pieces = re.split(_EXPRESSION, text)
    pattern = "%s".join(literal.replace("%", "%%") for literal in pieces[::2])
    values = "".join(f"({expression})," for expression in pieces[1::2])
    return f"_out.append({pattern!r} % ({values}))" if text else "pass"
