"""Reads which weights a blob of the XNNPACK backend expects to be given."""

from __future__ import annotations

from codegen.formats.flatbuffer import Buffer

XNNPACK_BACKEND = "XnnpackBackend"
_MAGIC, _GRAPH_START, _GRAPH_SIZE = b"XH00", 10, 14  # Of the header, the last two as offsets.
_GRAPH_CONSTANTS, _CONSTANT_KEY = 8, 2


def named_data_keys(blob: Buffer) -> list[str]:
    """Returns none for a blob of another version, which is left to the backend."""
    if blob.data[4:8] != _MAGIC:
        return []
    graph = blob.part(blob.number("I", _GRAPH_START), blob.number("I", _GRAPH_SIZE))
    keys = (each.string(_CONSTANT_KEY) for each in graph.root.tables(_GRAPH_CONSTANTS))
    return list(filter(None, keys))
