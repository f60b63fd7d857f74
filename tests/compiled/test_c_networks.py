"""Whole networks through --target c. FUZZ_SEED picks other random ones, and C_NETWORKS more."""

import inspect
import os

import numpy as np
import pytest
import torch

from tests.support import programs, random_networks
from tests.support.c_layers import elements, layer_results
from tests.support.c_models import CHECKED, NATIVE, PLAIN, WARNINGS, CModel, assert_outputs
from tests.support.commands import run
from tests.support.environment import need_program, public_files
from tests.support.replay import replayed
from tests.support.toolchain import cached

FIRST, COUNT = 1000 * int(os.environ.get("FUZZ_SEED", "0")), int(os.environ.get("C_NETWORKS", "6"))
# The code for 1, 4 and, if the machine has AVX, 8 lanes.
VERSIONS = [[*CHECKED, "-DATEN_CODEGEN_LANES=1"], CHECKED, [*CHECKED, "-march=native"]]


@pytest.mark.parametrize("seed", range(FIRST, FIRST + COUNT))
def test_a_random_network_agrees_in_every_layer(seed, tmp_path):
    torch.manual_seed(seed)
    case = random_networks.random_network(seed)
    key = inspect.getsource(random_networks), seed, torch.__version__
    path = cached(key, ".pte", lambda path: programs.export(case, path))
    model, ((_, inputs),) = CModel(path, tmp_path / "out"), case.runs
    _, values = replayed(path, inputs)
    results = [each for each in layer_results(path) if each[1].tensor.name in values]
    assert len(results) >= 5
    for compiler in [*VERSIONS, NATIVE]:
        (result,) = model.run(case.runs, compiler, traces=True)
        for number, window, offset in results:
            whole = values[window.tensor.name].permute(window.tensor.dim_order).contiguous()
            expected = elements(whole.numpy().tobytes(), window, 0)
            actual = elements(model.arenas, window, number * model.arena_bytes + offset)
            scale, where = max(1, abs(expected).max()), f"layer {number + 1}, {compiler[-1]}"
            np.testing.assert_allclose(actual, expected, 1e-4, 3e-5 * scale, err_msg=where)
        assert_outputs(result, case.methods["forward"](*inputs), rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("seed", range(FIRST, FIRST + COUNT))
def test_random_chains_with_state_agree(seed, tmp_path):
    path, case = programs.saved(random_networks.random_chains, tmp_path, seed)
    results = CModel(path, tmp_path / "out").run(case.runs)
    for (_, inputs), result in zip(case.runs, results, strict=True):
        assert_outputs(result, case.methods["forward"](*inputs), rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize(
    "describe", [programs.resnet, programs.transformer, programs.channels_last]
)
def test_an_exported_network_agrees(describe, tmp_path):
    path, case = programs.saved(describe, tmp_path)
    model, module = CModel(path, tmp_path / "out"), case.methods["forward"].eval()
    layers = model.code.partition("\nPY_LAYER ")[2]
    assert "int64_t" not in layers and "return 1;" not in layers, "a check or a wide index is left"
    for compiler in (CHECKED, NATIVE):
        for (_, inputs), result in zip(case.runs, model.run(case.runs, compiler), strict=True):
            assert_outputs(result, module(*inputs))


@pytest.mark.parametrize(
    "compiler",
    [
        "gcc -std=c99 -Os -Wconversion -Wdouble-promotion -Wstrict-prototypes -Wmissing-prototypes",
        "g++ -x c++ -std=c++11 -O1 -mavx2 -mfma",
        "clang -std=c99 -Wconversion -Wdouble-promotion -Wcast-align -mavx2 -mfma",
        "clang++ -x c++ -std=c++20",
        "arm-none-eabi-gcc -std=c99 -O1 -mcpu=cortex-m0plus -mthumb -Wcast-align -Wstack-usage=512",
    ],
)
def test_the_folder_compiles_alone_and_without_warnings(compiler, tmp_path):
    words = compiler.split()
    for describe in (programs.resnet, programs.transformer):
        model = CModel(programs.saved(describe, tmp_path)[0], tmp_path / describe.__name__)
        sources = sorted(model.folder.glob("*.c"))
        run(need_program(words[0]), *words[1:], *WARNINGS, "-c", *sources, cwd=tmp_path)
    symbols = [
        line.split()[-2:]
        for line in run("nm", *tmp_path.glob("*.o")).stdout.splitlines()
        if " " in line
    ]
    assert {kind for kind, _ in symbols} <= set("TtRrU"), "it has writable data"
    needed = {name for kind, name in symbols if kind == "U" and "_weight_" not in name}
    allowed = {"memmove", "memset", "memcpy", "expf", "erff", "sqrtf", "_GLOBAL_OFFSET_TABLE_"}
    assert {name for name in needed if not name.startswith("__")} <= allowed


@pytest.mark.parametrize(
    ("name", "most_ram"), [("kws", 40_000), ("resnet8", 144_000), ("vww", 190_000), ("ad", 3_600)]
)
def test_the_tiny_workloads(name, most_ram, tmp_path):
    stem = public_files() / "workloads" / "tiny" / f"{name}_f32"
    model = CModel(stem.with_suffix(".pte"), tmp_path / "out")
    (result,) = model.run([("forward", [stem.with_suffix(".input").read_bytes()])], PLAIN)
    assert_outputs(result, torch.from_numpy(np.fromfile(stem.with_suffix(".expected"), "float32")))
    assert model.arena_bytes <= most_ram


def test_a_program_from_an_old_exporter(tmp_path):
    path = public_files() / "corpus" / "field" / "mbed_cnn.pte"
    model, inputs = (
        CModel(path, tmp_path / "out"),
        torch.randn(3, 1, 1, 100, generator=torch.manual_seed(0)),
    )
    for x, result in zip(
        inputs / 8, model.run([("forward", [x]) for x in inputs / 8]), strict=True
    ):
        assert_outputs(result, replayed(path, [x])[0])
