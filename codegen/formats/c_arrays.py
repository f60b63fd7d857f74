"""Extracts byte arrays from C source, such as the models that `xxd -i` embeds."""

import re
from collections.abc import Iterator

from codegen import limits
from codegen.formats.contents import DamagedModel

_COMMENT = r"/\*[^*]{0,999}\*/|//.*$"
_HEAD_CHARACTERS = 10_000
_BYTE = r"(?:0[xX][0-9a-fA-F]{1,2}|-?[0-9]{1,3})[uU]?"
_ITEMS = re.compile(rf"(?:\s|{_COMMENT}){{0,999}}(?:{_BYTE}\s*,\s*){{8}}", re.MULTILINE)


def arrays_in(text: str) -> Iterator[Iterator[bytes]]:
    """Yields each byte array as lazily parsed chunks. The first chunk shows if it is a model."""
    start = 0  # Try offset 0 too: a file that is #included inside an initialiser has no braces.
    for _ in range(limits.C_ARRAYS):
        if _ITEMS.match(text, start, start + _HEAD_CHARACTERS):
            end = _find_or_end(text, "}", start)
            yield _pieces(text[start:end])
            start = end
        if not (start := text.find("{", start) + 1):
            return
    if "#include" in text[:_HEAD_CHARACTERS] or re.search(r"\] *= *\{", text[:_HEAD_CHARACTERS]):
        raise DamagedModel(f"its source is past the limit of {limits.C_ARRAYS:,} arrays")


def _find_or_end(text: str, character: str, start: int) -> int:
    index = text.find(character, start)
    return len(text) if index < 0 else index


def _pieces(items: str) -> Iterator[bytes]:
    if "/" in items:
        items = re.sub(f"(?m){_COMMENT}", "", items)
    start, size = 0, 1024
    while start < len(items):
        end = _find_or_end(items, ",", start + size)
        words = items[start:end].replace(",", " ").split()
        try:
            values = {word: _byte(word) for word in set(words)}
        except ValueError:
            raise DamagedModel("its array has an item that is not a byte") from None
        yield bytes(map(values.__getitem__, words))
        start, size = end + 1, limits.MEBIBYTE


def _byte(word: str) -> int:
    value = int(word.rstrip("uU"), 0)
    if not -128 <= value < 256:
        raise ValueError(word)
    return value & 0xFF
