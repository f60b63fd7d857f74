"""Finds the bytes of models that C source holds as arrays, as `xxd -i` writes them."""

from __future__ import annotations

import re
from collections.abc import Iterator

from codegen.formats.contents import DamagedModel
from codegen.readers import limits

_COMMENT = r"/\*[^*]{0,999}\*/|//.*$"
_LONGEST_START = 10_000
_BYTE = r"(?:0[xX][0-9a-fA-F]{1,2}|-?[0-9]{1,3})[uU]?"
_ITEMS = re.compile(rf"(?:\s|{_COMMENT}){{0,999}}(?:{_BYTE}\s*,\s*){{8}}", re.MULTILINE)


def arrays_in(text: str) -> Iterator[Iterator[bytes]]:
    """Yields each array of bytes, in pieces, so that the first can tell whether it is a model."""
    start = 0  # A file may be only the items, and be included between braces.
    for _ in range(limits.C_ARRAYS):
        if _ITEMS.match(text, start, start + _LONGEST_START):
            end = text.find("}", start) % (len(text) + 1)
            yield _pieces(text, start, end)
            start = end
        if not (start := text.find("{", start) + 1):
            return
    if "#include" in text[:_LONGEST_START] or re.search(r"\] *= *\{", text[:_LONGEST_START]):
        raise DamagedModel(f"its source is past the limit of {limits.C_ARRAYS:,} arrays")


def _pieces(text: str, start: int, end: int) -> Iterator[bytes]:
    items = (
        re.sub(f"(?m){_COMMENT}", "", text[start:end])
        if text.find("/", start, end) >= 0
        else text[start:end]
    )
    start, size = 0, 1024
    while start < len(items):
        end = items.find(",", start + size) % (len(items) + 1)
        words = items[start:end].replace(",", " ").split()
        try:
            values = {word: _byte(word) for word in set(words)}
        except ValueError:
            raise DamagedModel("its array has an item that is no byte") from None
        yield bytes(map(values.__getitem__, words))
        start, size = end + 1, limits.MEBIBYTE


def _byte(word: str) -> int:
    value = int(word.rstrip("uU"), 0)
    if not -128 <= value < 256:
        raise ValueError(word)
    return value & 0xFF
