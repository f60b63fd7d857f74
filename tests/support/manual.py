"""Reads the fenced code blocks of the manual."""

import re
from typing import NamedTuple

from tests.support.environment import ROOT

DOCS = sorted((ROOT / "docs").glob("*.md"))


class Block(NamedTuple):
    language: str
    file: str  # The name in title="...", if the block shows a whole file.
    text: str


def blocks(page, language=None):
    """Returns the page's blocks in order, or only those of one language."""
    fence = r'^ *```(\w*)(?: title="(.*?)")?[^\n]*\n(.*?)^ *```'
    found = re.findall(fence, page.read_text(), re.DOTALL | re.MULTILINE)
    return [Block(*parts) for parts in found if language in (None, parts[0])]


def console_commands(page):
    """Returns each `$` command of the page's console blocks, with the output shown below it."""
    text = "".join(block.text for block in blocks(page, "console"))
    return re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", text, re.MULTILINE)
