"""Every function of the installed torch, compiled and run against its libtorch."""

import pytest

from tests.support.commands import generate, run
from tests.support.toolchain import torch_library, torch_program
from tests.support.wheels import TORCH_SCHEMAS


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    folder = generate(tmp_path_factory.mktemp("all"), "-s", TORCH_SCHEMAS, "--shards", 1)
    return torch_library(folder, optimise="-O2", compiler="g++")


@pytest.mark.parametrize("check", ["schemas", "calls", "bad-stacks", "profiler"])
def test_every_wrapper(library, check):
    assert run(torch_program("check_wrappers.cpp"), check, library).stdout == "3101 operators\n"


def test_unboxing_allocates_only_for_long_lists(library):
    lines = run(torch_program("count_allocations.cpp"), library).stdout.splitlines()
    assert len(lines) == 14
    assert [line for line in lines if not line.endswith(" 0")] == ["aten::permute 1"]
