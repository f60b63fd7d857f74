import runpy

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
    assert report.startswith(f"Graph 1:\n    Exists because {first.reason}.\n")
    assert report.index(first.guards[0]) < report.index("def relu") < report.index("def forward")
    assert first.reason == f"example 1 is the first call of {relu.__qualname__}"
    assert second.reason.startswith("example 3 fails a guard of graph 1: tensor 'x' dtype mismatch")


def test_operators_between_graphs_are_caught():
    traced = codegen.trace(broken_in_two, ONES, compile=True)
    assert [graph.operators for graph in traced.graphs] == [["aten::sin"], ["aten::exp"]]
    assert traced.operators == ["aten::cos", "aten::exp", "aten::sin"]


def test_a_data_dependent_branch_under_compile():
    traced = codegen.trace(branching, ONES, ZEROS, compile=True)
    assert traced.operators == codegen.trace(branching, ONES, ZEROS).operators
    assert [graph.operators for graph in traced.graphs[1:]] == [["aten::relu"], ["aten::tanh"]]


def test_the_graphs_after_a_break_say_where_they_start():
    def either(x):
        if x.sum() > 0:
            return x.relu()
        return x.tanh()

    line = either.__code__.co_firstlineno + 1
    cause = f"graph break at test_trace.py:{line} (a branch on a tensor's value)"
    before, one, other = codegen.trace(either, ONES, ZEROS, compile=True).graphs
    assert before.reason.endswith(f"; it ends at a {cause}")
    assert one.reason == f"example 1 resumes either at line {line + 1}, after the {cause}"
    assert other.reason == f"example 2 resumes either at line {line + 2}, after the {cause}"


def test_a_function_with_a_break_inside_is_compiled_separately():
    graphs = codegen.trace(lambda x: broken_in_two(x + 1), ONES, compile=True).graphs
    assert "enters broken_in_two (test_trace.py:" in graphs[1].reason
    assert "because of the graph break at test_trace.py:" in graphs[1].reason


class Masked(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = torch.nn.Sequential(*(torch.nn.Linear(2, 2) for _ in range(12)))

    def forward(self, x, *, attention_mask=None):
        return self.layers(x) if attention_mask is None else self.layers(x) * attention_mask


@pytest.mark.parametrize(
    ("examples", "keywords"),
    [
        ([ONES], {"attention_mask": ONES[0]}),
        ([{"x": ONES[0], "attention_mask": ONES[0]}], {}),
        ([], {"x": ONES[0], "attention_mask": ONES[0]}),
        ([ONES], {"kwargs": {"attention_mask": ONES[0]}}),
        ([ONES, ONES], {"kwargs": [{}, {"attention_mask": ONES[0]}]}),
    ],
)
def test_keyword_inputs(examples, keywords):
    operators = codegen.trace(Masked(), *examples, **keywords).operators
    assert operators == ["aten::linear", "aten::mul.Tensor"]


def test_guards_on_modules_fold_into_a_count():
    traced = codegen.trace(Masked(), ONES, attention_mask=torch.ones(2), compile=True)
    (graph,), report = traced.graphs, traced.report()
    assert sorted(guard.split()[0] for guard in graph.input_guards[:2]) == ["attention_mask", "x"]
    assert not [guard for guard in graph.input_guards if "layers" in guard]
    assert (
        f"({len(graph.guards) - len(graph.input_guards)} guards on modules and globals)" in report
    )
    assert len(graph.guards) > 60 > len(report.splitlines())


def test_a_folder_has_graphs_that_run(tmp_path):
    x = torch.tensor([0.5, 2.0], requires_grad=True)
    traced = codegen.trace(lambda x: x.sin(), (x,), (x.detach(),), compile=True)
    (tmp_path / "report.txt").write_text("mine")
    with pytest.warns(UserWarning, match="report.txt.* overwriting"):
        traced.write_folder(tmp_path)
    names = ["graph_1.py", "graph_1_backward.py", "graph_2.py", "operators.yaml", "report.txt"]
    assert sorted(path.name for path in tmp_path.glob("[!.]*")) == names
    forward, backward = (runpy.run_path(tmp_path / name)["GraphModule"]() for name in names[:2])
    torch.testing.assert_close(forward(x), (x.sin(),))
    torch.testing.assert_close(backward(x, torch.ones(2)), (x.cos(),))
    text = (tmp_path / "graph_1.py").read_text()
    assert all(text.index(f"#   {g}") < text.index("class ") for g in traced.graphs[0].guards)
    assert command("ops", tmp_path / "operators.yaml").out == "aten::sin\n"
    codegen.trace(lambda x: x.cos(), ONES, compile=True).write_folder(tmp_path)
    assert not (tmp_path / "graph_2.py").exists()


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
    assert [len(inputs) for inputs in graphs] == [1]  # Dynamo has not marked a size as dynamic.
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
    assert "not a root operator; traced in ConvNet, inside aten::conv2d" in printed


def test_mistakes_get_clear_errors(monkeypatch):
    with pytest.raises(TypeError, match="a tuple of arguments"):
        codegen.trace(branching, torch.ones(2))
    with pytest.raises(TypeError, match="a list of 1: one for each example"):
        codegen.trace(branching, ONES, kwargs=[{}, {}])
    monkeypatch.delattr("torch._C._dynamo.eval_frame._get_cache_entries_for_region")
    with pytest.raises(RuntimeError, match=r"_get_cache_entries_for_region, which torch .* lacks"):
        codegen.trace(branching, ONES, compile=True)
