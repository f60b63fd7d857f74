"""Lets constants with equal bytes share one buffer."""

from dataclasses import replace
from hashlib import sha256

from codegen.graph.nodes import Graph
from codegen.graph.values import Buffer, Place, Storage


class Merger:
    """Merges the constants of one program, across its methods."""

    def __init__(self) -> None:
        self._by_digest: dict[bytes, Buffer] = {}
        self._merged: dict[Buffer, Buffer] = {}

    def merge_constants(self, graph: Graph) -> Graph:
        places = dict(graph.places)
        for tensor in graph.tensors:
            if graph.storage(tensor) is Storage.CONSTANT:
                places[tensor] = Place(self._first(places[tensor].buffer), places[tensor].offset)
        initial_values = {t: self._first(data) for t, data in graph.initial_values.items()}
        return replace(graph, places=places, initial_values=initial_values)

    def _first(self, buffer: Buffer) -> Buffer:
        if buffer not in self._merged:
            assert buffer.data is not None
            self._merged[buffer] = self._by_digest.setdefault(sha256(buffer.data).digest(), buffer)
        return self._merged[buffer]
