"""The self-test and the layer hooks, in the C target and in the direct target."""

import re
import shutil

import pytest
import torch
from torch import nn

from tests.support import direct, programs, quantized_exports
from tests.support.c_models import CHECKED, WARNINGS
from tests.support.commands import command, contents, generate, run, write
from tests.support.environment import ROOT
from tests.support.manual import blocks
from tests.support.measuring import bundled, measured, need_board, saved_arrays

PAGE = ROOT / "docs" / "firmware.md"
MAIN = """
    #include "net.h"
    static union { long double aligned; unsigned char bytes[NET_ARENA_BYTES]; } arena;
    int main(void) { return net_self_test(&arena); }
"""
HOOKS = """
    void aten_codegen_before_layer(const char* method, int layer, const char* name) {
      printf("%s %d %s, ", method, layer, name);
    }
    void aten_codegen_after_layer(const char* method, int layer, const char* name) {
      (void)method, (void)name;
      printf("%d\\n", layer);
    }
"""


def network():
    model = nn.Sequential(nn.Conv2d(2, 4, 3), nn.ReLU(), nn.Flatten(), nn.Linear(24, 3))
    return programs.forward(model, [torch.randn(1, 2, 5, 4)])


def odd_values():
    def model(x, k, n, table):
        return x / x.round(), k + 2**62, k > 1, (x * n).double(), x[:0], x.sum() + table

    table = torch.tensor([-torch.nan, torch.inf, -0.0])
    inputs = [torch.tensor([0.1, -0.2, 0, 3]), torch.tensor([1, 2]), 3]
    return programs.forward(programs.Function(model, table=table), inputs)


def with_test(describe, folder):
    """Returns the model, the files of its first run, and that run's outputs."""
    path, case = programs.saved(describe, folder)
    inputs, method = case.runs[0][1], case.methods["forward"]
    given, outputs = saved_arrays(folder, "x", inputs), method(*inputs)
    return path, [*given, *saved_arrays(folder, "y", outputs)], outputs


def in_c(path, folder, *flags):
    return generate(
        folder, "--target", "c", "--select", path, "--model-names", f"net={path}", *flags
    )


def result_of(folder, main=MAIN, compiler=CHECKED):
    source, app = write(folder.with_suffix(".c"), main), folder.with_suffix(".app")
    run(*compiler, *WARNINGS, f"-I{folder}", source, *folder.glob("*.c"), "-lm", "-o", app)
    return run(app, check=False)


@pytest.mark.parametrize("describe", [network, odd_values, programs.channels_last, programs.state])
def test_the_self_test_passes_only_with_the_right_output(describe, tmp_path):
    path, files, outputs = with_test(describe, tmp_path)
    folder = in_c(path, tmp_path / "out", "--self-test", *files)
    assert result_of(folder).returncode == 0
    assert result_of(folder, compiler=["g++", "-std=c++11", "-O2", "-xc++"]).returncode == 0
    outputs = list(outputs) if isinstance(outputs, tuple) else [outputs]
    for index, right in enumerate(outputs):
        if right.numel():
            wrong = right.detach().clone(memory_format=torch.contiguous_format)
            first = wrong.view(-1)[:1]
            first.copy_(
                first.logical_not() if first.dtype == torch.bool else first.nan_to_num(0, 0) + 1
            )
            saved_arrays(tmp_path, "y", [*outputs[:index], wrong, *outputs[index + 1 :]])
            assert result_of(in_c(path, tmp_path / "out", "--self-test", *files)).returncode == 3


def test_tolerances_and_bundles_reach_the_self_test(tmp_path):
    path, case = programs.saved(network, tmp_path)
    (x,) = case.runs[0][1]
    bundle = bundled(path, [([x], [case.methods["forward"](x) + 0.01])])
    assert result_of(in_c(bundle, tmp_path / "out", "--self-test")).returncode == 3
    assert (
        result_of(in_c(path, tmp_path / "out", "--self-test", bundle, "--atol", 0.02)).returncode
        == 0
    )


