"""Lifts a program, refuses what the C target cannot compile, and runs the common passes."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from codegen.diagnostics import listed, quoted
from codegen.graph.lifting.effects import Schemas
from codegen.graph.lifting.lifter import LiftedMethod, LiftedProgram, lift
from codegen.graph.lifting.operands import label
from codegen.graph.misread_views import misread_views
from codegen.graph.nodes import Graph, Kind, Node
from codegen.graph.passes.cancelling import cancel_pairs
from codegen.graph.passes.dead_calls import drop_dead_calls
from codegen.graph.passes.folding import Folder
from codegen.graph.passes.optimising import run_passes
from codegen.graph.passes.views import make_views
from codegen.graph.refusals import CannotCompile, damaged, within
from codegen.graph.values import (
    Buffer,
    Items,
    Operand,
    Place,
    Storage,
    Tensor,
    Variable,
    tensors_in,
)
from codegen.graph.verifier import describe
from codegen.kernels.dtypes import DTYPE_NAMES
from codegen.kernels.memory import ALIGNMENT, IN_THE_ARENA
from codegen.model.dtypes import ScalarType
from codegen.model.kernels import ValueTag
from codegen.model.program import Program
from codegen.model.schema import OperatorName
from codegen.targets.executorch.method_checks import check_method, missing_kernels

_RESHAPE = OperatorName("aten", "view_copy", "out")
_USE_DIRECT = "use --target direct"
_WIDE_UNSIGNED = (ScalarType.UInt16, ScalarType.UInt32, ScalarType.UInt64)


class PreparedProgram(NamedTuple):
    lifted: LiftedProgram
    graphs: Sequence[Graph]  # An input that a method changes is also among its last outputs.


def prepare(program: Program, schemas: Schemas) -> PreparedProgram:
    """Raises CannotCompile."""
    lifted, graphs = lift(program, schemas, keeps_inputs=False), []
    passes = [drop_dead_calls, Folder().fold_constants, make_views, cancel_pairs, drop_dead_calls]
    for each in lifted.methods:
        with within(f"method {quoted(each.method.name)}"):
            _check_kind(each)
            check_method(each, program, schemas)
            graph = plain_graph(each)
            graph = replace(graph, outputs=(*graph.outputs, *_changed_inputs(graph)))
            graphs.append(run_passes(graph, passes))
    return PreparedProgram(lifted, graphs)


def plain_graph(lifted: LiftedMethod) -> Graph:
    """Returns a graph with only kernel calls and copies, and a place for each tensor."""
    return _in_one_memory(_with_true_views(_without_aliases(lifted.graph)))


def _changed_inputs(graph: Graph) -> list[Tensor]:
    written = {tensor for node in graph.nodes for tensor in node.writes}
    return [tensor for tensor in tensors_in(graph.inputs) if tensor in written]


def check_calls(program: PreparedProgram, operators: Collection[OperatorName]) -> None:
    """Refuses the operators and dtypes without a kernel that the passes have left."""
    if missing := missing_kernels(program.graphs, operators):
        if any("choose_qparams" in name for name in missing):
            hint = f"quantize it statically, with calibration, or {_USE_DIRECT}"
            raise CannotCompile("it is quantized dynamically, with scales chosen at run time", hint)
        hint = f"write each as a Python kernel for --custom-ops, or {_USE_DIRECT}"
        raise CannotCompile(f"it has no kernel for {listed(missing, len(missing))}", hint)
    for lifted, graph in zip(program.lifted.methods, program.graphs, strict=True):
        for tensor in (each for each in graph.tensors if each.dtype not in DTYPE_NAMES):
            name = label(lifted.stored[tensor], tensor.name)
            text = f"method {quoted(graph.name)}: {name} has the dtype {tensor.dtype.name}"
            dtypes = "int32 or int64" if tensor.dtype in _WIDE_UNSIGNED else "float32"
            raise CannotCompile(text, f"export that tensor in {dtypes}, or {_USE_DIRECT}")


def _check_kind(lifted: LiftedMethod) -> None:
    graph = lifted.graph
    for delegate in graph.delegates:
        text = f"it calls the delegate {quoted(delegate.backend)}"
        raise CannotCompile(text, f"export without a partitioner, or {_USE_DIRECT}")
    if any(node.kind is Kind.JUMP for node in graph.nodes):
        hint = f"use torch.where and loops in Python, which the export unrolls, or {_USE_DIRECT}"
        raise CannotCompile("it has control flow: a cond, map, scan or while_loop", hint)
    for tensor in (each for each in graph.tensors if each.is_dynamic):
        writers = (describe(graph, node) for node in graph.nodes if tensor in node.writes)
        what = next((f"the result of {each}," for each in writers), None)
        text = f"{what or label(lifted.stored[tensor], tensor.name)} has a dynamic shape"
        raise CannotCompile(text, f"export with fixed shapes, or {_USE_DIRECT}")
    for node in (each for each in graph.nodes if isinstance(each.sets, Variable)):
        text = f"{describe(graph, node)}, computes a Python number at run time"
        raise CannotCompile(text, f"keep the number in a tensor, without item(), or {_USE_DIRECT}")


def _without_aliases(graph: Graph) -> Graph:
    """Gives each alias a place. Without control flow, it always refers to the same tensor."""
    places, nodes = dict(graph.places), list[Node]()
    for node in graph.nodes:
        if isinstance(node.sets, Tensor) and node.aliased:
            if node.sets in places or node.sets.nbytes != node.aliased[0].nbytes:
                raise damaged(f"{describe(graph, node)}, has an invalid result")
            places[node.sets] = places[node.aliased[0]]
        elif node.kind in (Kind.PRIM_OP, Kind.MOVE) or node.sets:
            raise CannotCompile(f"{describe(graph, node)}, has no C code", _USE_DIRECT)
        if node.kind not in (Kind.PRIM_OP, Kind.MOVE):
            nodes.append(replace(node, sets=None, aliased=()))
    return replace(graph, nodes=tuple(nodes), places=places)


def _with_true_views(graph: Graph) -> Graph:
    """Turns each view of a channels-last tensor back into a reshape."""
    bases, places, nodes = misread_views(graph), dict(graph.places), list[Node]()

    def reshape_views(used: Iterable[Operand]) -> None:
        for view in tensors_in(used):
            if base := bases.pop(view, None):
                places[view] = Place(Buffer(Storage.TEMPORARY, view.nbytes))
                arguments = base, Items(ValueTag.INT_LIST, view.sizes), view
                nodes.append(Node(Kind.KERNEL, arguments, (base,), (view,), operator=_RESHAPE))

    for node in graph.nodes:
        reshape_views(node.reads)
        nodes.append(node)
    reshape_views(graph.outputs)
    return replace(graph, nodes=tuple(nodes), places=places)


def _in_one_memory(graph: Graph) -> Graph:
    """Puts all tensors into the arena, also the inputs and outputs that the export left out."""
    inputs = {graph.places[tensor].buffer for tensor in tensors_in(graph.inputs)}

    def moved(buffer: Buffer) -> Buffer:
        storage = buffer.storage
        if storage is Storage.UNPLANNED:
            storage = Storage.INPUT if buffer in inputs else Storage.TEMPORARY
        if storage is Storage.CONSTANT:
            return buffer
        return Buffer(storage, buffer.size, ALIGNMENT, IN_THE_ARENA)

    new = {buffer: moved(buffer) for buffer, _ in graph.places.values()}
    return replace(graph, places={t: Place(new[b], at) for t, (b, at) in graph.places.items()})
