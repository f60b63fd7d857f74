"""The oldest supported releases compile, and the ones before them get one clear error."""
# ruff: noqa: E501

import pytest

from tests.compiled.test_executorch_wrappers import EVERY_CONVENTION
from tests.support.commands import generate, run, write
from tests.support.environment import ROOT, SAMPLE, need_program, old_wheel
from tests.support.toolchain import STRICT, link, objects, sources_in

KERNELS = ROOT / "examples" / "small_binary" / "kernels"


def torch_flags(release):
    return ["-std=c++17", "-isystem", old_wheel(release) / "torch" / "include"]


def executorch_flags(release):
    include = old_wheel(release) / "executorch" / "include"
    c10 = include / "executorch/runtime/core/portable_type/c10"
    return [
        "-std=c++17",
        "-DC10_USING_CUSTOM_GENERATED_MACROS",
        "-isystem",
        include,
        "-isystem",
        c10,
    ]


def test_all_of_torch_2_0_compiles_as_cpp17(tmp_path):
    schemas = old_wheel("torch-2.0.1") / "torchgen" / "packaged" / "ATen"
    folder = generate(tmp_path, "-s", schemas, "--shards", 1)
    flags = [*torch_flags("torch-2.0.1"), *STRICT]
    built = objects(sources_in(folder), flags, [], need_program("clang++"))
    # There is no library to link with, but all of our own templates must be there.
    merged = link(built, "-r", suffix=".o")
    assert "aten_codegen" not in run("nm", "--undefined-only", merged).stdout


def test_a_custom_operator_compiles_for_torch_2_0(tmp_path):
    tagged = write(
        tmp_path / "k.yaml", "- func: a::f_(Tensor(a!) self) -> Tensor(a!)\n  dispatch: {CUDA: f}"
    )
    flags = ["--target", "dispatcher", "--custom-ops", ROOT / "examples/custom_op/ops.yaml", tagged]
    folder = generate(tmp_path, "-s", SAMPLE, *flags)
    run("g++", *torch_flags("torch-2.0.1"), *STRICT, "-fsyntax-only", *sources_in(folder))


def test_executorch_1_0(tmp_path):
    every_type = ["--kernels", write(tmp_path / "k.yaml", EVERY_CONVENTION)]
    in_python = ["--custom-ops", ROOT / "examples/python_kernels/kernels.py"]
    wrappers = generate(tmp_path / "a", *every_type, *in_python, "--strict")
    keys = "operators: {aten::relu.out: }\net_kernel_metadata: {aten::relu.out: ['v1/3;|3;|3;']}"
    library = ["--kernels", KERNELS / "kernels.yaml", "--kernel-sources", KERNELS]
    library += ["--narrow-dtypes", "*"]
    pruned = generate(
        tmp_path / "b", "-s", SAMPLE, *library, "--select", write(tmp_path / "s", keys)
    )
    sources = sources_in(wrappers) + sources_in(pruned)
    built = objects(sources, [*executorch_flags("executorch-1.0.0"), *STRICT], [KERNELS], "g++")
    symbols = run("nm", "--demangle", *built).stdout
    assert "relu_loop<int>" in symbols and "relu_loop<float>" not in symbols


@pytest.mark.parametrize(
    ("release", "flags", "minimum"),
    [
        ("torch-1.13.1", ["--select", "aten::t"], "torch 2.0"),
        ("torch-1.13.1", ["--target", "dispatcher", "--custom-ops", ROOT / "examples/custom_op/ops.yaml"], "torch 2.0"),
        ("executorch-0.7.0", ["--kernels", KERNELS / "kernels.yaml", "--kernel-sources", KERNELS, "--select", "relu.out"], "ExecuTorch 1.0"),
    ],
)  # fmt: skip
def test_older_headers_get_one_error(release, flags, minimum, tmp_path):
    headers = (torch_flags if release.startswith("torch") else executorch_flags)(release)
    for source in sources_in(generate(tmp_path, "-s", SAMPLE, *flags)):
        if not source.name.startswith("SelectedKernels"):  # Unpruned, it is the user's code alone.
            err = run("g++", *headers, "-fsyntax-only", source, check=False).stderr
            first, stop = (line for line in err.splitlines() if "error: " in line)
            assert f"needs the headers of {minimum} or later" in first and "stopping" in stop
