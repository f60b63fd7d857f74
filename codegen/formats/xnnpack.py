"""Reads the names of the weights that an XNNPACK delegate's blob refers to."""

from __future__ import annotations

from codegen.formats.flatbuffer import Buffer

XNNPACK_BACKEND = "XnnpackBackend"
_MAGIC = b"XH00"
_GRAPH_START, _GRAPH_SIZE = 10, 14  # Byte offsets in the blob's header.
_GRAPH_CONSTANTS, _CONSTANT_KEY = 8, 2  # Field numbers in the graph's flatbuffer.


def named_data_keys(blob: Buffer) -> list[str]:
    """Returns the keys of the weights, or an empty list if the blob's version is unknown."""
    if blob.data[4:8] != _MAGIC:
        return []
    graph = blob.part(blob.number("I", _GRAPH_START), blob.number("I", _GRAPH_SIZE))
    keys = (each.string(_CONSTANT_KEY) for each in graph.root.tables(_GRAPH_CONSTANTS))
    return list(filter(None, keys))
