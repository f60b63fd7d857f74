"""The figures of `measure` agree with those of other tools."""

import re
import shutil
from itertools import groupby

import pytest
import torch
from torch import nn
from torch.utils.flop_counter import FlopCounterMode

from codegen.measure.cpus import CPUS, M0, M4
from tests.support import programs
from tests.support.assembled import Assembler
from tests.support.commands import command, generate, run
from tests.support.measuring import measured, need_board, saved_arrays


def network():
    layers = nn.Conv2d(2, 6, 3, padding=1), nn.ReLU(), nn.Conv2d(6, 6, 3, 2, groups=3), nn.Flatten()
    twins = nn.Linear(12, 12), nn.Tanh(), nn.Linear(12, 12), nn.Tanh()
    model = nn.Sequential(*layers, nn.Linear(54, 12), *twins, nn.Softmax(1))
    return programs.forward(model, [torch.randn(1, 2, 8, 7)])


def long_run():
    return programs.forward(nn.Linear(64, 64), [torch.randn(20, 64)])


def with_files(describe, folder):
    path, case = programs.saved(describe, folder)
    inputs = case.runs[0][1]
    given = saved_arrays(folder, "x", inputs)
    expected = saved_arrays(folder, "y", case.methods["forward"](*inputs))
    return [path, "--input", *given, "--expected", *expected], case


def traced(cpu, folder, name):
    """Returns the function of each instruction that the method runs."""
    words = cpu.command(folder / f"{name}.elf", "-singlestep", "-d", "exec,nochain", "-D", "trace")
    run(*words, cwd=folder)
    with (folder / "trace").open() as lines:
        functions = [line.rpartition("] ")[2].strip() for line in lines]
    start = functions.index(f"{name}_forward")
    return functions[start : functions.index("main", start)]


@pytest.mark.parametrize(
    "cpu", [each for each in CPUS.values() if each.board], ids=lambda c: c.name
)
def test_figures_agree_with_size_and_a_trace(cpu, tmp_path):
    need_board()
    words, case = with_files(network, tmp_path)
    facts, _ = measured(*words, "--cpu", cpu.name, "--keep", tmp_path / "kept")
    assert facts["check"]["result"] in ("close", "identical")
    text, data, bss = map(
        int, run("arm-none-eabi-size", tmp_path / "kept/network.elf").stdout.split()[6:9]
    )
    assert (facts["flash"], facts["ram"]) == (text + data, data + bss + facts["stack"])

    functions, counts, is_inside = traced(cpu, tmp_path / "kept", "network"), [], False
    assert 0 <= facts["instructions"] - len(functions) <= 8  # The call and its arguments.
    for function, instructions in groupby(functions):
        counts += [0] * (function != "network_forward" and not is_inside)
        if is_inside := function != "network_forward":
            counts[-1] += len(list(instructions))
    for layer, count in zip(facts["layers"], counts, strict=True):
        assert 0 <= layer["instructions"] - count <= 16

    with FlopCounterMode(display=False) as counter:
        case.methods["forward"](*case.runs[0][1])
    assert sum(each["multiply_adds"] for each in facts["layers"]) == counter.get_total_flops() // 2
    parameters = sum(each.nbytes for each in case.methods["forward"].parameters())
    assert (
        sum(each["weight_bytes"] for each in facts["layers"]) == facts["weight_bytes"] == parameters
    )
    symbols = run("arm-none-eabi-nm", "-S", tmp_path / "kept/network.elf").stdout
    code = [int(size, 16) for size in re.findall(r"(\w+) t \w+_layer_", symbols)]
    assert sum(each["code_bytes"] for each in facts["layers"]) == sum(code)
    assert [each["code_bytes"] == 0 for each in facts["layers"]].count(True) == 1  # The twin.


def test_a_count_is_exact_after_the_clock_has_wrapped(tmp_path, monkeypatch):
    """A short period stands for the 24 bits, which only a very long trace would fill."""
    need_board()
    words, _ = with_files(network, tmp_path)
    whole, _ = measured(*words, "--cpu", M0.name)
    support = shutil.copytree(M0.platform.parent, tmp_path / "support")
    (support / "board.c").write_text(M0.platform.read_text().replace("1 << 24", "1 << 17"))
    monkeypatch.setattr("codegen.measure.cpus.SUPPORT", support)
    wrapped, _ = measured(*words, "--cpu", M0.name)
    assert whole["instructions"] > 5 << 17
    assert abs(wrapped["instructions"] - whole["instructions"]) <= 1


