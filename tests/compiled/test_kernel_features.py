"""What a kernel can ask for beyond plain loops, in PyTorch, on devices and in a wheel."""

import math

import pytest
import torch
from torch.testing import assert_close

import codegen
from codegen.lang.kernel_loader import kernels_in
from tests.compiled.custom import feature_kernels
from tests.compiled.custom.feature_kernels import FAST, LEVELS
from tests.support import exported, lite
from tests.support.commands import command, generate
from tests.support.environment import ROOT, need_program
from tests.support.toolchain import (
    CACHE,
    CPP,
    EXECUTORCH_FLAGS,
    EXECUTORCH_LIBRARIES,
    STRICT,
    link,
    objects,
    sources_in,
    torch_library,
)
from tests.support.wheels import TORCH_SCHEMAS

EXAMPLE = ROOT / "examples" / "python_kernels" / "kernels.py"
SOURCES = ["--custom-ops", feature_kernels.__file__, EXAMPLE]


@pytest.fixture(scope="module")
def ops():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ATEN_CODEGEN_CACHE", str(CACHE / "load"))
        patch.setenv("CXX", "g++")  # For its optimiser and its OpenMP.
        return codegen.load("features", ops=feature_kernels.ALL)


@pytest.fixture(scope="module")
def examples():
    kernels = [k for k in kernels_in(str(EXAMPLE))[0] if "backward" not in k.name.name]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ATEN_CODEGEN_CACHE", str(CACHE / "load"))
        return codegen.load("examples", ops=kernels, extra_cflags=["-O0"])


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def gated(x):
    a, b = x.double().chunk(2, -1)
    return (torch.nn.functional.silu(a) * b).to(x.dtype)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
def test_any_rank_any_strides_and_half_precision(ops, dtype):
    x = torch.randn(3, 4, 5, 74, dtype=dtype)
    views = [x, x[0, 0, 0], x[:, 1:3], x.permute(2, 0, 1, 3), x.transpose(1, 3), x[:, :0]]
    large = torch.randn(7, 300, 256, dtype=dtype)  # Threads share this one.
    for each in [*views, x[:1, :, :1].expand(2, 4, 3, 74), large, large[:, ::2]]:
        assert_close(ops.silu_and_mul(each), gated(each))


def test_a_size_expression_is_checked(ops):
    with pytest.raises(RuntimeError, match=r"of 'x' must be 2 ?\* ?d = 6, but is 7"):
        ops.silu_and_mul(torch.ones(2, 7))


def test_sizes_stay_symbolic(ops):
    class Model(torch.nn.Module):
        def forward(self, x):
            return ops.silu_and_mul(x) + 1

    graphs = []
    compiled = torch.compile(
        Model(), fullgraph=True, dynamic=True, backend=lambda g, _: graphs.append(g) or g
    )
    shapes = {"x": {0: torch.export.Dim("batch"), 1: 2 * torch.export.Dim("d", min=2, max=99)}}
    program = torch.export.export(Model(), (torch.ones(3, 8),), dynamic_shapes=shapes).module()
    for x in (torch.randn(3, 8), torch.randn(5, 12), torch.randn(9, 30)):
        assert_close(compiled(x), gated(x) + 1)
        assert_close(program(x), gated(x) + 1)
    assert len(graphs) == 1


def every_kind_of_float():
    bits = torch.arange(-(2**31), 2**31, 2053).int().view(torch.float32)
    special = torch.tensor([0.0, -0.0, 1.0, -1.0, math.inf, -math.inf, math.nan])
    return torch.cat([bits, special, torch.linspace(-100, 100, 400_001)])


def test_fast_functions_keep_their_stated_error(ops):
    x = every_kind_of_float()
    for name, found in zip(FAST, ops.fast(x), strict=True):
        exact = getattr(torch, name)(x.double()).float()
        near = (x.abs() < 1e8) | ~x.isfinite() if name in ("sin", "cos") else x == x.nan_to_num()
        floor = {"exp": 3e-38, "sin": 1e-7, "cos": 1e-7}.get(name, 1e-44)
        near |= ~x.isfinite()
        assert_close(
            found[near],
            exact[near],
            rtol=4e-7,
            atol=floor,
            equal_nan=True,
            msg=lambda m, name=name: f"{name}: {m}",
        )


