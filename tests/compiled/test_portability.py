"""Other compilers and builds of PyTorch, tested on the sample schemas, which use every type."""

import os
import re
import sys

import pytest

from tests.support.commands import generate, run, write
from tests.support.environment import SAMPLE, need_program
from tests.support.toolchain import (
    CPP,
    STRICT,
    TORCH_FLAGS,
    TORCH_LIBRARIES,
    cached,
    in_one_file,
    link,
    objects,
    sources_in,
    torch_program,
)
from tests.support.wheels import TORCH, TORCH_SCHEMAS


@pytest.fixture
def sample(tmp_path):
    return sources_in(generate(tmp_path / "ATen", "-s", SAMPLE, "--shards", 1))


def test_clang_builds_wrappers_that_work(sample):
    flags = [*TORCH_FLAGS, *STRICT, "-DC10_NODEPRECATED", "-fvisibility=hidden"]
    built = objects(sample, flags, compiler=need_program("clang++"))
    library = link(built, "-shared", "-Wl,--no-undefined", *TORCH_LIBRARIES, suffix=".so")
    for check in ("schemas", "calls"):
        assert run(torch_program("check_wrappers.cpp"), check, library).stdout == "81 operators\n"


def test_no_memory_errors_under_the_sanitisers(sample):
    sanitisers = ["-fsanitize=address,undefined", "-fno-sanitize=vptr", "-fno-sanitize-recover"]
    whole = in_one_file(sample[0].parent)  # g++ only warns that the visibilities then differ.
    built = objects([whole], [*TORCH_FLAGS, *sanitisers], compiler="g++")
    library = link(built, "-shared", *sanitisers, *TORCH_LIBRARIES, suffix=".so")
    checker = torch_program("check_wrappers.cpp", *sanitisers)
    # libtorch keeps its registries until the end, and the checks count references themselves.
    environment = {**os.environ, "ASAN_OPTIONS": "detect_leaks=0"}
    for check in ("calls", "bad-stacks"):
        assert run(checker, check, library, env=environment).stdout == "81 operators\n"


def headers_without_per_operator_files(folder):
    """Creates the include folder of a PyTorch build with USE_PER_OPERATOR_HEADERS=OFF."""
    run("cp", "-rs", TORCH / "include", folder)
    for header in (folder / "ATen" / "ops").glob("*.h"):
        if header.name not in ("from_blob.h", "tensor.h"):
            header.unlink()
    made = folder / "made"
    run(sys.executable, "-m", "torchgen.gen", "-s", TORCH_SCHEMAS, "-d", made, "--generate",
        "headers", "--aoti-install-dir", folder / "aoti", cwd=folder)  # fmt: skip
    for header in made.rglob("*.h"):
        header.replace(folder / "ATen" / header.relative_to(made))


def test_compiles_without_per_operator_headers(sample):
    include = cached(("aggregated headers", TORCH), "", headers_without_per_operator_files)
    assert not (include / "ATen" / "ops" / "add_ops.h").exists()
    shard = sample[0].with_name("UnboxingFunctions_0.cpp")  # Only wrappers include an operator.
    run("g++", "-std=c++20", "-isystem", include, *STRICT, "-fsyntax-only", shard)


def test_pytorchs_build_ignores_stale_per_operator_headers(sample, tmp_path):
    include = cached(("aggregated headers", TORCH), "", headers_without_per_operator_files)
    write(tmp_path / "ATen" / "ops" / "add_ops.h", "#error left from another build")
    flags = ["-std=c++20", "-isystem", include, "-I", tmp_path, "-E", "-o", os.devnull]
    shard = sample[0].with_name("UnboxingFunctions_0.cpp")
    assert "ATen/ops/" in run("g++", *flags, shard, check=False).stderr
    for definition in ("CAFFE2_BUILD_MAIN_LIB", "ATEN_CODEGEN_PER_OPERATOR_HEADERS=0"):
        run("g++", *flags, f"-D{definition}", shard)


def test_windows_gets_no_dllimport_on_a_definition(tmp_path):
    """There are no Windows headers here, so stubs replace the shard's includes."""
    flags = ["--select", "aten::t", "--manual-registration", "register_ops"]
    folder = generate(tmp_path, "-s", SAMPLE, *flags)
    stand_ins = """
        #include "UnboxingConfig.h"
        namespace c10 { struct IValue; }
        namespace std { template <class> struct vector; }
        namespace at::_ops { struct t { static void call(); }; }
        namespace aten_codegen { template <class S, class F> void call(S&, F) {} }
    """
    for name in ("UnboxingFunctions_0.cpp", "UnboxingFunctions.h"):
        code = re.sub(r"^#.*", "", (folder / name).read_text(), flags=re.MULTILINE)
        source = write(folder / "windows.cc", stand_ins + code)
        target = ["--target=x86_64-pc-windows-msvc", "-std=c++17", "-isystem", TORCH / "include"]
        ir = run(
            need_program("clang++"), *target, *STRICT, "-S", "-emit-llvm", "-o-", source
        ).stdout
        assert ("define dso_local dllexport" in ir) == name.endswith(".cpp")


def test_a_kernel_may_grow_the_calling_stack(tmp_path):
    entry = (
        "- func: lab::grow(Tensor(a!) x, bool fails) -> Tensor(a!)\n  dispatch: {CPU: lab::grow}"
    )
    flags = ["--custom-ops", write(tmp_path / "ops.yaml", entry), "--select", "lab::grow"]
    folder = generate(tmp_path / "out", "-s", SAMPLE, *flags)
    both = '#include "UnboxingFunctions_0.cpp"\n#include "growing_stack.cpp"\n'
    flags = [*TORCH_FLAGS, "-fsanitize=address"]
    built = objects([write(folder / "both.cc", both)], flags, [folder, CPP], "g++")
    program = link(built, "-fsanitize=address", *TORCH_LIBRARIES)
    run(program, env={**os.environ, "ASAN_OPTIONS": "detect_leaks=0"})
