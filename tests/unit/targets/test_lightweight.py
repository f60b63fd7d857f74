import re

import pytest

from codegen import parse_native_yaml
from codegen.targets.pytorch.lightweight.shards import shard_of
from tests.support.commands import generate
from tests.support.environment import SAMPLE


@pytest.mark.parametrize(
    ("root", "shards"), [("add", (2, 2)), ("relu", (4, 4)), ("mul", (0, 0)), ("and", (2, 7))]
)
def test_shard_hash(root, shards):
    assert (shard_of(root, 5), shard_of(root, 10)) == shards


def shard_counts(folder):
    return len(list(folder.glob("Unboxing*.cpp"))), len(list(folder.glob("Register*.cpp")))


@pytest.mark.parametrize(("names", "counts"), [(99, (1, 1)), (100, (5, 10))])
def test_sharding_starts_at_a_hundred_names(tmp_path, names, counts):
    listed = [f"aten::op{number}" for number in range(names)]
    assert shard_counts(generate(tmp_path, "-s", SAMPLE, "--select", *listed)) == counts


def test_a_full_build_is_sharded_and_declares_every_function(tmp_path):
    generate(tmp_path, "-s", SAMPLE)
    assert shard_counts(tmp_path) == (5, 10)
    header = (tmp_path / "UnboxingFunctions.h").read_text()
    functions = parse_native_yaml(SAMPLE / "native" / "native_functions.yaml").native_functions
    assert re.findall(r"void (\w+)\(Stack& stack\);", header) == [
        str(function.name).replace(".", "_") for function in functions
    ]
    for shard in tmp_path.glob("*.cpp"):
        assert "UnboxingFunctions.h" not in shard.read_text()
