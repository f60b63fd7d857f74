"""Follows the paths through a graph's jumps."""

from collections.abc import Callable, Iterator, Sequence

from codegen.graph.nodes import Graph, Kind, Node
from codegen.graph.values import Buffer, Storage, Value, Variable, values_in


def propagate(nodes: Sequence[Node], facts: int, step: Callable[[Node, int], int]) -> int:
    """Returns the facts that hold at the end of some path, given those at the start.

    Each fact is one bit, and `step` returns the facts after a node. In a loop it is called until
    the facts stop growing.
    """
    at_label: dict[int, int] = {}
    while True:
        current: int | None = facts  # None while no path leads here.
        passed, must_repeat = set(), False
        for node in nodes:
            if node.kind is Kind.LABEL:
                passed.add(node.target)
                if node.target in at_label:
                    current = (current or 0) | at_label[node.target]
            elif current is not None:
                current = step(node, current)
                if node.kind is Kind.JUMP and node.arguments[0] is not True:
                    known = at_label.get(node.target)
                    at_label[node.target] = (known or 0) | current
                    must_repeat |= node.target in passed and at_label[node.target] != known
                    if node.arguments[0] is False:
                        current = None
        if not must_repeat:
            return current or 0


def _label_positions(nodes: Sequence[Node]) -> dict[int, int]:
    return {node.target: i for i, node in enumerate(nodes) if node.kind is Kind.LABEL}


def loops(nodes: Sequence[Node]) -> list[range]:
    """Returns the positions of each loop's nodes, from its label to its jump. Shortest first."""
    labels = _label_positions(nodes)
    jumps = ((labels[n.target], i) for i, n in enumerate(nodes) if n.kind is Kind.JUMP)
    return sorted((range(start, end + 1) for start, end in jumps if start < end), key=len)


def branches(nodes: Sequence[Node]) -> list[tuple[range, range]]:
    """Returns the positions of the two branches of each `cond`.

    A `cond` jumps over its first branch, which ends with a jump over the second.
    """
    labels = _label_positions(nodes)
    found = []
    for position, node in enumerate(nodes):
        if node.kind is Kind.JUMP and (middle := labels[node.target]) > position + 1:
            last = nodes[middle - 1]
            if last.kind is Kind.JUMP and last.arguments[0] is False:
                found.append((range(position + 1, middle), range(middle, labels[last.target])))
    return found


def unset_reads(graph: Graph) -> Iterator[tuple[Node | None, Value]]:
    """Yields each value that some path reads before it is set, with the node. None is an output.

    Three kinds start unset: temporary buffers, aliases, and variables with no initial value.
    """
    bits: dict[Buffer | Value, int] = {}

    def bit(value: Value) -> int:
        if isinstance(value, Variable):
            return bits.setdefault(value, 1 << len(bits)) if value.initial is None else 0
        if value not in graph.places:
            return bits.setdefault(value, 1 << len(bits))
        buffer = graph.places[value].buffer
        starts_unset = buffer.storage is Storage.TEMPORARY and value.nbytes
        return bits.setdefault(buffer, 1 << len(bits)) if starts_unset else 0

    found: dict[tuple[Node | None, Value], None] = {}

    def step(node: Node, unset: int) -> int:
        written_aliases = (tensor for tensor in node.writes if tensor not in graph.places)
        found.update({(node, v): None for v in (*node.reads, *written_aliases) if bit(v) & unset})
        for value in (*node.writes, *filter(None, [node.sets])):
            unset &= ~bit(value)
        return unset

    unset = propagate(graph.nodes, -1, step)  # -1 has every bit set.
    yield from found
    yield from ((None, value) for value in values_in(graph.outputs) if bit(value) & unset)
