"""Works out what each call of a graph costs, and when each tensor is in the arena."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Mapping
from math import prod

from codegen.graph.lifetimes import Lifetime, lifetimes
from codegen.graph.nodes import Graph, Kind, Node
from codegen.graph.values import Buffer, Place, Storage, Tensor, tensors_in
from codegen.model.costs import LayerCost, MethodCosts, Role, TensorSpan

# For each product of matrices, the position of an argument whose last dimension is summed.
_PRODUCTS = {"mm": 0, "bmm": 0, "linear": 0, "addmm": 1, "baddbmm": 1, "mixed_linear": 0}
_PRODUCTS |= {"mixed_mm": 0, "quantized_linear": 0, "quantized_batch_matmul": 0}
# For each convolution, the dimension of its weight that has the output channels.
_CONVOLUTIONS = {"convolution": 0, "quantized_conv2d": 0, "quantized_depthwise_conv2d": 3}
_KNOWN_NAMESPACES = ("aten", "cortex_m", "dim_order_ops", "quantized_decomposed")


def method_costs(
    graph: Graph, layers: Mapping[Node, LayerCost], offsets: Mapping[Buffer, int]
) -> MethodCosts:
    """Adds the tensors, and the live bytes of each layer. `offsets` are those in the arena."""
    positions = [position for position, node in enumerate(graph.nodes) if node in layers]
    rows = [layers[graph.nodes[position]] for position in positions]
    live: list[list[range]] = [[] for _ in rows]
    tensors = []
    for buffer, lifetime in lifetimes(graph).items():
        if not (buffer.size and buffer in offsets):
            continue
        offset = offsets[buffer]
        for tensor, role, start, end in _occupants(graph, buffer, lifetime):
            during = range(bisect_left(positions, start), bisect_right(positions, end))
            for index in during:
                live[index].append(range(offset, offset + buffer.size))
            if during:
                numbers = rows[during[0]].number, rows[during[-1]].number
                place = offset, buffer.size
                role = "scratch" if role == "temporary" and len(during) == 1 else role
                tensors.append(TensorSpan(tensor.name, tensor.short_text, role, *place, *numbers))
    pairs = zip(rows, live, strict=True)
    return MethodCosts([row._replace(live_bytes=_covered(each)) for row, each in pairs], tensors)


def _occupants(
    graph: Graph, buffer: Buffer, lifetime: Lifetime
) -> Iterator[tuple[Tensor, Role, int, int]]:
    """Yields the tensors that fill a buffer in turn, each with its first and last position."""

    def own(tensors: Iterable[Tensor]) -> list[Tensor]:
        return [t for t in tensors if t in graph.places and graph.places[t].buffer is buffer]

    nodes = (graph.nodes[position] for position in (*lifetime.changes, *lifetime.reads))
    used = own(tensors_in((*graph.inputs, *(v for n in nodes for v in n.values), *graph.outputs)))
    written = [(p, t) for p in lifetime.changes for t in own(graph.nodes[p].writes)]
    whole = [(position, t) for position, t in written if t.nbytes == buffer.size]
    if buffer.storage is Storage.TEMPORARY and whole and whole[0] == written[0]:
        used = [whole[0][1]]
    tensor, start = max(used or own(graph.tensors), key=lambda each: each.nbytes), lifetime.first
    if not buffer.is_in_arena:
        yield tensor, "state", start, lifetime.last
        return
    role: Role = "input" if buffer.storage is Storage.INPUT else "temporary"
    for position, following in whole:
        if following is not tensor:
            yield tensor, role, start, position
            tensor, role, start = following, "temporary", position
    yield tensor, "output" if lifetime.is_output else role, start, lifetime.last


def _covered(ranges: Iterable[range]) -> int:
    total = end = 0
    for each in sorted(ranges, key=lambda each: each.start):
        total += max(0, each.stop - max(end, each.start))
        end = max(end, each.stop)
    return total


def call_costs(graph: Graph, numbers: Mapping[Node, int]) -> dict[Node, LayerCost]:
    """Describes the numbered calls to library kernels and delegates."""
    rows, seen = {}, set[Place]()
    for node, number in numbers.items():
        inputs, weight_bytes = [], 0
        for tensor in dict.fromkeys(tensors_in(node.reads)):
            if graph.storage(tensor) is not Storage.CONSTANT:
                inputs.append(tensor.short_text)
            elif graph.places[tensor] not in seen:
                seen.add(graph.places[tensor])
                weight_bytes += tensor.nbytes
        if node.kind is Kind.DELEGATE:
            weight_bytes += graph.delegates[node.target].processed.size
        outputs = [each.short_text for each in tensors_in((*node.writes, node.sets))]
        name = graph.node_name(node)
        rows[node] = LayerCost(number, name, inputs, outputs, _multiply_adds(node), weight_bytes)
    return rows


def _multiply_adds(node: Node) -> int | None:
    if node.kind is not Kind.KERNEL:
        return None if node.kind is Kind.DELEGATE else 0
    if node.operator.namespace not in _KNOWN_NAMESPACES:
        return None
    name, arguments = node.operator.name.removesuffix("_nhwc"), node.arguments
    is_transposed = arguments[6:7] == (True,) if name == "convolution" else "transpose_conv" in name
    match arguments:
        case Tensor(sizes=(_, channels, *_)) as x, Tensor() as weight, *_ if is_transposed:
            channels = x.sizes[-1] if node.operator.name.endswith("_nhwc") else channels
            return prod(x.sizes) * prod(weight.sizes) // max(channels, 1)
        case _, Tensor() as weight, *_, Tensor() as out if name in _CONVOLUTIONS:
            each_result = [n for d, n in enumerate(weight.sizes) if d != _CONVOLUTIONS[name]]
            return prod(out.sizes) * prod(each_result)
        case Tensor(), Tensor(), *_, Tensor() as out if name in _PRODUCTS:
            return prod(out.sizes) * prod(tensors_in(arguments[:2])[_PRODUCTS[name]].sizes[-1:])
    return 0
