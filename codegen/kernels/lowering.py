"""Turns the calls of a method's graph into layers, and runs the passes on them."""

from collections.abc import Mapping
from dataclasses import replace
from importlib import import_module
from pkgutil import iter_modules

from codegen.graph.lifting.effects import OTHER_VERSION, Schemas
from codegen.graph.nodes import Graph, Kind, Node
from codegen.graph.refusals import CannotCompile, within
from codegen.graph.values import Items, Operand, Storage, Tensor, tensors_in
from codegen.graph.verifier import describe
from codegen.graph.windows import Window
from codegen.kernels import operators
from codegen.kernels.calls import LOWERINGS, Call
from codegen.kernels.layer_graph import LoweredMethod, layer_graph
from codegen.kernels.layers import CLONE
from codegen.kernels.memory import Memory
from codegen.kernels.passes.dead_channels import without_dead_channels
from codegen.kernels.passes.fusion import fused
from codegen.kernels.passes.in_place import in_place
from codegen.kernels.passes.integer_layers import with_integer_layers
from codegen.kernels.passes.layout import with_channels_last
from codegen.kernels.quantized.convolution import with_minor_layers_marked
from codegen.kernels.user_kernels import lower_user_kernel
from codegen.lang.kernels import PythonKernel
from codegen.model.dtypes import ScalarType
from codegen.model.schema import OperatorName

for _module in iter_modules(operators.__path__):
    import_module(f"{operators.__name__}.{_module.name}")
BUILT_IN_OPERATORS = frozenset(LOWERINGS)
INVALID_CALL = "its arguments do not fit each other"


def lower_method(
    graph: Graph, schemas: Schemas, user_kernels: Mapping[OperatorName, PythonKernel]
) -> LoweredMethod:
    """`graph` has only kernel calls and copies, and a place for each tensor."""
    graph = with_channels_last(graph)
    memory, layers = Memory(graph.places), []
    read = (value for node in graph.nodes for value in node.reads)
    needed = {graph.places[each].buffer for each in tensors_in((*read, *graph.outputs))}
    needed |= {buffer for buffer in graph.buffers if buffer.storage is not Storage.TEMPORARY}
    for node in (each for each in graph.nodes if each.has_code):
        call = Call(
            replace(node, operator=CLONE) if node.kind is Kind.COPY else node, memory, needed
        )
        with within(describe(graph, node)):
            try:
                _lower_call(call, schemas, user_kernels)
                layers += call.layers()
            except (ValueError, IndexError, ZeroDivisionError, OverflowError):
                raise _invalid_call(node, graph) from None
    last = Call(Node(Kind.KERNEL, operator=CLONE), memory, needed)
    outputs = tuple(_in_the_arena(each, last) for each in graph.outputs)
    buffers = {memory.places[each].buffer for each in tensors_in(outputs)}
    layers = [*layers, *last.layers()]
    for rewrite in (with_integer_layers, fused, without_dead_channels):
        layers = list(rewrite(layers, memory, buffers))
    layers = [replace(each, multiply_adds=each.kernel.multiply_adds(each)) for each in layers]
    layers = [each.kernel.finished(each, memory) for each in with_minor_layers_marked(layers)]
    layers = in_place(layers, memory, buffers)
    return layer_graph(replace(graph, outputs=outputs), layers, memory)


def _invalid_call(node: Node, graph: Graph) -> CannotCompile:
    is_for_cortex_m = any(each.operator.namespace == "cortex_m" for each in graph.nodes)
    dtypes = [each.dtype for each in tensors_in(node.reads)]
    if is_for_cortex_m and node.operator.namespace == "aten" and dtypes[:1] == [ScalarType.Char]:
        text = "the Cortex-M backend has given it int8 tensors, and no scales"
        return CannotCompile(text, "export without that backend's passes, as quantize pairs")
    return CannotCompile(INVALID_CALL, OTHER_VERSION)


def _lower_call(
    call: Call, schemas: Schemas, user_kernels: Mapping[OperatorName, PythonKernel]
) -> None:
    node, memory = call.node, call.memory
    if node.kind is Kind.COPY:
        source, target = (
            Window(t, (Window.of(t).numel,), (1,)) for t in tensors_in(node.arguments)
        )
        call.map(target, source)
        return
    # A kernel may write its results before it has read its arguments, so they must not overlap.
    arguments, written = list(node.arguments), list(map(Window.of, node.writes))
    schema = schemas(node.operator)

    def apart(operand: Operand) -> Operand:
        if isinstance(operand, Items):
            return replace(operand, items=tuple(map(apart, operand.items)))
        if isinstance(operand, Tensor) and operand in node.reads:
            window = Window.of(operand)
            if any(memory.overlap(window, each) for each in written):
                return call.copied(window).tensor
        return operand

    for index, argument in enumerate(schema.arguments if schema else ()):
        arguments[index] = arguments[index] if argument.is_write else apart(arguments[index])
    call.node = replace(node, arguments=tuple(arguments))
    values = list(map(_plain, arguments))
    if kernel := user_kernels.get(node.operator):
        lower_user_kernel(kernel, schema, call, values)
    else:
        LOWERINGS[node.operator](call, *values)


def _plain(operand: Operand) -> object:
    if isinstance(operand, Items):
        return list(map(_plain, operand.items))
    if isinstance(operand, bytes):
        return operand.decode(errors="replace")
    return Window.of(operand) if isinstance(operand, Tensor) else operand


def _in_the_arena(output: Operand, call: Call) -> Operand:
    """Copies an output that is a constant or state, because the app may write to an output."""
    if not isinstance(output, Tensor) or call.memory.places[output].buffer.is_in_arena:
        return output
    copy = call.memory.scratch_like(output)
    call.map(copy, Window.of(output))
    return copy.tensor