def test_narrow_floats_convert_as_torchs_do(ops):
    x = every_kind_of_float()
    for found, dtype in zip(ops.narrow(x), (torch.float16, torch.bfloat16), strict=True):
        assert_close(found, x.to(dtype), rtol=0, atol=0, equal_nan=True)
        every = torch.arange(-(2**15), 2**15).short().view(dtype)
        assert_close(ops.widen(every), every.float(), rtol=0, atol=0, equal_nan=True)
        middles = every.float()[:-1] / 2 + every.float()[1:] / 2
        ties = ops.narrow(middles)[dtype == torch.bfloat16]
        assert_close(ties, middles.to(dtype), rtol=0, atol=0, equal_nan=True)


def dequantized(packed, offsets):
    levels = torch.stack([packed & 15, packed >> 4], -1).flatten(-2).long()
    return torch.tensor(LEVELS)[levels] + offsets, levels.flatten().bincount(minlength=16)


def test_tables_arrays_optionals_and_an_output_that_slices_share(ops):
    packed = torch.randint(256, (3, 4000, 10), dtype=torch.uint8)
    offsets = torch.arange(-300, 300, 30, dtype=torch.int16)
    assert_close(ops.dequantize(packed, 20), dequantized(packed, 0))
    assert_close(ops.dequantize(packed, 20, offsets), dequantized(packed, offsets))
    out, counts = torch.ones(2, 20), torch.ones(16, dtype=torch.long)
    feature_kernels.dequantize(packed[0, :2], 20, offsets, out=out, counts=counts)
    assert_close((out, counts), dequantized(packed[0, :2], offsets))
    with pytest.raises(RuntimeError, match="of 'offsets' must be k = 20, but is 19"):
        ops.dequantize(packed, 20, offsets[1:])
    with pytest.raises(RuntimeError, match="out of range"):
        ops.dequantize(packed, 21)


def test_one_number_for_each_slice_and_a_divided_size(ops):
    x = torch.randn(3, 4, 6)
    for variance in (torch.rand(3, 4), torch.rand(4, 3).t(), torch.tensor(4.0).expand(3, 4)):
        expected = x.view(3, 4, 3, 2).amax(-1) * variance.rsqrt()[..., None]
        assert_close(ops.pooled(x, variance, 2), expected)
    with pytest.raises(RuntimeError, match="divided by 'step', which is zero"):
        ops.pooled(x, variance, 0)


@pytest.mark.parametrize("dtype", [torch.int8, torch.uint8])
def test_sums_over_rows_of_bytes(ops, dtype):
    zero = torch.tensor(-7)
    for n in (0, 1, 32, 33, 64, 65, 97, 300):
        wide, x = torch.randint(256, (3, 2 * n)).to(dtype), torch.randint(-8, 9, (n,)).float()
        for weight in (wide[:, :n], wide[:, ::2]):
            expected = (weight[:, 1:].float() + 7) @ x[1:]  # No order of these sums rounds.
            assert torch.equal(ops.quantized_dot(weight, zero, x), expected)


def test_reordered_loops_treat_nan_as_python_does(ops):
    for place in (0, 5, 40, 69):
        x, expected = torch.arange(35.0, -35.0, -1), torch.empty(5)
        x[place] = math.nan
        feature_kernels.summary(x, out=expected)
        assert_close(ops.summary(x), expected, rtol=0, atol=0, equal_nan=True)


def test_a_thread_reports_its_error(ops):
    x, places = torch.randn(100), torch.randint(-100, 100, (300_000,))
    assert_close(ops.gather(x, places), x[places])
    places[-1] = 100
    with pytest.raises(RuntimeError, match="out of range"):
        ops.gather(x, places)


def test_writing_in_place(ops):
    def twice(total, x):
        ops.accumulate(total, x)
        return ops.accumulate(total, x)

    for function in (twice, torch.compile(twice, fullgraph=True, backend="aot_eager")):
        total = torch.ones(6)
        assert function(total[::2], torch.arange(3.0)).tolist() == [1, 2, 3]
        assert total.tolist() == [1, 1, 3, 1, 5, 1] and total._version > 0
    with pytest.raises(RuntimeError, match="'total' shares memory"):
        ops.accumulate(total, total)
    torch.library.opcheck(torch.ops.features.accumulate.default, (total, total.clone()))


class Doubling(torch.nn.Module):
    def forward(self, x):
        y = x + 1
        torch.ops.features.double_(y)
        return y


