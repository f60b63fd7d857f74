"""Finds how much temporary memory a method's calls allocate, which a .pte does not record."""

from collections.abc import Mapping
from typing import NamedTuple

from codegen.graph.nodes import Graph, Kind, Node
from codegen.graph.values import Tensor
from codegen.model.kernel_sources import KernelSources
from codegen.model.kernels import LibraryKernel
from codegen.model.schema import FunctionSchema
from codegen.targets.executorch.binding import Callee
from codegen.targets.executorch.known_kernels import why_not_swept

_TOPK_ITEM_BYTES = 16  # Of the kernels that known_kernels.py covers, only topk uses this memory.
# These Cortex-M kernels of ExecuTorch allocate no temporary memory. Those in the second list did
# until ExecuTorch 1.4 gave them a `scratch` argument.
_CORTEX_M = """quantize_per_tensor dequantize_per_tensor quantized_add quantized_mul quantized_div
quantized_activation minimum maximum quantized_linear softmax transpose pad quantized_avg_pool2d
quantized_max_pool2d""".split()  # noqa: SIM905
_CORTEX_M_WITH_SCRATCH = """quantized_conv2d quantized_depthwise_conv2d quantized_transpose_conv2d
quantized_batch_matmul""".split()  # noqa: SIM905


class TempNeed(NamedTuple):
    size: int  # The most bytes that any call is known to allocate.
    unknown: list[str]  # The operators and delegates whose need is unknown.


def temp_need(graph: Graph, callees: Mapping[Node, Callee], sources: KernelSources) -> TempNeed:
    sizes = [(graph.node_name(n), _size(n, graph, callees.get(n), sources)) for n in graph.nodes]
    unknown = sorted({name for name, size in sizes if size is None})
    return TempNeed(max((size or 0 for _, size in sizes), default=0), unknown)


def _size(node: Node, graph: Graph, callee: Callee | None, sources: KernelSources) -> int | None:
    """Returns the bytes that one node allocates, or None if that is unknown."""
    if node.kind is Kind.DELEGATE:
        return graph.delegates[node.target].temp_bytes
    if callee is None:
        return None if node.kind is Kind.KERNEL else 0
    code = sources.of_operator.get(node.operator)
    if callee.kernel.position in sources.in_python:
        return 0
    if not why_not_swept(node.operator, [callee.kernel], code):
        return _topk_bytes(node) if node.operator.name == "topk" else 0
    if code:
        return None if code.asks_for_temp or code.calls_unknown_code else 0
    return 0 if _is_cortex_m_without_temp(*callee) else None


def _topk_bytes(node: Node) -> int | None:
    match node.arguments:
        case Tensor(sizes=sizes), _, int(along), *_ if -len(sizes) <= along < len(sizes):
            return _TOPK_ITEM_BYTES * sizes[along]
        case Tensor(sizes=sizes), *_:
            return _TOPK_ITEM_BYTES * max([1, *sizes])
    return None


def _is_cortex_m_without_temp(schema: FunctionSchema, kernel: LibraryKernel) -> bool:
    name, has_scratch = schema.name.name, any(a.name == "scratch" for a in schema.arguments)
    is_cortex_m = schema.name.namespace == "cortex_m" and kernel.name == f"cortex_m::{name}_out"
    return is_cortex_m and (name in _CORTEX_M or (name in _CORTEX_M_WITH_SCRATCH and has_scratch))
