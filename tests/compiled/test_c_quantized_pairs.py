"""--target c turns float operators between a dequantize and a quantize into integer layers."""

import os
import re
from itertools import permutations

import numpy as np
import pytest
import torch

from codegen.measure.cpus import M0, M4
from tests.support import quantized_exports
from tests.support.c_layers import assert_layers_equal
from tests.support.c_models import CHECKED, NATIVE, CModel, assert_outputs, on
from tests.support.commands import run, write
from tests.support.environment import public_files
from tests.support.quantized_programs import QuantizedProgram
from tests.support.replay import replayed

FIRST, COUNT = 1000 * int(os.environ.get("FUZZ_SEED", "0")), int(os.environ.get("C_NETWORKS", "4"))


class Pairs(QuantizedProgram):
    """Each case starts from inputs of its own, so that no case adds to another's error."""

    may_move = False  # Whether floats are moved about, which can keep a layer in floats.

    def _rest(self, scale, dtype):
        limits = torch.iinfo(dtype)
        return scale, self.zero_point() + 128 + limits.min, limits.min, limits.max, dtype

    def _dtype(self):
        return self.random.choice([torch.int8, torch.int8, torch.int8, torch.uint8])

    def activations(self, *sizes):
        x = self.ints(*sizes, dtype=self._dtype())
        is_last = x.dim() == 4 and self.random.random() < 0.5
        x = self.input(x.contiguous(memory_format=torch.channels_last) if is_last else x)
        rest = self._rest(self.random.uniform(0.005, 0.05), x.example.dtype)
        x = self.moved(x, keeps_shape=True) if self.random.random() < 0.2 else x
        x = self.call("quantized_decomposed::dequantize_per_tensor.out", x, *rest, None)
        return self.moved(x, keeps_shape=True) if self.random.random() < 0.2 * self.may_move else x

    def weights(self, *sizes, axis=0):
        values, name = self.ints(*sizes), "quantized_decomposed::dequantize_per_{}.out"
        if self.random.random() < 0.4:
            return self.call(name.format("tensor"), values, 0.003, 0, -128, 127, torch.int8, None)
        scales, zeros = torch.rand(sizes[axis]) / 200 + 0.001, torch.zeros(sizes[axis]).long()
        scales = self.random.choice([scales, scales.double()])
        rest = axis, -128, 127, torch.int8, None
        return self.call(name.format("channel"), values, scales, zeros, *rest)

    def bias(self, count):
        kind, name = self.random.randrange(3), "quantized_decomposed::dequantize_per_tensor.out"
        if kind:
            return torch.randn(count)
        ints, limits = torch.randint(-9000, 9000, [count]).int(), torch.iinfo(torch.int32)
        return self.call(name, ints, 1e-4, 0, limits.min, limits.max, torch.int32, None)

    def aten(self, name, *arguments):
        return self.call(f"aten::{name}", *arguments)

    def quantize(self, x, may_clamp=True):
        kind = self.random.randrange(4) if may_clamp else 0
        if kind > 1:
            x = self.aten("relu.out", x) if kind == 2 else self.aten("hardtanh.out", x, -0.7, 1.3)
        x = self.moved(x) if self.random.random() < 0.4 * self.may_move else x
        scale = max(x.example.abs().max().item(), 0.5) / self.random.uniform(60, 200)
        rest = self._rest(scale, self._dtype())
        return self.call("quantized_decomposed::quantize_per_tensor.out", x, *rest)

    def convolution(self, groups, inputs, outputs, is_transposed=False, rank=2):
        r = self.random
        size, stride, gap = ([r.randint(1, most) for _ in range(rank)] for most in (3, 2, 2))
        x = self.activations(r.randint(1, 2), groups * inputs, *(r.randint(5, 9) for _ in size))
        channels = (inputs, outputs) if is_transposed else (groups * outputs, inputs)
        weight = self.weights(*channels, *size, axis=int(is_transposed))
        bias = self.bias(groups * outputs) if r.random() < 0.8 else None
        shape = stride, [r.randint(0, 1) for _ in size], gap, is_transposed, [0] * rank
        return self.aten("convolution.out", x, weight, bias, *shape, groups)

    def linear(self, rows):
        x, weight = (
            self.activations(rows, 37),
            self.aten("permute_copy.out", self.weights(7, 37), [1, 0]),
        )
        if self.random.random() < 0.3:
            return self.aten("mm.out", x, weight)
        return self.aten("addmm.out", self.bias(7), x, weight, 1, 1)


