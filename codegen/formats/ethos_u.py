"""Reads an Ethos-U delegate's blob, which the Vela compiler writes as a list of named blocks."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from codegen.formats.flatbuffer import Buffer

ETHOS_U_BACKEND = "EthosUBackend"
_MAGIC = b"vela_bin_stream"
_NAME_BYTES, _HEADER_BYTES, _ALIGNMENT = 16, 32, 16


class _Block(NamedTuple):
    name: bytes
    content: Buffer
    is_external: bool  # Whether `content` is only a key into the program's named data.


def _blocks(blob: Buffer) -> Iterator[_Block]:
    start = 0 if bytes(blob.data[: len(_MAGIC)]) == _MAGIC else blob.size
    while start + _HEADER_BYTES <= blob.size:
        name = bytes(blob.data[start : start + _NAME_BYTES]).partition(b"\0")[0]
        size = blob.number("I", start + _NAME_BYTES)
        is_external = blob.number("B", start + _NAME_BYTES + 4) == 1
        yield _Block(name, blob.part(start + _HEADER_BYTES, size), is_external)
        start += _HEADER_BYTES + size + -size % _ALIGNMENT


def scratch_bytes(blob: Buffer) -> int | None:
    """Returns the temporary memory that one call needs, or None if the blob does not say."""
    sizes = (b for b in _blocks(blob) if b.name == b"scratch_size" and not b.is_external)
    return next((block.content.number("I", 0) for block in sizes), None)


def named_data_keys(blob: Buffer) -> list[str]:
    return [bytes(b.content.data).decode(errors="replace") for b in _blocks(blob) if b.is_external]