def test_the_manuals_makefile_fails_with_one_damaged_weight(tmp_path):
    """The weight of an int8 network changes by one bit, which its output need not show."""
    need_board()
    model, x = quantized_exports.saved(quantized_exports.for_cortex_m, "M4", False)
    shutil.copy(model, tmp_path / "kws.pte")
    words = "--input", *saved_arrays(tmp_path, "given", x), "--keep", tmp_path
    measured(tmp_path / "kws.pte", "--cpu", "cortex-m4", *words)
    (tmp_path / "kws.input_0.npy").rename(tmp_path / "x.npy")
    (tmp_path / "kws.output_0.npy").rename(tmp_path / "y.npy")
    for name in ("board.c", "board.h", "board.ld"):
        shutil.copy(ROOT / "examples" / "bare_metal" / name, tmp_path)
    (tmp_path / "Makefile").write_text(blocks(PAGE, "make")[0].text)
    (tmp_path / "main.c").write_text(blocks(PAGE, "c")[0].text)
    commands = blocks(PAGE, "sh")[1].text
    assert run("bash", "-ec", commands, cwd=tmp_path).stdout.endswith("passed\n")
    words = "--target", "c", "--select", tmp_path / "kws.pte", "--link-map", tmp_path / "app.map"
    parts = command("explain", *words).out
    assert re.search(r"(?s)\nweights +kws .*\ngenerated .* kws.self_test.c", parts)
    assert re.search(r" kws.c +\d", parts) and "no function" not in parts

    weights = tmp_path / "kws" / "kws.weights.c"
    *_, last = re.finditer(r"-?\d{6,}(?=,)", text := weights.read_text())
    weights.write_text(text[: last.start()] + str(int(last[0]) ^ 1) + text[last.end() :])
    (tmp_path / "app.elf").unlink()
    result = run("bash", "-ec", commands, cwd=tmp_path, check=False)
    assert (
        (tmp_path / "app.elf").exists() and result.returncode == 1 and "passed" not in result.stdout
    )


def test_fast_math_does_not_hide_a_nan(tmp_path):
    path, files, _ = with_test(network, tmp_path)
    folder = in_c(path, tmp_path / "out", "--layer-hooks", "--self-test", *files)
    hooks = HOOKS.replace(
        'printf("%d\\n", layer);', "if (layer == 2) memset(&arena, 255, sizeof arena);"
    )
    main = f"#include <stdio.h>\n#include <string.h>\n{MAIN}{hooks}"
    assert result_of(folder, main, ["gcc", "-Ofast"]).returncode == 3


def test_later_steps_check_the_state(tmp_path):
    path, case = programs.saved(programs.state, tmp_path)
    steps = [(inputs, [case.methods["forward"](*inputs).clone()]) for _, inputs in case.runs]
    assert result_of(in_c(bundled(path, steps), tmp_path / "out", "--self-test")).returncode == 0
    steps[2][1][0].add_(1)
    assert result_of(in_c(bundled(path, steps), tmp_path / "out", "--self-test")).returncode == 3
    steps = [(inputs, [y * torch.nan]) for inputs, (y,) in steps]
    words = "--target", "c", "--select", bundled(path, steps), "--self-test", "--dry-run"
    assert "proves nothing" in command("generate", *words).err


def test_a_damaged_weight_has_its_own_result(tmp_path, monkeypatch):
    path, files, _ = with_test(network, tmp_path)
    for limit, old, new in ((1 << 20, r"\de?f,", "1e1f,"), (0, r'\\\d\d\d"', r'\\123"')):
        monkeypatch.setattr("codegen.targets.executorch.c.weights._MOST_BYTES_AS_NUMBERS", limit)
        folder = in_c(path, tmp_path / "out", "--self-test", *files)
        assert result_of(folder).returncode == 0
        weights = folder / "net.weights.c"
        weights.write_text(re.sub(old, new, weights.read_text(), count=1))
        assert result_of(folder).returncode == 1