def test_a_kernel_without_outputs(ops, tmp_path):
    x = torch.randn(300, 400).t()
    for model in (Doubling(), torch.compile(Doubling(), fullgraph=True, backend="aot_eager")):
        assert_close(model(x), (x + 1) * 2)
    torch.library.opcheck(torch.ops.features.double_.default, (x,))
    flags = ["--target", "executorch", "--strict", *SOURCES, "--select", "features::double_"]
    refused = command("generate", *flags, "-d", tmp_path)
    assert refused.status == 1 and "add an output" in refused.err


def test_a_python_derivative(ops):
    x = torch.randn(5, dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(ops.powered, (x, 1.5))
    assert torch.autograd.gradgradcheck(ops.powered, (x,))
    torch.library.opcheck(torch.ops.features.powered.default, (x,))


def test_autocast_gives_a_dtype_that_the_kernel_takes(ops):
    x, weight = torch.randn(4, requires_grad=True), torch.randn(6, 4)

    def model(x):
        y = torch.nn.functional.linear(x, weight)
        return ops.powered(y), ops.silu_and_mul(y)

    for function in (model, torch.compile(model, fullgraph=True, backend="eager")):
        with torch.autocast("cpu", torch.bfloat16):
            widened, kept = function(x)
        assert (widened.dtype, kept.dtype) == (torch.float32, torch.bfloat16)
        assert_close(widened, model(x)[0], rtol=0.1, atol=0.1)
        assert torch.autograd.grad(widened.sum(), x)[0].any()


class Everything(torch.nn.Module):
    """Uses each feature. Both caches are written in place."""

    def __init__(self):
        super().__init__()
        # ExecuTorch saves no values for a buffer that is written.
        self.register_buffer("cache", torch.zeros(2, 6, 16))
        self.register_buffer("total", torch.zeros(8))

    def forward(self, x, packed, scales, positions, boxes, scores):
        gate = torch.ops.features.silu_and_mul(x.half()).float()
        torch.ops.examples.update_cache(self.cache, gate, positions)
        torch.ops.features.accumulate(self.total, scores)
        before = torch.ops.features.accumulate(self.total, scores)
        levels, counts = torch.ops.features.dequantize(packed, 32, None)
        product = torch.ops.examples.int4_matmul(x, packed, scales, before)
        kept, _ = torch.ops.examples.nms(boxes, scores, 0.3)
        weights = torch.ops.examples.softmax(self.cache)
        return weights, self.total.clone(), levels, counts, product, kept


def inputs_of_everything():
    corners = torch.rand(8, 2) * 5
    packed, scales = torch.randint(256, (8, 1, 16), dtype=torch.uint8), torch.rand(8, 1).half()
    boxes = torch.cat([corners, corners + 5], 1)
    return [torch.randn(2, 2, 32), packed, scales, torch.tensor([4, 1]), boxes, torch.rand(8)]


def test_lite_interpreter(ops, examples, tmp_path):
    inputs, model = inputs_of_everything(), lite.export(Everything(), tmp_path / "model.ptl")
    void = lite.export(Doubling(), tmp_path / "void.ptl")
    folder = generate(tmp_path / "out", "-s", TORCH_SCHEMAS, *SOURCES, "--select", model, void)
    library, expected = torch_library(folder), Everything()(*inputs)
    assert 1 < len(expected[-1]) < 8
    assert_close(lite.run_model(library, model, inputs), expected)
    assert lite.run_model(library, void, [torch.ones(2)]).tolist() == [4, 4]


def test_executorch_and_the_direct_target(ops, examples, tmp_path):
    inputs = inputs_of_everything()
    model = exported.pte(Everything(), inputs, tmp_path / "model.pte")
    kernels = ["-s", TORCH_SCHEMAS, "--kernels", *exported.WHEEL_KERNELS]
    flags = ["--strict", *kernels, *SOURCES, "--select", model]
    program = exported.runner(generate(tmp_path / "out", "--target", "executorch", *flags))
    exported.assert_runs_as_eager(program, model, Everything(), inputs)

    for output in tmp_path.glob("model.pte.out*"):
        output.unlink()
    folder = generate(tmp_path / "direct", "--target", "direct", *flags)
    sources = [*sources_in(folder), CPP / "run_direct.cpp"]
    built = objects(sources, [*EXECUTORCH_FLAGS, *STRICT, "-Os"], [folder], need_program("clang++"))
    program = link(built, "-lexecutorch_kernels_optimized", *EXECUTORCH_LIBRARIES)
    exported.assert_runs_as_eager(program, model, Everything(), inputs)