def integer_cases(p):
    def image():
        return p.activations(2, 5, 7, 6)

    def product():
        return p.aten("bmm.out", p.activations(2, 5, 19), p.activations(2, 19, 3))

    return [
        *(
            p.quantize(p.convolution(*each))
            for each in [(1, 3, 8), (1, 8, 5), (6, 1, 1), (2, 4, 3), (3, 1, 2)]
        ),
        p.quantize(p.convolution(1, 4, 6, is_transposed=True)),
        p.quantize(p.convolution(1, 4, 6, rank=1)),
        *(p.quantize(p.linear(rows)) for rows in (1, 4)),
        p.quantize(product()),
        *(p.quantize(p.aten(name, image(), image(), 1)) for name in ("add.out", "sub.out")),
        p.quantize(p.aten("mul.out", image(), p.activations(1, 5, 1, 1))),
        p.quantize(p.aten("mean.out", image(), [-1, -2], True, None)),
        p.quantize(p.aten("avg_pool2d.out", image(), [7, 6], [1, 1], [0, 0], False, True, None)),
        p.quantize(p.aten("sigmoid.out", image())),
        p.quantize(p.aten("hardswish.out", image())),
        p.quantize(p.aten("linear.out", p.activations(2, 3, 9), p.weights(4, 9), p.bias(4))),
        p.quantize(p.aten("upsample_nearest2d.vec_out", image(), None, [2.0, 3.0])),
        p.quantize(p.aten("cat.out", [image(), image()], 1)),
        p.quantize(p.aten("constant_pad_nd.out", image(), [1, 2], 0.25), may_clamp=False),
    ]


def float_cases(p):
    """Their sums are ints, but they end in floats."""
    x = p.activations(1, 3, 9, 8)
    return [
        p.quantize(p.aten("avg_pool2d.out", x, [3, 3], [2, 2], [1, 1], True, False, None)),
        p.quantize(p.aten("_adaptive_avg_pool2d.out", x, [4, 3])),
        p.quantize(p.aten("tanh.out", p.convolution(1, 4, 4))),
        p.quantize(p.aten("_softmax.out", p.linear(2), 1, False)),
        p.convolution(4, 1, 1),
        p.linear(3),
    ]


def assert_within_one_step(model, path, runs, compilers):
    results = [model.run([("forward", each) for each in runs], c) for c in compilers]
    for inputs, *same in zip(runs, *results, strict=True):
        for index, expected in enumerate(replayed(path, inputs)[0]):
            actual = same[0].output(index, expected)
            if expected.is_floating_point():
                torch.testing.assert_close(actual, expected, rtol=1e-4, atol=1e-4)
            else:
                assert (actual.int() - expected.int()).abs().max() <= 1, f"output {index}"
    return results


@pytest.mark.parametrize("seed", range(FIRST, FIRST + COUNT))
def test_integer_layers_are_within_one_step_and_alike_on_every_core(seed, tmp_path):
    p = Pairs(seed)
    path = p.save(tmp_path / "net.pte", integer_cases(p))
    model = CModel(path, tmp_path / "out")
    host, dsp = assert_within_one_step(model, path, p.runs(), [CHECKED, on(M4, "-O2")])
    assert [each.data for each in host] == [each.data for each in dsp]
    assert "float" not in model.code.partition("\nextern const")[2]


@pytest.mark.parametrize("seed", range(FIRST, FIRST + COUNT))
def test_what_has_no_integer_kernel_stays_in_floats(seed, tmp_path):
    p = Pairs(seed)
    path = p.save(tmp_path / "net.pte", float_cases(p))
    model = CModel(path, tmp_path / "out")
    for compiler in (CHECKED, on(M4, "-Os")):
        assert_within_one_step(model, path, p.runs(), [compiler])
    assert not re.search(r"float net_weight", model.code), "the weights must stay int8"