def test_an_unused_self_test_costs_no_byte(tmp_path):
    need_board()
    path, files, _ = with_test(network, tmp_path)
    flags = "-Os", "-ffunction-sections", "-fdata-sections", "-nostartfiles", "-Wl,--gc-sections"

    def image(folder):
        run(
            "arm-none-eabi-gcc",
            *flags,
            "-enet_forward",
            *folder.glob("*.c"),
            "-o",
            tmp_path / "app",
        )
        run("arm-none-eabi-objcopy", "-Obinary", tmp_path / "app", tmp_path / "app.bin")
        return (tmp_path / "app.bin").stat().st_size

    plain = in_c(path, tmp_path / "plain")
    assert image(plain) == image(in_c(path, tmp_path / "out", "--self-test", *files))
    assert not any(
        b"_before_layer" in data or b"self_test" in data for data in contents(plain).values()
    )


def test_hooks_surround_each_layer_of_the_c_target(tmp_path):
    path, files, _ = with_test(network, tmp_path)
    folder = in_c(path, tmp_path / "out", "--layer-hooks", "--self-test", *files)
    result = result_of(folder, f"#include <stdio.h>\n{MAIN}{HOOKS}")
    assert result.returncode == 0
    assert result.stdout == "net_forward 1 convolution + relu, 1\nnet_forward 2 addmm, 2\n"


def test_the_direct_target(tmp_path):
    """Three models share one build, because it takes seconds."""
    kinds, paths, files = [network, programs.dynamic_unplanned, programs.channels_last], [], []
    for index, describe in enumerate(kinds):
        (tmp_path / str(index)).mkdir()
        path, own, _ = with_test(describe, tmp_path / str(index))
        paths, files = [*paths, path], [*files, *own]
    saved_arrays(tmp_path / "2", "y", torch.ones(2, 4, 3, 4))
    folder = direct.compiled(
        tmp_path / "out", "--select", *paths, "--layer-hooks", "--self-test", *files
    )
    app = "".join(f'#include "{each.stem}.self_test.h"\n' for each in paths) + HOOKS
    app += """
        static network::Forward::WithoutArena first;
        alignas(first.kAlignment) static unsigned char arena[first.kArenaBytes];
        static dynamic_unplanned::Forward second;
        static channels_last::Forward third;
        int main() {
          const int without_arena = network::self_test(first);
          (void)first.set_arena(arena, sizeof arena);
          const int a = network::self_test(first), b = dynamic_unplanned::self_test(second);
          printf("%d %d %d %d", without_arena, a, b, channels_last::self_test(third));
        }"""
    *hooks, results = direct.printed_by(app, folder).splitlines()
    assert results == "2 0 0 3"
    assert hooks[:2] == [
        "network::Forward 0 aten::convolution.out, 0",
        "network::Forward 1 aten::relu.out, 1",
    ]
    weights = folder / "network.weights.cpp"
    weights.write_text(
        re.sub(r"(?m)^(\d+),", lambda m: f"{int(m[1]) ^ 1},", weights.read_text(), count=1)
    )
    assert direct.printed_by(app, folder).splitlines()[-1] == "1 1 0 3"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--self-test"], "lacks a test case for the method 'forward'"),
        (["--self-test", "x0.npy"], r"a file for each of input_0 \(float32\[1,2,5,4\]\), output_0"),
        (
            ["--self-test", "y0.npy", "x0.npy"],
            r"y0.npy: error: this is float32\[1,3\], but input_0",
        ),
        (["--self-test", "x0.npy", "y0.npy", "y0.npy"], "has 3 files, and needs 2"),
        (["--self-test", "x0.npy", "y0.npy", "--self-test-method", "f"], "no method 'f'"),
        (["--atol", "1"], "--atol needs --self-test"),
    ],
)
def test_a_wrong_self_test_writes_nothing(words, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path, _, _ = with_test(network, tmp_path)
    status, _, err = command("generate", "--target", "c", "--select", path, "-d", "out", *words)
    assert status == 1 and re.search(message, err) and not (tmp_path / "out").exists()
