"""`measure` passes a right output, fails a wrong one, and names the layer that is at fault."""

import inspect
import os
import re

import numpy as np
import pytest
import torch
from torch import nn

from codegen.diagnostics import Report
from codegen.measure import references
from codegen.measure.model import MeasuredModel
from codegen.options import Options
from codegen.selection.flags import SelectionFlags
from tests.support import cortex_m_networks, programs, quantized_exports, random_networks
from tests.support.assembled import Assembler
from tests.support.commands import command, write
from tests.support.environment import public_files
from tests.support.measuring import (
    bundled,
    measured,
    need_board,
    quick_references,  # noqa: F401
    saved_arrays,
)
from tests.support.quantized_programs import QuantizedProgram
from tests.support.toolchain import cached

FIRST = int(os.environ.get("FUZZ_SEED", 0))
SEEDS = range(FIRST, FIRST + int(os.environ.get("C_NETWORKS", 6)))
QUICK = pytest.mark.usefixtures("quick_references")
SOURCES = MeasuredModel.sources
WRONG_TANH = """
    from typing import Annotated
    import codegen
    Row = Annotated[codegen.Tensor, "float32[..., n]"]
    @codegen.kernel("aten::tanh")
    def tanh(x: Row, *, out: Row):
        for i in range(len(x)):
            out[i] = x[i] / (1.0 + abs(x[i]))
"""


def network():
    layers = nn.Linear(6, 9), nn.Softmax(1), nn.Linear(9, 7), nn.Tanh(), nn.Linear(7, 3)
    return programs.forward(nn.Sequential(*layers), [torch.randn(2, 6)])


def test_a_wrong_kernel_is_found_with_the_real_references(tmp_path):
    path, _ = programs.saved(network, tmp_path)
    kernel = write(tmp_path / "kernels.py", WRONG_TANH)
    facts, err = measured(path, "--custom-ops", kernel, "--keep", tmp_path / "kept", status=1)
    assert facts["check"]["result"] == "different" and facts["check"]["first_different_layer"] == 4
    assert "the output differs from ExecuTorch's runtime" in err
    assert "layer 4 (tanh) is the first to differ" in err
    assert not list(tmp_path.glob("kept/*.npy"))


@QUICK
@pytest.mark.parametrize(
    ("describe", "reference"),
    [
        (programs.transformer, references.RUNTIME),
        (programs.state, references.RUNTIME),
        (programs.channels_last, references.RUNTIME),
        (programs.unplanned, references.RUNTIME),
        (programs.channels_last_views, references.PYTORCH),  # The runtime misreads these.
    ],
)
def test_seeded_data_is_compared_with_a_reference(describe, reference, tmp_path):
    facts, _ = measured(programs.saved(describe, tmp_path)[0], "-O1")
    assert facts["check"]["reference"] == reference and facts["check"]["largest_difference"] < 1e-4


@QUICK
def test_a_cortex_m_export_is_compared_with_its_definitions():
    need_board()
    path, _ = quantized_exports.saved(quantized_exports.for_cortex_m, "M4", False)
    facts, _ = measured(path, "--cpu", "cortex-m4")
    assert facts["check"]["text"] == "identical to PyTorch"


def test_without_a_reference_it_says_so(tmp_path, monkeypatch):
    monkeypatch.setattr(references, "installed_package", lambda name: None)
    path, _ = programs.saved(network, tmp_path)
    status, out, err = command("measure", path)
    assert status == 0 and "output: not compared" in out and "warning: the output was not" in err
    words = "--input", *saved_arrays(tmp_path, "x", torch.ones(2, 6))
    facts, err = measured(
        path, *words, "--expected", *saved_arrays(tmp_path, "y", torch.ones(2, 3)), status=1
    )
    assert facts["check"]["first_different_layer"] is None and "only PyTorch can tell" in err


@QUICK
def test_an_output_of_only_nans_proves_nothing(tmp_path):
    p = Assembler()
    x = p.tensor(3)
    path = p.save(tmp_path / "net.pte", [x], [p.call("aten::log.out", x, p.tensor(3))])
    facts, _ = measured(path, "--input", *saved_arrays(tmp_path, "x", -torch.ones(3)))
    assert facts["check"]["result"] == "not_compared"