@pytest.mark.parametrize("seed", range(FIRST, FIRST + COUNT))
def test_floats_may_be_moved_between_the_pairs(seed, tmp_path):
    p = Pairs(seed)
    p.may_move = True
    path = p.save(tmp_path / "net.pte", integer_cases(p) + float_cases(p))
    assert_within_one_step(CModel(path, tmp_path / "out"), path, p.runs()[:3], [CHECKED])


def test_weights_without_an_integer_form_become_floats(tmp_path):
    p, name = Pairs(0), "quantized_decomposed::{}quantize_per_channel.out"
    rest = (
        torch.rand(6) / 50 + 0.01,
        torch.tensor([-100, 0, 90, 3, 0, 127]),
        0,
        -128,
        127,
        torch.int8,
    )
    weight = p.call(name.format(""), torch.randn(6, 9), *rest)
    weight = p.aten("permute_copy.out", p.call(name.format("de"), weight, *rest, None), [1, 0])
    x = p.input(torch.randn(6, 9))
    outputs = [p.aten("mm.out", each, weight) for each in (x, p.activations(2, 9))]
    path = p.save(tmp_path / "net.pte", [*outputs, p.call(name.format(""), x, *rest)])
    model = CModel(path, tmp_path / "out")
    assert_within_one_step(model, path, p.runs()[:3], [CHECKED])
    assert model.layers.count("quantize_per_channel") == 1


