"""Reads what a delegate needs from the blob that its backend made at export."""

from collections.abc import Sequence
from typing import NamedTuple

from codegen.formats.flatbuffer import Buffer

_GRAPH_START, _GRAPH_SIZE = 10, 14  # Byte offsets in the header of an XNNPACK blob.
# Field numbers in the flatbuffer of an XNNPACK graph.
_GRAPH_INPUTS, _GRAPH_OUTPUTS, _GRAPH_CONSTANTS, _CONSTANT_KEY = 4, 5, 8, 2
_NAME_BYTES, _HEADER_BYTES, _ALIGNMENT = 16, 32, 16  # The layout of a block in an Ethos-U blob.


class BlobFacts(NamedTuple):
    """The fields of a `Delegate` that come from its blob."""

    named_data_keys: Sequence[str] = ()
    temp_bytes: int | None = None
    argument_counts: tuple[int, int] | None = None


def blob_facts(backend: str, blob: Buffer) -> BlobFacts:
    if backend == "XnnpackBackend":
        return _xnnpack_facts(blob)
    if backend == "EthosUBackend" and bytes(blob.data[:15]) == b"vela_bin_stream":
        return _ethos_u_facts(blob)
    return BlobFacts()


def _xnnpack_facts(blob: Buffer) -> BlobFacts:
    if bytes(blob.data[4:8]) != b"XH00":  # An unknown version.
        return BlobFacts(temp_bytes=0)
    graph = blob.part(blob.number("I", _GRAPH_START), blob.number("I", _GRAPH_SIZE)).root
    keys = (each.string(_CONSTANT_KEY) for each in graph.tables(_GRAPH_CONSTANTS))
    inputs, outputs = (len(graph.numbers(field, "I")) for field in (_GRAPH_INPUTS, _GRAPH_OUTPUTS))
    return BlobFacts(list(filter(None, keys)), 0, (inputs, outputs))


def _ethos_u_facts(blob: Buffer) -> BlobFacts:
    """Reads an Ethos-U blob, which Arm's Vela compiler writes as a sequence of named blocks."""
    keys, start = [], 0
    numbers: dict[bytes, int] = {}  # The first number of a block: a size, or a count of tensors.
    while start + _HEADER_BYTES <= blob.size:
        name = bytes(blob.data[start : start + _NAME_BYTES]).partition(b"\0")[0]
        content = blob.part(start + _HEADER_BYTES, blob.number("I", start + _NAME_BYTES))
        if blob.number("B", start + _NAME_BYTES + 4) == 1:  # The block only names its data.
            keys.append(bytes(content.data).decode(errors="replace"))
        elif name in (b"scratch_size", b"inputs", b"outputs"):
            numbers.setdefault(name, content.number("I", 0))
        start += _HEADER_BYTES + content.size + -content.size % _ALIGNMENT
    counts = numbers.get(b"inputs", 0), numbers.get(b"outputs", 0)
    return BlobFacts(keys, numbers.get(b"scratch_size"), counts if counts[1] else None)
