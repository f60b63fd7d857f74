"""Computes what a model should give, with ExecuTorch's runtime or with eager PyTorch.

These functions run in a process of their own: see `references.py`.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch

from codegen.formats.contents import Detail
from codegen.formats.flatbuffer import Buffer
from codegen.formats.pte import program_contents
from codegen.graph.lifting.lifter import LiftedMethod, lift
from codegen.graph.misread_views import misread_views
from codegen.graph.nodes import Node
from codegen.graph.values import Tensor, tensors_in
from codegen.measure.differences import Difference, LayerCheck, difference
from codegen.measure.probes import Probe
from codegen.measure.replay import Replay
from codegen.targets.executorch.c.index import BuiltInOperators
from codegen.targets.executorch.c.preparing import plain_graph
from codegen.targets.executorch.checking.arrays import Array, in_memory_order
from codegen.targets.executorch.checking.cases import Values
from codegen.targets.executorch.checking.tolerance import Tolerance
from codegen.targets.executorch.method_reports import exported_plan_fault

# A float that lies close to the middle of two steps may round either way. Few do.
_ROUNDING = ("quantize_per_tensor", "quantize_per_channel", "softmax")
_MOST_SHARE_OF_TIES = 0.02


def _lifted(content: bytes, method: int) -> LiftedMethod:
    program = program_contents(Buffer(memoryview(content)), Detail.PROGRAM).program
    assert program
    lifted, built_in = (
        lift(program, BuiltInOperators().schema, False).methods[method],
        BuiltInOperators(),
    )
    for node in lifted.graph.nodes:
        if node.operator.namespace not in ("", "aten", "executorch_prim") and not built_in.schema(
            node.operator
        ):
            raise LookupError(f"it lacks {node.operator.qualified}")
    return lifted


def _as_torch(array: Array, tensor: Tensor) -> Any:
    flat = torch.from_numpy(in_memory_order(array, tensor))
    return flat.as_strided(tensor.sizes, tensor.strides)


def _named(outputs: Sequence[Any]) -> Values:
    tensors = ((n, each) for n, each in enumerate(outputs) if isinstance(each, torch.Tensor))
    return {f"output_{n}": each.detach().numpy().copy() for n, each in tensors}


def on_the_runtime(content: bytes, method: int, cases: Sequence[Values]) -> list[Values]:
    from executorch.runtime import Runtime

    lifted = _lifted(content, method)
    graph, results = lifted.graph, []
    if misread_views(graph) or exported_plan_fault(lifted):
        raise ValueError("the exporter's memory plan makes it compute wrong results")
    if any(node.operator.namespace == "quantized_decomposed" for node in graph.nodes):
        import executorch.kernels.quantized  # noqa: F401
    known = Runtime.get().operator_registry.operator_names
    for name in (node.operator.qualified for node in graph.nodes if node.operator.name):
        if name not in known:
            raise LookupError(f"it lacks {name}")
    for values in cases:
        inputs = [
            _as_torch(values[f"input_{n}"], each) if isinstance(each, Tensor) else each
            for n, each in enumerate(graph.inputs)
        ]
        loaded = Runtime.get().load_program(content)  # Again, for a fresh state.
        results.append(_named(loaded.load_method(graph.name).execute(inputs)))
    return results


def _replay(lifted: LiftedMethod, values: Values) -> Replay:
    graph = plain_graph(lifted)
    return Replay(graph, list(map(_as_torch, values.values(), tensors_in(graph.inputs))))


def in_pytorch(content: bytes, method: int, cases: Sequence[Values]) -> list[Values]:
    lifted, results = _lifted(content, method), []
    for values in cases:
        replay = _replay(lifted, values)
        for _ in replay.steps():
            pass
        results.append(_named(replay.outputs()))
    return results


def layer_by_layer(
    content: bytes, method: int, inputs: Values, results: Sequence[tuple[Probe, Array]]
) -> LayerCheck:
    """Compares each layer's result with what PyTorch computes from the results before it."""
    lifted = _lifted(content, method)
    replay, by_name = _replay(lifted, inputs), {each[0].tensor.name: each for each in results}
    last_writers: Mapping[str, Node] = {t.name: n for n in replay.graph.nodes for t in n.writes}
    first: tuple[int, Difference] | None = None
    ties = 0
    for node in replay.steps():
        for tensor in node.writes:
            if last_writers[tensor.name] is not node or tensor.name not in by_name:
                continue
            (probe, actual), whole = by_name[tensor.name], replay.value(tensor).numpy()
            index: tuple[Any, ...] = (...,)
            if probe.kept_channels:
                dimension, channels = probe.kept_channels
                index = (*[slice(None)] * dimension, channels)
            if whole[index].shape != actual.shape or whole.dtype != actual.dtype:
                continue
            found = difference(tensor.name, actual, np.asarray(whole[index]), Tolerance())
            if _are_ties(found, node, actual):
                ties += found.mismatches
            elif found.mismatches and (first is None or probe.layer < first[0]):
                first = probe.layer, found
            whole[index] = actual
    is_quantized = any(node.operator.name in _ROUNDING for node in replay.graph.nodes)
    (own_outputs,) = in_pytorch(content, method, [inputs])
    return LayerCheck(first, is_quantized, ties, _named(replay.outputs()), own_outputs)


def _are_ties(found: Difference, node: Node, actual: Array) -> bool:
    is_rounded = node.operator.name in _ROUNDING and actual.dtype.kind in "iu"
    are_few = found.mismatches <= max(2, _MOST_SHARE_OF_TIES * found.elements)
    return is_rounded and are_few and found.largest <= 1
