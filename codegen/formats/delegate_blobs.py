"""Reads what a delegate needs from the blob that its backend made at export."""

from codegen.formats.flatbuffer import Buffer

_GRAPH_START, _GRAPH_SIZE = 10, 14  # Byte offsets in the header of an XNNPACK blob.
_GRAPH_CONSTANTS, _CONSTANT_KEY = 8, 2  # Field numbers in the flatbuffer of an XNNPACK graph.
_NAME_BYTES, _HEADER_BYTES, _ALIGNMENT = 16, 32, 16  # The layout of a block in an Ethos-U blob.


def delegate_needs(backend: str, blob: Buffer) -> tuple[list[str], int | None]:
    """Returns the names of the weights that a delegate looks up, and its scratch size if known."""
    if backend == "XnnpackBackend":
        return _xnnpack_keys(blob), 0
    if backend == "EthosUBackend" and bytes(blob.data[:15]) == b"vela_bin_stream":
        return _ethos_u_needs(blob)
    return [], None


def _xnnpack_keys(blob: Buffer) -> list[str]:
    if bytes(blob.data[4:8]) != b"XH00":  # An unknown version.
        return []
    graph = blob.part(blob.number("I", _GRAPH_START), blob.number("I", _GRAPH_SIZE))
    keys = (each.string(_CONSTANT_KEY) for each in graph.root.tables(_GRAPH_CONSTANTS))
    return list(filter(None, keys))


def _ethos_u_needs(blob: Buffer) -> tuple[list[str], int | None]:
    """Reads an Ethos-U blob, which Arm's Vela compiler writes as a sequence of named blocks."""
    keys, scratch_bytes, start = [], None, 0
    while start + _HEADER_BYTES <= blob.size:
        name = bytes(blob.data[start : start + _NAME_BYTES]).partition(b"\0")[0]
        content = blob.part(start + _HEADER_BYTES, blob.number("I", start + _NAME_BYTES))
        if blob.number("B", start + _NAME_BYTES + 4) == 1:  # The block only names its data.
            keys.append(bytes(content.data).decode(errors="replace"))
        elif name == b"scratch_size" and scratch_bytes is None:
            scratch_bytes = content.number("I", 0)
        start += _HEADER_BYTES + content.size + -content.size % _ALIGNMENT
    return keys, scratch_bytes
