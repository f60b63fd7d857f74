"""The sample covers every type, so it stands in for all operators with other toolchains."""

import os
import sys

import pytest

from tests.support.commands import generate, run
from tests.support.environment import SAMPLE, need_program, old_torch
from tests.support.toolchain import (
    STRICT,
    TORCH_FLAGS,
    TORCH_LIBRARIES,
    cached,
    link,
    objects,
    sources_in,
    torch_program,
)
from tests.support.wheels import TORCH, TORCH_SCHEMAS


@pytest.fixture
def sample(tmp_path):
    folder = generate(tmp_path / "ATen", "-s", SAMPLE, "--shards", 1)
    return sources_in(folder)


def test_clang_builds_wrappers_that_work(sample):
    flags = [*TORCH_FLAGS, *STRICT, "-DC10_NODEPRECATED", "-fvisibility=hidden"]
    built = objects(sample, flags, compiler=need_program("clang++"))
    library = link(built, "-shared", "-Wl,--no-undefined", *TORCH_LIBRARIES, suffix=".so")
    for check in ("schemas", "calls"):
        assert run(torch_program("check_wrappers.cpp"), check, library).stdout == "81 operators\n"


def test_no_memory_errors_under_the_sanitisers(sample):
    sanitisers = ["-fsanitize=address,undefined", "-fno-sanitize=vptr", "-fno-sanitize-recover"]
    built = objects(sample, [*TORCH_FLAGS, *sanitisers])
    library = link(built, "-shared", *sanitisers, *TORCH_LIBRARIES, suffix=".so")
    checker = torch_program("check_wrappers.cpp", *sanitisers)
    # libtorch keeps its registries until the end, and the checks count references themselves.
    environment = {**os.environ, "ASAN_OPTIONS": "detect_leaks=0"}
    for check in ("calls", "bad-stacks"):
        assert run(checker, check, library, env=environment).stdout == "81 operators\n"


def headers_without_per_operator_files(folder):
    """The include folder of a PyTorch build that is configured without them."""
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
    assert len(objects(sample, ["-std=c++20", "-isystem", include, *STRICT])) == 2


def test_all_of_torch_2_1_compiles_as_cpp17(tmp_path):
    wheel = old_torch()
    folder = generate(tmp_path, "-s", wheel / "torchgen" / "packaged" / "ATen", "--shards", 1)
    flags = ["-std=c++17", "-isystem", wheel / "torch" / "include", *STRICT]
    built = objects(sources_in(folder), flags)
    # There is no library to link with, but all of our own templates must be there.
    merged = link(built, "-r", suffix=".o")
    assert "aten_codegen" not in run("nm", "--undefined-only", merged).stdout