@pytest.mark.parametrize("cpu", ["host", "cortex-m4"])
def test_the_stack_is_what_the_compiler_says(cpu, tmp_path):
    need_board()
    words, _ = with_files(long_run, tmp_path)
    facts, _ = measured(*words, "--cpu", cpu, "--cflags=-fno-optimize-sibling-calls")
    folder = generate(tmp_path / "out", "--target", "c", "--select", words[0])
    run(*facts["compiler"], "-fstack-usage", "-c", "long_run.c", cwd=folder)
    frames = dict(re.findall(r"(\w+)[.\w]*\t(\d+)", (folder / "long_run.su").read_text()))
    (layer,) = (int(size) for name, size in frames.items() if "_layer_" in name)
    # On x86-64 a leaf function may also use 128 bytes below the stack pointer.
    slack = 128 if cpu == "host" else 0
    assert -24 <= facts["stack"] - layer - int(frames["long_run_forward"]) <= slack
    assert facts["ram"] == facts["arena_bytes"] + facts["stack"]
    assert (facts["microseconds"] is None) == (cpu != "host") == bool(facts["instructions"])


def test_cycles_are_estimated_for_each_layer(tmp_path):
    need_board()
    words, _ = with_files(network, tmp_path)
    facts, _ = measured(*words, "--cpu", M4.name, "--cycles")
    assert all(1 < each["cycles"] / each["instructions"] < 3 for each in [facts, *facts["layers"]])
    assert 0 < facts["cycles"] - sum(each["cycles"] for each in facts["layers"]) < 200


def test_budgets_count_the_whole_program(tmp_path):
    need_board()
    words = [*with_files(network, tmp_path)[0], "--cpu", M4.name]
    facts, _ = measured(*words)
    measured(*words, "--max-flash", facts["flash"], "--max-ram", facts["ram"])
    status, out, err = command(
        "measure", *words, "--max-flash", facts["flash"] - 1, "--max-ram", "1K"
    )
    assert status == 1 and re.search(rf"^flash +{facts['flash']:,}  bytes", out, re.MULTILINE)
    assert f"flash is {facts['flash']:,} bytes, which is 1 more than --max-flash\n" in err
    assert (
        f"{facts['ram'] - 1024:,} more than --max-ram\n  note: 1,344 bytes: the result of layer 1"
        in err
    )
    assert "2,640 bytes: the weights of layer 3 (addmm)" in err


def test_all_methods_count_as_flash(tmp_path):
    need_board()
    path, _ = programs.saved(programs.methods, tmp_path)
    given = saved_arrays(tmp_path, "x", [torch.ones(2, 3)] * 2)
    expected = saved_arrays(tmp_path, "y", [torch.ones(2, 3) * n for n in (3, 0, 1)])
    words = "--method", "mix_up", "--input", *given, "--expected", *expected, "--keep", tmp_path
    facts, _ = measured(path, "--cpu", M4.name, *words)
    assert facts["check"]["result"] == "identical"
    assert "methods_encode" in run("arm-none-eabi-nm", tmp_path / "methods.elf").stdout
    status, _, err = command("measure", path)
    assert status == 1 and "pass --method with one of 'encode', 'mix_up'" in err


@pytest.mark.parametrize(
    ("cpu", "packages"),
    [
        ("host", "gcc binutils"),
        (
            "cortex-m0+",
            "gcc-arm-none-eabi libnewlib-arm-none-eabi binutils-arm-none-eabi qemu-system-arm",
        ),
    ],
)
def test_a_missing_tool_is_named_with_its_package(cpu, packages, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    status, _, err = command("measure", "kws.pte", "--cpu", cpu)
    assert status == 1 and f"apt-get install {packages}\n" in err


def test_a_failure_of_the_compiler_is_an_error_with_its_message(tmp_path):
    words, _ = with_files(network, tmp_path)
    status, out, err = command("measure", *words, "--cflags=-mnothing")
    assert (status, out) == (1, "") and "compiling network.c failed" in err and "-mnothing" in err


@pytest.mark.parametrize("cpu", ["cortex-m4", "cortex-m55"])
def test_a_core_without_an_fpu(cpu, tmp_path):
    need_board()
    words = *with_files(network, tmp_path)[0], "--cpu", cpu
    soft, hard = (measured(*words, f"--cflags=-mfloat-abi={abi}")[0] for abi in ("soft", "hard"))
    assert soft["instructions"] > 5 * hard["instructions"]


def test_a_model_that_is_too_large_for_the_board(tmp_path):
    need_board()
    p = Assembler()
    x = p.tensor(2_000_000)
    path = p.save(tmp_path / "net.pte", [x], [p.call("aten::neg.out", x, p.tensor(2_000_000))])
    given = saved_arrays(tmp_path, "x", torch.ones(2_000_000))
    status, _, err = command(
        "measure", path, "--cpu", M4.name, "--input", *given, "--expected", *given
    )
    assert status == 1 and "an arena of 8,000,000 do not fit" in err
