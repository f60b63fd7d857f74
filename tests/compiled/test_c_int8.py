"""The `cortex_m` operators in --target c give the bits of their Python definitions, on every core.

FUZZ_SEED picks other random networks, and C_NETWORKS more.
"""

import os
import random
import re
from pathlib import Path

import pytest
import torch
from executorch.exir import schema

from codegen.measure.cpus import M0, M4, M55
from tests.support.c_layers import assert_layers_equal
from tests.support.c_models import CHECKED, NATIVE, RISC_V, WARNINGS, CModel, assert_outputs, on
from tests.support.commands import command, run
from tests.support.cortex_m_networks import CortexMNetwork, random_network
from tests.support.environment import need_program, public_files
from tests.support.replay import replayed

FIRST, COUNT = 1000 * int(os.environ.get("FUZZ_SEED", "0")), int(os.environ.get("C_NETWORKS", "12"))
BOTH_FORMS = [CHECKED, on(M4, "-O2")]
OTHERS = [NATIVE, on(M0, "-Os"), on(M55, "-O2"), RISC_V]


def check(net, outputs, tmp_path, compilers=BOTH_FORMS):
    path = net.save(tmp_path / "net.pte", outputs)
    model = CModel(path, tmp_path / "out")
    assert_layers_equal(model, path, net.runs(), compilers)
    return model