@pytest.mark.parametrize("groups", [1, 2, 8])
def test_a_convolution_writes_its_result_in_any_order(groups, tmp_path):
    p, outputs = Pairs(groups), []
    p._dtype = lambda: torch.int8
    for order in p.random.sample(list(permutations(range(5))), 10):
        x, weight = p.activations(2, 8, 5, 4), p.weights(8, 8 // groups, 3, 3)
        shape = [1, 1], [1, 1], [1, 1], False, [0, 0], groups
        x = p.aten(
            "view_copy.out", p.aten("convolution.out", x, weight, None, *shape), [2, 2, 4, 5, 4]
        )
        outputs.append(p.quantize(p.aten("permute_copy.out", x, list(order))))
    x, weight = p.activations(1, 8, 5, 4), p.weights(8, 8 // groups, 3, 3)
    x = p.aten("view_copy.out", p.aten("convolution.out", x, weight, None, *shape), [2, 4, 20])
    outputs.append(p.quantize(p.aten("permute_copy.out", x, [0, 2, 1])))
    path = p.save(tmp_path / "net.pte", outputs)
    model = CModel(path, tmp_path / "out")
    assert_within_one_step(model, path, p.runs()[:2], [CHECKED, on(M4, "-O2")])


def test_dead_channels_are_removed(tmp_path):
    p, name = Pairs(0), "quantized_decomposed::{}quantize_per_tensor.out"

    def pair(x, scale):
        ints = p.call(name.format(""), x, scale, -100, -128, 127, torch.int8)
        return p.call(name.format("de"), ints, scale, -100, -128, 127, torch.int8, None)

    def weights(values):
        return p.call(
            name.format("de"), values.to(torch.int8), 0.004, 0, -128, 127, torch.int8, None
        )

    first = torch.randint(-127, 128, (16, 3, 3, 3)) * (torch.arange(16) % 4 == 1).view(16, 1, 1, 1)
    shape = [1, 1], [1, 1], [1, 1], False, [0, 0], 1
    x = pair(p.input(torch.rand(1, 3, 6, 6)), 0.01)
    x = p.aten("convolution.out", x, weights(first), torch.rand(16), *shape)
    x = pair(p.aten("relu.out", x), 0.02)
    x = pair(p.aten("mean.out", x, [-1, -2], False, None), 0.02)
    x = pair(p.aten("linear.out", x, weights(torch.randint(-127, 128, (5, 16))), None), 0.02)
    model = CModel(p.save(tmp_path / "net.pte", [x]), tmp_path / "out")
    (result,) = model.run([("forward", p.runs()[0])])
    assert_outputs(result, x.example, rtol=0, atol=0.021)
    assert "-> int8[1, 4, 6, 6]" in model.code and "int8[1, 4] -> int8[1, 5]" in model.code


def test_a_dequantize_keeps_the_state_that_it_read(tmp_path):
    p = Pairs(1)
    x, other = (p.input(p.ints(1, 4, 3, 3)) for _ in "xy")
    floats = p.call(
        "quantized_decomposed::dequantize_per_tensor.out", x, 0.1, 0, -128, 127, torch.int8, None
    )
    p.assembler.call("aten::copy_", x.slot, other.slot, False, x.slot)
    pooled = p.quantize(p.aten("mean.out", floats, [-1], False, None))
    path = p.save(tmp_path / "net.pte", [pooled, p.quantize(p.aten("neg.out", floats))])
    (result,) = CModel(path, tmp_path / "out").run([("forward", p.runs()[0])])
    assert (result.output(0, pooled.example).int() - pooled.example.int()).abs().max() <= 1


def test_keyword_spotting(tmp_path):
    folder = public_files() / "workloads" / "keyword_spotting"
    model = CModel(folder / "kws.pte", tmp_path / "out")
    (result,) = model.run([("forward", [(folder / "input.f32").read_bytes()])], on(M0, "-Os"))
    assert_outputs(result, torch.from_numpy(np.fromfile(folder / "expected.f32", "float32")))
    assert model.arena_bytes < 5_000


@pytest.mark.parametrize("is_per_channel", [False, True])
def test_an_export_with_xnnpacks_quantizer(is_per_channel, tmp_path):
    path, x = quantized_exports.saved(quantized_exports.with_pairs, is_per_channel)
    model = CModel(path, tmp_path / "out", "--model-names", f"net={path}")
    (result,) = model.run([("forward", [x])], NATIVE)
    (expected,), _ = replayed(path, [x])
    assert_outputs(result, expected, rtol=0, atol=expected.abs().max().item() / 40)
    floats = re.findall(r"^  // \d+: (.*): .*float32", model.code, re.MULTILINE)
    assert len(floats) == 2 and "conv" not in floats[0] and floats[1] == "dequantize_per_tensor"


@pytest.mark.parametrize(("core", "is_nhwc"), [("M4", False), ("M55", True)])
def test_an_export_for_cortex_m(core, is_nhwc, tmp_path):
    path, x = quantized_exports.saved(quantized_exports.for_cortex_m, core, is_nhwc)
    model = CModel(path, tmp_path / "out", "--model-names", f"net={path}")
    assert_layers_equal(model, path, [[x], [-x]], [CHECKED, on(M4, "-O2")])


def macros(model, tmp_path, *names):
    lines = "".join(f'printf("%.9g ", (double){name});' for name in names)
    text = f'#include <stdio.h>\n#include "{model.name}.h"\nint main(void) {{ {lines} }}'
    run("gcc", f"-I{model.folder}", write(tmp_path / "main.c", text), "-o", tmp_path / "main")
    return list(map(float, run(tmp_path / "main").stdout.split()))


def test_the_header_has_the_scales_of_the_pairs(tmp_path):
    p, name = Pairs(0), "quantized_decomposed::{}quantize_per_tensor.out"
    x = p.call(name.format("de"), p.input(p.ints(4)), 0.25, -3, -128, 127, torch.int8, None)
    x = p.aten("add.out", x, p.input(torch.randn(4)), 1)
    out = p.call(name.format(""), x, 0.03, 9, 0, 255, torch.uint8)
    model = CModel(p.save(tmp_path / "net.pte", [out]), tmp_path / "out")
    names = [
        f"NET_FORWARD_{port}_0_{word}"
        for port in ("INPUT", "OUTPUT")
        for word in ("SCALE", "ZERO_POINT")
    ]
    assert macros(model, tmp_path, *names) == pytest.approx([0.25, -3, 0.03, 9])
    assert "INPUT_1_SCALE" not in model.header


def test_the_header_has_the_scales_that_the_export_recorded(tmp_path):
    path = public_files() / "workloads" / "tiny" / "vww_i8io.pte"
    model = CModel(path, tmp_path / "out", "--model-names", f"net={path}")
    names = [
        f"NET_FORWARD_{port}_0_{word}"
        for port in ("INPUT", "OUTPUT")
        for word in ("SCALE", "ZERO_POINT")
    ]
    assert macros(model, tmp_path, *names) == pytest.approx([0.0316902436, -5, 0.00255222037, -128])
