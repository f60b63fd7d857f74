"""Copies an input aside where a call might write over it, so that the input keeps its value.

That happens if the exported plan puts a result over the input, if `run_reinplace_pass` has made a
call change a view of it, or if a view of it cannot be told from a delegate's output or a custom
kernel's scratch tensor. A method that really changes an input names the input itself.
"""

from dataclasses import replace

from codegen.graph.nodes import Graph, Kind, Node
from codegen.graph.values import Buffer, Place, Storage, tensors_in


def copy_endangered_inputs(graph: Graph) -> Graph:
    if not graph.keeps_inputs:
        return graph
    inputs = dict.fromkeys(t for t in tensors_in(graph.inputs) if graph.storage(t) is Storage.INPUT)
    endangered: set[Buffer] = set()
    mutated: set[Buffer] = set()  # The method itself changes these, as `x.add_(1)` does.
    for node in graph.nodes:
        for tensor in node.changes:
            (mutated if tensor in inputs else endangered).update(graph.buffers_of(tensor))
    copied = [t for t in inputs if graph.places[t].buffer in endangered - mutated]
    # The buffer's other tensors stay together, in a temporary buffer with a copy of the input.
    places = graph.places_with_storage(copied, Storage.TEMPORARY)
    copies = []
    for tensor in copied:
        copy = replace(tensor, name=f"{tensor.name}_copy", is_dynamic=False)
        places[copy] = places[tensor]
        places[tensor] = Place(replace(graph.places[tensor].buffer, size=tensor.nbytes))
        copies.append(Node(Kind.COPY, (tensor, copy), (tensor,), (copy,)))
    return replace(graph, nodes=(*copies, *graph.nodes), places=places)
