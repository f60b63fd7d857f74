"""Formats the output of `explain` as one Markdown page."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote

from codegen.diagnostics import printable
from codegen.explain import layout
from codegen.explain.facts import OperatorFacts, Summary
from codegen.explain.layer_table import TEXT_COLUMNS, layer_table, peak_notes
from codegen.explain.pictures import cost_picture, memory_picture

_PICTURES = {"memory": memory_picture, "cost": cost_picture}


def report_files(
    path: Path, summary: Summary, operators: Sequence[OperatorFacts], with_graphs: bool
) -> dict[Path, bytes]:
    """Returns the page, and beside it the pictures of each method."""
    files, blocks = {}, [f"## {_escaped(layout.headline(summary))}"]
    blocks += map(_table, layout.tables(summary))
    blocks += map(_escaped, layout.method_notes(summary))
    if link_map := summary["link_map"]:
        blocks += ["### The linked program, in bytes", _table(layout.link_table(link_map), 2)]
        blocks += map(_escaped, layout.link_notes(link_map))
    has_folder = path.is_file() or not path.exists()  # Not if it is a pipe or a terminal.
    for number, method in enumerate((each for each in summary["methods"] if each["layers"]), 1):
        title = layout.method_title(method)
        blocks += [f"### {_escaped(title)}", *map(_escaped, peak_notes(method))]
        for kind, draw in _PICTURES.items() if has_folder else ():
            name = f"{path.stem}.{number}.{kind}.svg"
            files[path.with_name(name)] = draw(title, method)
            blocks.append(f"![{kind} by layer]({quote(os.fsencode(name))})")
        blocks.append(_collapsed("layers", [_table(layer_table(method), TEXT_COLUMNS)]))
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
    return {path: ("\n\n".join(blocks) + "\n").encode(), **files}


def _table(table: layout.Rows, left: int = 1) -> str:
    """The first `left` columns hold text from the inputs, and the others numbers."""
    head, *rows = table
    lines = [head, [*[":--"] * left, *["--:"] * (len(head) - left)]]
    lines += [[*(cell and _code(cell) for cell in row[:left]), *row[left:]] for row in rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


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