@QUICK
def test_each_test_case_of_a_stack_or_a_bundle_is_checked(tmp_path):
    path, case = programs.saved(programs.channels_last, tmp_path)
    xs = [inputs[0] for _, inputs in case.runs]
    ys = [case.methods["forward"](x).detach() for x in xs]
    facts, _ = measured(bundled(path, [([x], [y]) for x, y in zip(xs, ys, strict=True)]))
    assert facts["check"]["cases"] == len(xs) > 1 and facts["check"]["reference"].endswith(".bpte")
    ys[1][0, 2, 1, 3] += 0.01
    bundle = bundled(path, [([x], [y]) for x, y in zip(xs, ys, strict=True)])
    stacks = [saved_arrays(tmp_path, stem, torch.stack(v))[0] for stem, v in (("x", xs), ("y", ys))]
    for words in (["--input", bundle], ["--input", stacks[0], "--expected", stacks[1]]):
        _, err = measured(path, *words, status=1)
        assert "in test case 2" in err and "differs in 1 of 96 elements; [0, 2, 1, 3] is" in err
        assert "every layer agrees with PyTorch, whose run of this program also differs" in err
    measured(bundle, "--atol", 0.02)


@QUICK
def test_a_failed_check_names_its_layer(tmp_path):
    case = programs.forward(nn.Embedding(4, 3), [torch.tensor([1, 2])])
    path = programs.export(case, tmp_path / "net.pte")
    status, _, err = command(
        "measure", path, "--input", *saved_arrays(tmp_path, "x", torch.tensor([1, 4]))
    )
    assert status == 1 and "a check failed in layer 1 (embedding)" in err


def damage(monkeypatch, layer, change="^= 16", count=None):
    """Changes the first bytes of a layer's result, or all of them, after the layer has run."""

    def changed(self, has_hooks):
        probe = next(each for each in self.probes if each.layer == layer)
        loop = f"for (int i = 0; i < {count or probe.tensor.nbytes}; ++i)"
        statement = f"{loop} PY_AT(char, {probe.offset})[i] {change};\n"
        call = rf"(  // {layer}: .*\n(?:.*_before_.*\n)?.*\n)"
        texts = SOURCES(self, has_hooks).items()
        return {name: re.sub(call, rf"\1{statement}", text) for name, text in texts}

    monkeypatch.setattr(MeasuredModel, "sources", changed)


def wrong_expectation(path, inputs, folder):
    """Returns flags with an expected output that no model gives, so that the layers are checked."""
    given = ["--input", *saved_arrays(folder, "x", inputs), "-O1"]
    measured(path, *given, "--keep", folder / "kept")
    outputs = sorted(folder.glob("kept/*.output_*.npy"), key=lambda p: int(p.stem.split("_")[-1]))
    for each in outputs:
        array = np.load(each)
        np.save(each, np.where(array == 77, 0, 77).astype(array.dtype))
    return [*given, "--expected", *outputs]


@QUICK
@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kind", ["float", "int8"])
def test_only_a_damaged_layer_is_blamed(kind, seed, tmp_path, monkeypatch):
    torch.manual_seed(seed)
    if kind == "float":
        case = random_networks.random_network(seed)
        key = inspect.getsource(random_networks), seed, torch.__version__
        path, inputs = (
            cached(key, ".pte", lambda path: programs.export(case, path)),
            case.runs[0][1],
        )
    else:
        net, outputs = cortex_m_networks.random_network(seed)
        path, inputs = net.save(tmp_path / "net.pte", outputs), [x.example for x in net.inputs]
    words = wrong_expectation(path, inputs, tmp_path)
    _, err = measured(path, *words, status=1)
    assert "every layer agrees with PyTorch" in err
    model = MeasuredModel(
        str(path), None, Options("c", selection=SelectionFlags([str(path)])), Report()
    )
    layers = [each.layer for each in model.probes if each.tensor.element_size < 8]  # No indices.
    layer = layers[seed % len(layers)]
    damage(monkeypatch, layer)
    assert measured(path, *words, status=1)[0]["check"]["first_different_layer"] == layer


@QUICK
def test_a_layer_that_has_lost_channels_is_compared(tmp_path, monkeypatch):
    net = cortex_m_networks.CortexMNetwork(0)
    net.has_extremes, window = False, [[1, 1], [1, 1], [0, 0], [1, 1]]
    second = torch.zeros(4, 1, 1, 16, dtype=torch.int8)
    second[..., 1::4] = 60
    x = net.convolution(net.image(1, 4, 5, 5), 16, 1, window, net.ints(16, 1, 1, 4))
    path = net.save(tmp_path / "net.pte", [net.convolution(x, 4, 1, window, second)])
    words = wrong_expectation(path, [net.inputs[0].example], tmp_path)
    facts, _ = measured(path, *words, status=1)
    assert facts["layers"][0]["outputs"] == ["int8[1,4,5,5]"]
    assert facts["check"]["first_different_layer"] is None
    damage(monkeypatch, 1)
    assert measured(path, *words, status=1)[0]["check"]["first_different_layer"] == 1


