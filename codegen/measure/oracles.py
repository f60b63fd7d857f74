"""Computes what a model should give, with ExecuTorch's runtime or with eager PyTorch.

These functions run in a process of their own: see `references.py`.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import torch

from codegen.formats.contents import Detail
from codegen.formats.flatbuffer import Buffer
from codegen.formats.pte import program_contents
from codegen.graph.lifting.lifter import LiftedMethod, lift
from codegen.graph.misread_views import misread_views
from codegen.graph.nodes import Kind, Node
from codegen.graph.values import Tensor, tensors_in
from codegen.measure.differences import LayerCheck
from codegen.measure.layer_checks import LayerChecker
from codegen.measure.probes import Step
from codegen.measure.replay import Replay
from codegen.targets.executorch.c.index import BuiltInOperators
from codegen.targets.executorch.c.preparing import plain_graph
from codegen.targets.executorch.checking.arrays import Array, in_memory_order
from codegen.targets.executorch.checking.cases import Values
from codegen.targets.executorch.method_reports import exported_plan_fault


def _lifted(content: bytes, method: int) -> LiftedMethod:
    program = program_contents(Buffer(memoryview(content)), Detail.PROGRAM).program
    assert program
    schema = BuiltInOperators().schema
    lifted = lift(program, schema, keeps_inputs=False).methods[method]
    for node in (each for each in lifted.graph.nodes if each.kind is Kind.KERNEL):
        if node.operator.namespace != "aten" and not schema(node.operator):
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
    loaded = Runtime.get().load_program(content)
    for values in cases:
        inputs = [
            _as_torch(values[f"input_{n}"], each) if isinstance(each, Tensor) else each
            for n, each in enumerate(graph.inputs)
        ]
        results.append(_named(loaded.load_method(graph.name).execute(inputs)))
    return results


def _calls(replay: Replay, inputs: Values) -> Iterator[Node]:
    return replay.calls(map(_as_torch, inputs.values(), tensors_in(replay.graph.inputs)))


def in_pytorch(content: bytes, method: int, cases: Sequence[Values]) -> list[Values]:
    replay, results = Replay(plain_graph(_lifted(content, method))), []
    for inputs in cases:
        list(_calls(replay, inputs))
        results.append(_named(replay.outputs()))
    return results


def layer_by_layer(content: bytes, method: int, steps: Sequence[Step]) -> LayerCheck:
    """Compares each layer's result with what PyTorch computes from the results before it."""
    replay = Replay(plain_graph(_lifted(content, method)))
    checker = LayerChecker(replay)
    for inputs, results in steps:
        checker.check(_calls(replay, inputs), results)
    own_outputs = in_pytorch(content, method, [each.inputs for each in steps])[-1]
    findings = checker.differing, checker.is_quantized, checker.has_ties
    return LayerCheck(*findings, _named(replay.outputs()), own_outputs)
