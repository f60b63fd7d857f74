"""Runs a program's graph in eager PyTorch, to get the value of every tensor."""

import torch

from codegen.formats.contents import Detail, ModelFile
from codegen.formats.pte import read_pte
from codegen.graph.lifting.lifter import lift
from codegen.measure import replay
from codegen.model.schema import OperatorName
from codegen.targets.executorch.c.index import BuiltInOperators
from codegen.targets.executorch.c.preparing import plain_graph

_FUNCTIONAL = {
    "mean.out": "dim",
    "upsample_nearest2d.vec_out": "vec",
    **{f"{name}.out": "Tensor" for name in ("add", "sub", "mul")},
}


def program_in(path):
    with open(path, "rb") as file:
        return read_pte(ModelFile(str(path), file, Detail.PROGRAM)).program


def functional_call(name, arguments):
    operator = OperatorName.split(name)
    overload = _FUNCTIONAL.get(f"{operator.name}.{operator.overload}", "default")
    return replay.functional_call(operator, arguments, overload)


def replayed(path, inputs):
    """Returns the first method's outputs, and its tensors by their names."""
    graph = plain_graph(lift(program_in(path), BuiltInOperators().schema).methods[0])
    run = replay.Replay(graph)
    list(run.calls(each for each in inputs if isinstance(each, torch.Tensor)))
    return run.outputs(), {each.name: run.value(each) for each in graph.tensors}
