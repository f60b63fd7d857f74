from dataclasses import dataclass
from typing import NamedTuple

import pytest
import torch
from torch.utils import _pytree as pytree

import codegen


@dataclass(frozen=True)
class Limits:
    low: object
    high: object


class Pair(NamedTuple):
    first: object
    second: object


def test_flat_apply_equals_the_call():
    args, kwargs = (Pair(Limits(1, 2.5), (True, None)), [], torch.Size([])), {"mode": {"a": "text"}}
    leaves, spec = codegen.flatten(args, kwargs)
    assert leaves == [1, 2.5, True, None, "text"]
    assert repr(codegen.flat_apply(lambda *a, **k: (a, k), spec, *leaves)) == repr((args, kwargs))
    with pytest.raises(TypeError, match="takes 5 leaves, but 1"):
        codegen.flat_apply(print, spec, 1)


def test_a_bad_leaf_is_named_by_its_path():
    with pytest.raises(TypeError, match=r"kwargs\['p'\]\.second\.low is a set"):
        codegen.flatten((), {"p": Pair(1, Limits({1}, 2))})


def test_follows_the_pytree_registry():
    class Box:
        def __init__(self, content):
            self.content = content

    with pytest.raises(TypeError, match=r"args\[0\]"):
        codegen.flatten([Box(1)])
    pytree.register_pytree_node(Box, lambda b: ([b.content], None), lambda c, _: Box(*c))
    leaves, spec = codegen.flatten([Box(1)])
    assert leaves == [1] and codegen.flat_apply(lambda box: box.content, spec, 7) == 7


def test_is_one_node_of_an_fx_graph():
    def clamp(x, limits):
        return x.clamp(limits.low, limits.high)

    def forward(x):
        leaves, spec = codegen.flatten((x, Limits(-1.0, 1.0)))
        return codegen.flat_apply(clamp, spec, *leaves)

    traced = torch.fx.symbolic_trace(forward)
    assert [node.op for node in traced.graph.nodes] == ["placeholder", "call_function", "output"]
    assert traced(torch.tensor([-3.0, 0.5])).tolist() == [-1.0, 0.5]
