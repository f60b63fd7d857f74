"""Reads text as people save it, whatever the locale."""

from __future__ import annotations

import codecs
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

from codegen.diagnostics import Position, fault, quoted
from codegen.readers import limits

UNDECODABLE = "\ufffd"
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
# By the zero bytes around a first character in ASCII.
_UNMARKED = {"x0x0": "utf-16-le", "0x0x": "utf-16-be", "x000": "utf-32-le", "000x": "utf-32-be"}


@contextmanager
def opened(path: str) -> Iterator[BinaryIO]:
    """A binary stream whose failures are reported as bad input."""
    try:
        with open(path, "rb") as stream:
            yield stream
    except OSError as error:
        raise fault(f"cannot read this file: {error.strerror or error}", Position(path)) from None


def read_text(path: str) -> str:
    with opened(path) as stream:
        return read_rest(stream, path)


def read_rest(stream: BinaryIO, path: str, head: bytes = b"") -> str:
    """The text of a stream from which `head` has been taken already."""
    data = bytearray(head)
    while chunk := stream.read(limits.MEBIBYTE):
        data += chunk
        if len(data) > limits.TEXT_FILE_BYTES:
            size = f"{limits.TEXT_FILE_BYTES // limits.MEBIBYTE} MiB"
            raise fault(f"this file is larger than the limit of {size} for text", Position(path))
    return decode(bytes(data))


def decode(data: bytes) -> str:
    """Bytes of a legacy code page become UNDECODABLE: harmless in a comment, refused elsewhere."""
    encoding = _encoding(data)
    text = data.decode(encoding, errors="replace")
    if encoding.startswith("utf-32-") and UNDECODABLE in text:  # Binary data that starts small.
        text = data.decode(errors="replace")
    # Marks also turn up mid-file where files were joined, and DOS tools end with Ctrl-Z.
    text = text.replace("\r\n", "\n").replace("\r", "\n").replace("\n\ufeff", "\n")
    return text.lstrip("\ufeff").rstrip("\x1a")


def _encoding(data: bytes) -> str:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    zeros = "".join("x" if byte else "0" for byte in data[:4])
    return _UNMARKED.get(zeros, "utf-8")


def first_words(text: str) -> str:
    """Returns the start of a text, quoted, for a message about a file of the wrong kind."""
    start = " ".join(text[:1000].split())
    return quoted(start[:60] + "..." * (len(start) > 60))


def position_in(path: str, text: str, offset: int) -> Position:
    return Position(path, text.count("\n", 0, offset) + 1, offset - text.rfind("\n", 0, offset))
