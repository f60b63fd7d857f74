"""Compares our selections with those of torchgen's selector, on seeded random inputs."""

import functools
import random

import pytest
import yaml
from torchgen.selective_build import selector as torchgen

from codegen import SelectiveBuilder, parse_native_yaml
from tests.support.commands import generate, wrapped
from tests.support.environment import SAMPLE

FUNCTIONS = parse_native_yaml(SAMPLE / "native" / "native_functions.yaml").native_functions
NAMES = [function.name.qualified for function in FUNCTIONS]
CANDIDATES = sorted({*NAMES, *(function.name.bare for function in FUNCTIONS), "aten::absent"})
FLAGS = ["is_root_operator", "is_used_for_training", "include_all_overloads"]


def random_selector(rng):
    operators = {
        name: {flag: rng.random() < 0.5 for flag in FLAGS if rng.random() < 0.7}
        for name in rng.sample(CANDIDATES, rng.randint(1, 60))
    }
    return {
        "operators": operators,
        "include_all_operators": rng.random() < 0.05,
        "custom_classes": rng.sample("abcd", 2),
        "kernel_metadata": {rng.choice("xy"): rng.sample(["Float", "Int", "Bool"], 2)},
    }


@pytest.mark.parametrize("seed", range(30))
def test_selector_files_merge_alike(seed, tmp_path):
    rng = random.Random(seed)
    dicts = [random_selector(rng) for _ in range(1 + seed % 3)]
    theirs = functools.reduce(
        torchgen.combine_selective_builders, map(torchgen.SelectiveBuilder.from_yaml_dict, dicts)
    )
    ours = SelectiveBuilder().merged(*map(SelectiveBuilder.from_yaml_dict, dicts))
    for question in (
        "is_operator_selected",
        "is_root_operator",
        "is_operator_selected_for_training",
    ):
        assert list(map(getattr(ours, question), NAMES)) == list(
            map(getattr(theirs, question), NAMES)
        )
    for key in ("custom_classes", "kernel_metadata", "include_all_operators"):
        assert ours.to_dict()[key] == theirs.to_dict()[key]

    paths = [tmp_path / f"{number}.yaml" for number in range(len(dicts))]
    for path, data in zip(paths, dicts, strict=True):
        path.write_text(yaml.safe_dump(data))
    flag = "--select" if len(paths) > 1 else "--op_selection_yaml_path"
    folder = generate(tmp_path / "out", "-s", SAMPLE, flag, *paths)
    assert wrapped(folder) == list(filter(theirs.is_root_operator, NAMES))


@pytest.mark.parametrize("seed", range(15))
def test_allowlists_select_alike(seed, tmp_path):
    rng = random.Random(seed)
    names = rng.sample(CANDIDATES, rng.randint(1, 30))
    theirs = torchgen.SelectiveBuilder.from_legacy_op_registration_allow_list(
        set(names), True, False
    )
    (tmp_path / "list.yaml").write_text(yaml.safe_dump(names))
    for flag, *values in (
        ("--op_registration_allowlist", *names),
        ("--TEST_ONLY_op_registration_allowlist_yaml_path", tmp_path / "list.yaml"),
    ):
        spelled = flag.replace("_", "-") if seed % 2 else flag
        folder = generate(tmp_path / "out", "-s", SAMPLE, spelled, *values)
        assert wrapped(folder) == list(filter(theirs.is_root_operator, NAMES))
