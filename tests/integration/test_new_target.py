"""Adds the folder toy_target/ to a copy of the package, changes nothing else, and uses it."""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest

from tests.support.commands import run, write
from tests.support.environment import ROOT, SAMPLE

KERNELS = ROOT / "tests/golden/direct/kernels.yaml"
PROJECT = """
cmake_minimum_required(VERSION 3.24)
project(app CXX)
find_package(AtenCodegen REQUIRED)
aten_codegen_library(ops TARGET toy SOURCE_PATH "{sample}" COUNT_FACTOR 10 SKIP_LIST skip.txt
                     SELECT aten::add.Tensor aten::t aten::no_such_operator)
# The first keyword of the generator's list, which such output would corrupt.
aten_codegen_library(other KERNELS "{kernels}" SELECT LINK_LIBRARIES)
set_property(TARGET other other_generate PROPERTY EXCLUDE_FROM_ALL ON)
add_executable(app main.cpp)
target_link_libraries(app PRIVATE ops)
"""


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    folder = tmp_path_factory.mktemp("package")
    for name in ("codegen", "templates", "yaml"):
        shutil.copytree(ROOT / name, folder / name)
    shutil.copytree(Path(__file__).with_name("toy_target"), folder / "codegen/targets/toy")
    return folder


def with_toy(package, *words, **options):
    return run(*words, env={**os.environ, "PYTHONPATH": str(package)}, cwd=package, **options)


def toy_command(package, *words, **options):
    return with_toy(package, sys.executable, "-m", "codegen", *words, "-s", SAMPLE, **options)


def test_cmake_builds_it_with_its_own_keywords(package, tmp_path):
    write(tmp_path / "CMakeLists.txt", PROJECT.format(sample=SAMPLE, kernels=KERNELS))
    write(tmp_path / "main.cpp", "void print_counts();\nint main() { print_counts(); }\n")
    # `lower` removes it before operators are bound, so the strict build does not miss it.
    write(tmp_path / "skip.txt", "aten::no_such_operator\n")
    build = tmp_path / "build"
    # The keywords come from Python's output, to which a wrapper may add its own.
    python = write(tmp_path / "python", f'#!/bin/sh\necho starting\nexec "{sys.executable}" "$@"\n')
    python.chmod(0o755)
    found = [f"-DAtenCodegen_DIR={package}/codegen/cmake", f"-DPython_EXECUTABLE={python}"]
    with_toy(package, "cmake", "-GNinja", "-S", tmp_path, "-B", build, *found)
    with_toy(package, "cmake", "--build", build)
    assert run(build / "app").stdout == "toy add.Tensor 30\ntoy t 10\n"

    write(tmp_path / "skip.txt", "aten::no_such_operator aten::t\n")
    with_toy(package, "cmake", "--build", build)
    assert run(build / "app").stdout == "toy add.Tensor 30\n"


def test_it_refuses_and_explains(package):
    flags = ["--target", "toy", "--select", "aten::relu"]
    result = toy_command(package, "explain", "--json", "relu", *flags)
    assert "'aten::relu.out' cannot be generated: a toy has no outs" in result.stderr
    line = '  std::printf("%s relu 1\\n", TOY_PREFIX);\n'
    assert [(each["reason"], each["code"]) for each in json.loads(result.stdout)["operators"]] == [
        ("selected", [{"file": "counts.cpp", "text": line}]),
        ("refused", []),
    ]


def test_its_flag_is_refused_for_other_targets(package):
    result = toy_command(package, "generate", "--dry-run", "--count-factor", 2, check=False)
    assert result.returncode == 1
    assert "error: --count-factor is for --target toy" in result.stderr