@QUICK
def test_rare_roundings_pass_and_a_bias_does_not(tmp_path, monkeypatch):
    """Replaces one quantized element, and then a quarter of them, by its neighbour."""
    p, quantized = QuantizedProgram(0), (0.05, 0, -128, 127, torch.int8)
    x = p.call(
        "quantized_decomposed::quantize_per_tensor.out", p.input(torch.randn(4, 100)), *quantized
    )
    y = p.call("aten::cumsum.out", p.call("aten::flip.out", x, [0]), 1, torch.int32)
    path = p.save(tmp_path / "net.pte", [x, y])
    damage(monkeypatch, 1, "+= 1", 1)
    assert "rounded the other way" in measured(path)[0]["check"]["text"]
    measured(path, "--atol", 0, status=1)
    damage(monkeypatch, 1, "+= 1", 100)
    assert measured(path, status=1)[0]["check"]["first_different_layer"] == 1


@pytest.mark.parametrize("name", ["kws_f32", "kws_i8", "vww_i8io"])
def test_a_tiny_workload(name):
    need_board()
    stem = public_files() / "workloads" / "tiny" / name
    files = "--input", stem.with_suffix(".input"), "--expected", stem.with_suffix(".expected")
    facts, _ = measured(stem.with_suffix(".pte"), "--cpu", "cortex-m4", *files)
    assert facts["check"]["result"] == ("close" if "f32" in name else "identical")
    work = sum(each["multiply_adds"] for each in facts["layers"])
    assert round(work, -4) == (2_660_000 if "kws" in name else 7_490_000)


def pooled():
    """A quarter of its means lie exactly between two steps."""
    p, steps = QuantizedProgram(0), (0.1, 0, -128, 127, torch.int8)
    x = p.input(torch.randint(-100, 100, (1, 8, 12, 12), dtype=torch.int8))
    x = p.call("quantized_decomposed::dequantize_per_tensor.out", x, *steps, None)
    x = p.call("aten::avg_pool2d.out", x, [2, 2], [2, 2], [0, 0], False, True, None)
    return p, [p.call("quantized_decomposed::quantize_per_tensor.out", x, *steps)]


@QUICK
def test_exact_ties_may_be_many(tmp_path):
    p, outputs = pooled()
    facts, _ = measured(p.save(tmp_path / "net.pte", outputs))
    assert facts["check"]["largest_difference"] == 1 and "rounded" in facts["check"]["text"]


def after_a_norm():
    def model(x):
        y = nn.functional.layer_norm(x, [50])
        return (y.mean(1, keepdim=True).cumsum(0) + y).tanh()

    return programs.forward(model, [torch.randn(6, 50)])


def recurrent():
    def model(x, h):
        y = h + x
        h.copy_(y.tanh())
        return y

    module = programs.Function(model, h=torch.zeros(1, 5))
    return programs.forward(module, *([x] for x in torch.randn(4, 1, 5)))


@QUICK
@pytest.mark.parametrize("describe", [after_a_norm, recurrent])
def test_neither_noise_nor_state_hides_the_wrong_layer(describe, tmp_path):
    path, _ = programs.saved(describe, tmp_path)
    facts, _ = measured(path, "--custom-ops", write(tmp_path / "k.py", WRONG_TANH), status=1)
    assert "tanh" in facts["layers"][facts["check"]["first_different_layer"] - 1]["name"]


@QUICK
def test_the_cases_of_a_method_with_state_are_steps(tmp_path):
    path, case = programs.saved(recurrent, tmp_path)
    module = recurrent().methods["forward"]
    steps = [(inputs, [module(*inputs)]) for _, inputs in case.runs]
    facts, err = measured(bundled(path, steps), "--keep", tmp_path)
    assert facts["check"]["cases"] == 4 and "warning" not in err
    assert np.load(tmp_path / "recurrent.output_0.npy").shape == (3, 1, 5)
    assert "does not check the state" in measured(bundled(path, steps[:1]))[1]
    assert "test cases run in turn" in measured(bundled(path, steps[1:]), status=1)[1]
