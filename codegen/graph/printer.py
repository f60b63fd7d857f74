"""Prints a graph as text, for `explain` and for the tests of the passes.

    forward(%1: Float[2, 3]) -> (%7)
      constant %0: Float[3, 2]
      %4: Float[2, 2] = aten::mm.out(%1, %0)
      view %5: Float[4] of %4
      %7: Float[4] = aten::relu.out(%5)

Out arguments appear only on the left of `=`. `%3!` is updated in place, and `%3?` may be.
"""

from collections.abc import Callable, Iterable, Iterator

from codegen.diagnostics import printable
from codegen.graph.nodes import Graph, Kind, Node
from codegen.graph.values import Buffer, Items, Operand, Storage, Tensor, Value, Variable, values_in


def graph_text(graph: Graph, address: Callable[[Tensor], str] = lambda _: "") -> str:
    """Returns the graph's text. `address` says where a memory plan has a tensor, if anywhere."""
    return "".join(f"{printable(line)}\n" for line in _Printer(graph, address).lines())


class _Printer:
    def __init__(self, graph: Graph, address: Callable[[Tensor], str]) -> None:
        self._graph, self._address = graph, address
        self._declared: set[Value] = set()
        self._first_in: dict[Buffer, Tensor] = {}

    def lines(self) -> Iterator[str]:
        graph = self._graph
        inputs = (self._declaration(x) if isinstance(x, Tensor) else _text(x) for x in graph.inputs)
        yield f"{graph.name}({', '.join(inputs)}) -> ({', '.join(map(_text, graph.outputs))})"
        for node in graph.nodes:
            if node.kind is Kind.LABEL:
                yield f"label_{node.target}:"
            else:
                yield from self._declarations(node.reads)
                yield f"  {self._statement(node)}"
        yield from self._declarations(values_in(graph.outputs))

    def _declarations(self, values: Iterable[Value]) -> Iterator[str]:
        """Yields a line for each value that is read, and that no node has defined."""
        for value in values:
            if value in self._declared:
                continue
            if isinstance(value, Variable):
                yield f"  variable {self._declaration(value)} = {value.initial}"
            elif place := self._graph.places.get(value):
                word = "view" if place.buffer in self._first_in else place.buffer.storage.value
                yield f"  {word} {self._declaration(value)}"

    def _declaration(self, value: Value) -> str:
        if value in self._declared:
            return value.name
        self._declared.add(value)
        if isinstance(value, Variable):
            return f"{value.name}: {value.type.value}"
        text = f"{value.name}: {value.shape_text.replace(', dim order', ' in dim order')}"
        if place := self._graph.places.get(value):
            first = self._first_in.setdefault(place.buffer, value)
            if place.buffer.storage is Storage.SHARED:  # All of it is one buffer.
                del self._first_in[place.buffer]
            elif first is not value:
                offset = place.offset - self._graph.places[first].offset
                return f"{text} of {first.name}" + (f" {offset:+} bytes" if offset else "")
        return f"{text} @ {address}" if (address := self._address(value)) else text

    def _statement(self, node: Node) -> str:
        if node.kind is Kind.JUMP:
            (condition,) = node.arguments
            unless = "" if condition is False else f" unless {_text(condition)}"
            return f"jump to label_{node.target}{unless}"
        results: list[Value] = [tensor for tensor in node.writes if tensor not in node.reads]
        outs = [] if node.operator.is_inplace else results
        arguments = [_text(each, node) for each in node.arguments if not _is_among(each, outs)]
        call = f"{self._graph.node_name(node)}({', '.join(arguments)})"
        results += filter(None, [node.sets])
        return f"{', '.join(map(self._declaration, results))} = {call}" if results else call


def _is_among(operand: Operand, results: list[Value]) -> bool:
    values = list(values_in([operand]))
    return bool(values) and all(value in results for value in values)


def _text(operand: Operand, node: Node | None = None) -> str:
    if isinstance(operand, Items):
        return f"[{', '.join(_text(item, node) for item in operand.items)}]"
    if not isinstance(operand, Tensor | Variable):
        return repr(operand.decode(errors="replace") if isinstance(operand, bytes) else operand)
    if node and operand in node.changes:
        return operand.name + ("!" if operand in node.writes else "?")
    return operand.name
