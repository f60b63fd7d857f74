"""Reads text files in UTF-8, UTF-16 or UTF-32, with any line ends."""

import json
from typing import BinaryIO

from codegen import limits
from codegen.diagnostics import Position, fault, opened, quoted


def read_text(path: str) -> str:
    """Reads a file that is only searched, such as C++ source. Invalid bytes become U+FFFD."""
    with opened(path) as stream:
        return decode(read_bytes(stream, path))


def read_valid_text(path: str) -> str:
    """Reads a list or a YAML file. Raises InputError at the first invalid byte."""
    with opened(path) as stream:
        return decode_valid(read_bytes(stream, path), path)


def read_bytes(stream: BinaryIO, path: str, head: bytes = b"") -> bytes:
    """Returns `head` and the rest of the stream. Raises InputError if the file is too large."""
    data = head + stream.read(limits.TEXT_FILE_BYTES + 1)
    if len(data) > limits.TEXT_FILE_BYTES:
        size = f"{limits.TEXT_FILE_BYTES // limits.MEBIBYTE} MiB"
        raise fault(f"this file is larger than the limit of {size} for text", Position(path))
    return data


def decode(data: bytes, errors: str = "replace") -> str:
    """Returns the text, with LF line ends."""
    text = data.decode(json.detect_encoding(data), errors)
    # Files that were joined with `cat` have a byte order mark at the start of each.
    return text.replace("\r\n", "\n").replace("\r", "\n").replace("\n\ufeff", "\n")


def decode_valid(data: bytes, path: str) -> str:
    """Returns the text, with LF line ends. Raises InputError at the first invalid byte."""
    try:
        return decode(data, "strict")
    except UnicodeDecodeError as error:
        before = decode(error.object[: error.start])
        byte, encoding = error.object[error.start], error.encoding.upper()
        message = f"the byte 0x{byte:02X} is not valid {encoding}"
        hint = "if this is a text file, save it as UTF-8"
        raise fault(message, position_in(path, before, len(before)), hint) from None


def first_words(text: str) -> str:
    """Returns the start of a text, quoted, for a message about a file of the wrong kind."""
    start = " ".join(text[:1000].split())
    return quoted(f"{start[:60]}..." if len(start) > 60 else start)


def position_in(path: str, text: str, offset: int) -> Position:
    return Position(path, text.count("\n", 0, offset) + 1, offset - text.rfind("\n", 0, offset))
