"""The explanation as one Markdown page."""

from __future__ import annotations

import re
from collections.abc import Sequence

from codegen.diagnostics import printable
from codegen.explain import layout
from codegen.explain.facts import OperatorFacts, Summary


def markdown(summary: Summary, operators: Sequence[OperatorFacts]) -> str:
    blocks = [f"## {_text(layout.headline(summary))}"]
    for head, *rows in layout.tables(summary):
        lines = [" | ".join(head), " | ".join([":--", *["--:"] * (len(head) - 1)])]
        lines += [" | ".join([_code(row[0]), *row[1:]]) for row in rows]
        blocks.append("\n".join(f"| {line} |" for line in lines))
    for label, names in layout.name_lists(summary):
        blocks.append(_collapsed(_text(label), [", ".join(map(_code, names))]))
    for facts in operators:
        rows = [
            [label * (i == 0), line]
            for label, ls in layout.fields(facts)
            for i, line in enumerate(ls)
        ]
        body = [_fenced("text", "\n".join(map(printable, layout.aligned(rows, 2))))] if rows else []
        for snippet in facts["code"]:
            body += [_code(snippet["file"]), _fenced("cpp", snippet["text"].rstrip())]
        blocks.append(_collapsed(f"{_code(facts['name'])}: {_text(layout.verdict(facts))}", body))
    return "\n\n".join(blocks) + "\n"


def _collapsed(title: str, body: list[str]) -> str:
    return "\n\n".join([f"<details><summary>{title}</summary>", *body, "</details>"])


def _text(text: str) -> str:
    """A character reference means nothing to HTML or to Markdown, in a table or out of one."""
    active = r"[&<>\[\]`*|\\~$@#!]|(?<![^\W_])_|_(?![^\W_])"
    return re.sub(active, lambda match: f"&#{ord(match[0])};", printable(text))


def _code(text: str) -> str:
    return f"<code>{_text(text)}</code>"


def _fenced(language: str, text: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text}\n{fence}"