@pytest.mark.parametrize("seed", range(FIRST, FIRST + COUNT))
def test_a_random_network_has_the_same_bits_in_every_layer(seed, tmp_path):
    net, outputs = random_network(seed)
    dsp = on(M4, ["-O2", "-Os", "-O0"][seed % 3])
    check(net, outputs, tmp_path, [CHECKED, dsp, OTHERS[seed // 4 % 4 - seed % 4]])
    # As outputs, the tensors keep their dead channels and are not fused away.
    check(net, net.results, tmp_path, [CHECKED, dsp])


def window(size, stride=1, padding=0, dilation=1):
    return [
        list(each) if isinstance(each, tuple) else [each] * 2
        for each in (size, stride, padding, dilation)
    ]


class Tame(CortexMNetwork):
    """Has the scales of a trained network, so that its layers take the fast forms."""

    has_extremes = False


@pytest.mark.parametrize("is_relu", [False, True])
def test_large_layers_have_the_same_bits(is_relu, tmp_path):
    """They have unrolled tiles, planes in bands, and offsets that no instruction can hold."""
    net = Tame(is_relu)
    if is_relu:
        net.zero_point, net.bounds = lambda: -128, lambda _: (-128, 127)
    for inputs, outputs, shape in [
        (8, 128, window(1)),
        (12, 32, window(3, 1, 1)),
        (16, 16, window(3, 2, 1)),
        (64, 24, window(1, 2)),
        (76, 22, window(1)),
        (24, 8, window(3, 1, 2, 2)),
        (3, 10, window(7, 2, 3)),
        (8, 2, window(5, 1, 4, 2)),
    ]:
        net.convolution(net.image(1, inputs, 19, 14), outputs, 1, shape)
    net.convolution(net.image(1, 4, 2, 2), 2100, 1, window(1))
    for sizes, shape in [
        ((2, 4, 50, 48), window(3, 1, 1)),
        ((1, 3, 45, 31), window(5, 2, 2)),
        ((1, 2, 9, 700), window(3, 3, 1, 2)),
        ((1, 1100, 2, 7), window(3, 1, 1)),
        ((1, 4, 90, 1), window((9, 1), 1, (4, 0))),
        ((1, 2, 14, 14), window(13, 1, 6)),
    ]:
        net.depthwise(net.image(*sizes), 1, shape)
    model = check(net, net.results, tmp_path)
    assert f"py_{'fitted' if is_relu else 'rounded'}((int32_t)sums" in model.code


def test_a_chain_of_layers_writes_over_its_inputs(tmp_path):
    net = Tame(0)
    x = net.convolution(net.image(1, 8, 23, 20), 16, 1, window(1))
    x = net.convolution(net.depthwise(x, 1, window(3, 1, 1)), 16, 1, window(3, 1, 1))
    x = net.convolution(x, 16, 2, window(1))
    assert check(net, [x], tmp_path).arena_bytes < 1.4 * 16 * 23 * 20


def test_a_mean_near_a_half_rounds_as_in_floats(tmp_path):
    net = CortexMNetwork(0)
    for size in (2, 2, 2, 4, 6, (1, 2), 30, 200):
        height = size[1] if isinstance(size, tuple) else size
        x = net.image(1, 2000 // height**2 + 3, height + 2, height + 2)
        net.average_pool(x, window(size)[:3])
    check(net, net.results, tmp_path, [CHECKED, NATIVE, on(M4, "-O2")])


def test_quantizing_rounds_and_saturates(tmp_path):
    net, special = CortexMNetwork(0), [torch.inf, -torch.inf, torch.nan, 1e30, -5e6, -0.0]
    for scale, dtype in [
        (0.1, torch.int8),
        (2**-3, torch.int8),
        (0.0137, torch.uint8),
        (0.3, torch.int16),
    ]:
        halves, limits = (torch.arange(-300, 300) + 0.5) * scale, torch.iinfo(dtype)
        near = [halves.nextafter(torch.tensor(side)) for side in (-torch.inf, torch.inf)]
        x = net.input(torch.cat([halves, *near, torch.tensor(special)]))
        rest = scale, 7, limits.min, limits.max, dtype
        net.op("dequantize_per_tensor", net.op("quantize_per_tensor", x, *rest), *rest)
    x, y = (net.input(net.ints(500, dtype=torch.int16)) for _ in "xy")
    net.op("quantized_div", x, 0, y, 0, 0, 4096.0)
    check(net, net.results, tmp_path, [CHECKED, NATIVE, on(M4, "-O2"), on(M0, "-O2")])


def test_products_and_sums_of_every_pair(tmp_path):
    """GCC 12 vectorises the first wrongly. A hardswish gives zero points outside int8."""
    net, every = CortexMNetwork(0), torch.arange(-128, 128).to(torch.int8)
    some = net.input(every[:252])
    net.op("quantized_mul", some, 127, some, 118, -128, 1374389535, -6)
    x, y = (net.input(each.contiguous()) for each in torch.meshgrid(every, every, indexing="ij"))
    net.op("quantized_mul", x, -90, y, -307, -120, 1374389535, -8)
    for _ in range(8):
        net.add(x, y)
        net.op("quantized_mul", x, net.zero_point(), y, net.zero_point(), 3, 2**30 + 9, -6)
    path = net.save(tmp_path / "net.pte", net.results)
    assert_layers_equal(CModel(path, tmp_path / "out"), path, net.runs()[:1], [NATIVE])


def test_a_linear_layer_takes_weights_at_run_time(tmp_path):
    net = CortexMNetwork(0)
    x, weight, bias = (net.input(net.ints(*each)) for each in ((3, 37), (5, 37), (5,)))
    bias = net.input(bias.example.int() * 100)
    net.op("quantized_linear", x, weight, bias, None, 5, 0, -3, [2**30 + 77], [-8], 127, -100)
    path = net.save(tmp_path / "net.pte", net.results)
    assert_layers_equal(CModel(path, tmp_path / "out"), path, net.runs()[:1], BOTH_FORMS)


def pruned(outputs, size, inputs, live_outputs, live_inputs):
    weight = torch.zeros(outputs, size, size, inputs, dtype=torch.int8)
    weight[live_outputs, :, :, live_inputs] = 1
    return weight * torch.randint(-128, 128, weight.shape, dtype=torch.int8)


@pytest.mark.parametrize("seed", range(FIRST, FIRST + 4))
def test_dead_channels_are_removed(seed, tmp_path):
    net, every = Tame(seed), slice(None)
    x = net.image(1, 4, 8, 8)

    def convolution(x, size, live_outputs, live_inputs):
        weight = pruned(32, size, x.shape[1], live_outputs, live_inputs)
        return net.convolution(x, 32, 1, window(size, 1, size // 2), weight)

    constant = convolution(x, 3, slice(0, 32, 5), every)  # 7 channels vary.
    x = convolution(net.activation(net.max_pool(constant)), 1, every, every)
    unread = net.depthwise(x, 1, window(3, 1, 1))  # 8 channels are read.
    skip = convolution(unread, 3, slice(0, 32, 3), slice(3, 32, 4))
    padded = convolution(skip, 3, slice(0, 32, 3), every)  # Padding is not that constant.
    x = convolution(net.average_pool(net.add(padded, skip)), 1, every, every)
    model = check(net, [x], tmp_path)
    widths = re.findall(r"^  // \d+: .* -> int8\[1, (\d+)", model.code, re.MULTILINE)
    assert max(map(int, widths[:5])) <= 8
    assert int(widths[-1]) == 32 and model.macro("net_weight_bytes") < 16_000


@pytest.mark.parametrize("dimension", [1, 2, 3])
def test_dead_channels_around_a_flip_or_a_slice(dimension, tmp_path):
    net, outputs = Tame(dimension, is_nhwc=True), []
    for name, *arguments in [("flip.out", [dimension]), ("narrow_copy.out", dimension, 2, 4)]:
        weight = pruned(16, 1, 4, slice(1, 16, 4), slice(None))
        x = net.convolution(net.image(1, 4, 7, 6), 16, 1, window(1), weight)
        outputs.append(net.convolution(net.call(f"aten::{name}", x, *arguments), 4, 1, window(1)))
    check(net, outputs, tmp_path, [CHECKED])


@pytest.mark.parametrize(
    ("name", "most_ram"),
    [
        ("kws_i8", 10_000),
        ("resnet8_i8", 36_000),
        ("vww_i8io", 48_000),
        ("ad_i8", 3_300),
        ("ad_i8m55", 3_300),
    ],
)
def test_the_tiny_workloads_have_the_same_bits_on_every_core(name, most_ram, tmp_path):
    stem = public_files() / "workloads" / "tiny" / name
    model = CModel(stem.with_suffix(".pte"), tmp_path / "out")
    given, expected = (stem.with_suffix(each).read_bytes() for each in (".input", ".expected"))
    for compiler in (NATIVE, RISC_V, *(on(board, "-O2") for board in (M0, M4, M55))):
        (result,) = model.run([("forward", [given])], compiler)
        assert (result.status, result.data["output_0"]) == (0, expected), compiler
    assert model.arena_bytes <= most_ram


@pytest.mark.parametrize(
    "compiler",
    [
        "gcc -std=c99 -O2 -Wconversion -Wdouble-promotion -Wstrict-prototypes -Wcast-align=strict",
        "clang++ -x c++ -std=c++11 -Wconversion",
        "arm-none-eabi-gcc -std=c99 -O1 -mcpu=cortex-m0plus -mthumb -Wcast-align -Wstack-usage=512",
        "arm-none-eabi-gcc -std=c99 -O3 -mcpu=cortex-m7 -Wconversion -Wstack-usage=512",
        "arm-none-eabi-g++ -x c++ -std=c++11 -Os -mcpu=cortex-m33",
    ],
)
def test_the_folder_compiles_without_warnings(compiler, tmp_path):
    words = compiler.split()
    for seed in range(2):
        net, outputs = random_network(seed)
        model = CModel(net.save(tmp_path / "net.pte", outputs), tmp_path / "out")
        run(
            need_program(words[0]),
            *words[1:],
            *WARNINGS,
            "-c",
            model.folder / "net.c",
            cwd=tmp_path,
        )


@pytest.mark.parametrize(
    "flags",
    ["-O2 -flto", "-O1 -fstack-protector-all -fno-omit-frame-pointer", "-O2 -DATEN_CODEGEN_DSP=0"],
)
def test_the_assembly_suits_any_build(flags, tmp_path):
    net, outputs = random_network(0)
    kept = "-Wl,-u,_read,-u,_write,-u,_sbrk,-u,on_reset"
    check(net, outputs, tmp_path, [on(M4, *flags.split(), kept)])


def test_a_damaged_program_is_refused_or_stays_in_its_arena(tmp_path):
    """The int8 kernels have no checks, so the generator must see what would leave a tensor."""
    outcomes = []
    for seed in range(FIRST, FIRST + 3 * COUNT):
        net, outputs = random_network(seed // 3)
        r, values = random.Random(seed), [each.val for each in net.assembler.values]
        if seed % 3:
            number = r.choice([each for each in values if isinstance(each, schema.Int)])
            number.int_val = r.choice([-1, 0, 1, 2, 9, 200, 70_000, 2**31, -(2**40)])
        else:
            tensor = r.choice(
                [each for each in values if isinstance(each, schema.Tensor) and each.sizes]
            )
            index = r.randrange(len(tensor.sizes))
            tensor.sizes[index] = r.choice([0, 1, tensor.sizes[index] - 1])
        path = net.save(tmp_path / "net.pte", outputs)
        outcome = command("generate", "--target", "c", "--select", path, "-d", tmp_path / "out")
        outcomes.append(outcome.status)
        if outcome.status:
            assert "error: " in outcome.err and "fault in aten-codegen" not in outcome.err
            continue
        model = CModel(path, tmp_path / "out")
        sizes = [size for name, _, size in model.methods["forward"] if "input" in name]
        model.run([("forward", [r.randbytes(each) for each in sizes])])
    assert {*outcomes} == {0, 1}


def test_clang_builds_the_assembly(tmp_path):
    net, outputs = random_network(1)
    path = net.save(tmp_path / "net.pte", outputs)
    model = CModel(path, tmp_path / "out")
    libc = Path(run(need_program("arm-none-eabi-gcc"), "-print-file-name=libc.a").stdout.strip())
    target = "--target=arm-none-eabi", *M4.flags.split(), "-isystem", libc.parents[1] / "include"
    code = model.folder / "net.c"
    run(need_program("clang"), *target, *WARNINGS, "-fshort-enums", "-O2", "-c", code, cwd=tmp_path)
    assert "py_tile" in run("arm-none-eabi-nm", tmp_path / "net.o").stdout
    model.code = f"#if 0\n{model.code}\n#endif\nint unused;"  # The object takes its place.
    inputs = net.runs()[0]
    (result,) = model.run([("forward", inputs)], on(M4, str(tmp_path / "net.o")))
    assert_outputs(result, replayed(path, inputs)[0])


def test_the_keyword_spotter_of_executorchs_arduino_example(tmp_path):
    path = public_files() / "corpus" / "models" / "et_arduino_keyword_spotting.pte"
    model = CModel(path, tmp_path / "out")
    x = torch.randn(1, 1, 49, 10, generator=torch.manual_seed(0))
    assert_layers_equal(model, path, [[x], [20 * x]], BOTH_FORMS)
