"""Formats the output of `explain` as one Markdown page."""

import re
from collections.abc import Sequence

from codegen.diagnostics import printable
from codegen.explain import layout
from codegen.explain.facts import OperatorFacts, Summary


def markdown(summary: Summary, operators: Sequence[OperatorFacts], with_graphs: bool) -> str:
    blocks = [f"## {_escaped(layout.headline(summary))}"]
    for head, *rows in layout.tables(summary):
        lines = [" | ".join(head), " | ".join([":--", *["--:"] * (len(head) - 1)])]
        lines += [" | ".join([_code(row[0]), *row[1:]]) for row in rows]
        blocks.append("\n".join(f"| {line} |" for line in lines))
    blocks += map(_escaped, layout.method_notes(summary))
    for title, text in layout.graphs(summary) if with_graphs else ():
        blocks.append(_collapsed(_escaped(title), [_fenced("text", text.rstrip())]))
    for label, names in layout.name_lists(summary):
        blocks.append(_collapsed(_escaped(label), [", ".join(map(_code, names))]))
    for facts in operators:
        rows = layout.fields(facts)
        body = [_fenced("text", "\n".join(map(printable, layout.aligned(rows, 2))))] if rows else []
        for snippet in facts["code"]:
            body += [_code(snippet["file"]), _fenced("cpp", snippet["text"].rstrip())]
        title = f"{_code(facts['name'])}: {_escaped(layout.verdict(facts))}"
        blocks.append(_collapsed(title, body))
    return "\n\n".join(blocks) + "\n"


def _collapsed(title: str, body: list[str]) -> str:
    return "\n\n".join([f"<details><summary>{title}</summary>", *body, "</details>"])


def _escaped(text: str) -> str:
    """Escapes HTML and Markdown syntax as character references, which also work in tables."""
    syntax = r"[&<>\[\]`*|\\~$@#!]|(?<![^\W_])_|_(?![^\W_])"
    return re.sub(syntax, lambda match: f"&#{ord(match[0])};", printable(text))


def _code(text: str) -> str:
    return f"<code>{_escaped(text)}</code>"


def _fenced(language: str, text: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text}\n{fence}"
