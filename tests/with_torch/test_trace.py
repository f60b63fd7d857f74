import pytest
import torch

import codegen
from tests.support import lite
from tests.support.commands import command, generate, wrapped
from tests.support.wheels import TORCH_SCHEMAS

ONES, ZEROS = (torch.ones(2, 2),), (torch.zeros(2, 2),)


def branching(x):
    y = torch.nn.functional.linear(x, x)
    return y.relu() if y.sum() > 0 else y.tanh()


@torch.compiler.disable
def eager_only(x):
    return x.cos()


def broken_in_two(x):
    return eager_only(x.sin()).exp()


@torch.library.custom_op("traced::twice", mutates_args=())
def twice(x: torch.Tensor) -> torch.Tensor:
    return x.mul(2)


def test_only_the_paths_taken_and_only_direct_calls_are_roots():
    one, both = codegen.trace(branching, ONES), codegen.trace(branching, ONES, ZEROS)
    assert one.operators == [
        "aten::gt.Scalar",
        "aten::is_nonzero",
        "aten::linear",
        "aten::relu",
        "aten::sum",
    ]
    assert set(both.operators) - set(one.operators) == {"aten::tanh"}
    assert "aten::mm" in one.non_root_operators and not one.graphs


def test_custom_operators_count():
    assert codegen.trace(twice, ONES).operators == ["traced::twice"]


def test_a_recompilation_has_its_own_graph_and_guards():
    def relu(x):
        return x.relu()

    traced = codegen.trace(relu, ONES, ONES, (torch.ones(2, 2).double(),), compile=True)
    first, second = traced.graphs
    assert (
        first.guards[0].startswith("x is a CPU tensor of torch.float32")
        and "[2, 2]" in first.guards[0]
    )
    assert "float64" in second.guards[0] and ".relu()" in second.code
    assert first.operators == second.operators == traced.operators == ["aten::relu"]
    report = traced.report()
    assert report.index("def relu") < report.index(first.guards[0]) < report.index("def forward")


def test_operators_between_graphs_are_caught():
    traced = codegen.trace(broken_in_two, ONES, compile=True)
    assert [graph.operators for graph in traced.graphs] == [["aten::sin"], ["aten::exp"]]
    assert traced.operators == ["aten::cos", "aten::exp", "aten::sin"]


def test_a_data_dependent_branch_under_compile():
    traced = codegen.trace(branching, ONES, ZEROS, compile=True)
    assert traced.operators == codegen.trace(branching, ONES, ZEROS).operators
    assert [graph.operators for graph in traced.graphs[1:]] == [["aten::relu"], ["aten::tanh"]]


def test_the_users_compilations_are_left_as_they_were():
    def function(x):
        return x + 1

    graphs = []

    def backend(module, inputs):
        graphs.append(inputs)
        return module

    sizes = [(torch.ones(size),) for size in range(2, 5)]
    settings = torch._dynamo.config.get_config_copy()
    assert len(codegen.trace(function, *sizes, compile=True).graphs) == 2
    assert torch._C._dynamo.eval_frame._get_total_cache_entry_count(function.__code__) == 0
    compiled = torch.compile(function, backend=backend)
    compiled(*sizes[0])
    assert [len(inputs) for inputs in graphs] == [1]  # No size has been learnt to vary.
    assert len(codegen.trace(function, *sizes, compile=True).graphs) == 2
    compiled(*sizes[0])
    assert len(graphs) == 1 and torch._dynamo.config.get_config_copy() == settings


@pytest.mark.parametrize("compile", [False, True])
def test_a_traced_conv_net_generates_under_strict(compile, tmp_path):
    module, inputs = lite.example("conv net")
    traced = codegen.trace(module, tuple(inputs), compile=compile)
    traced.save(tmp_path / "trace.yaml")
    assert all(graph.guards for graph in traced.graphs) and len(traced.graphs) == compile
    flags = ["-s", TORCH_SCHEMAS, "--strict", "--select", tmp_path / "trace.yaml"]
    assert sorted(wrapped(generate(tmp_path / "out", *flags))) == traced.operators
    printed = command("explain", "aten::convolution", *flags).out
    assert "not a root; traced in ConvNet, inside aten::conv2d" in printed


def test_mistakes_get_clear_errors(monkeypatch):
    with pytest.raises(TypeError, match="a tuple of arguments"):
        codegen.trace(branching, torch.ones(2))
    monkeypatch.delattr("torch._C._dynamo.eval_frame._get_cache_entries_for_region")
    with pytest.raises(RuntimeError, match=r"_get_cache_entries_for_region, which torch .* lacks"):
        codegen.trace(branching, ONES, compile=True)
