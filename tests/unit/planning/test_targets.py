"""The registry of targets, and the plan. tests/integration/test_new_target.py adds a target."""

import pickle
import re

import pytest

from codegen.diagnostics import Report
from codegen.explain.layout import VERDICTS
from codegen.options import Options, SchemaFlags
from codegen.planning.planner import make_plan, read_and_plan
from codegen.selection.flags import SelectionFlags
from codegen.targets.protocol import Reason
from codegen.targets.registry import open_target, target_flags, targets
from tests.support.commands import command, contents, generate
from tests.support.environment import ROOT, SAMPLE

VALUES = {
    "--model-names": ["a=b.pte"],
    "--oldest-torch": ["2.10"],
    "--manual-registration": [],
    "--add-exception-boundary": [],
    "--kernels-may-be-linked": [],
    "--others-may-provide": [],
    "--reuse-inputs": [],
    "--layer-hooks": [],
    "--state": ["shared"],
    "--unpruned": ["dtypes"],
    "--weights-section": ["w"],
    "--backends": ["XnnpackBackend"],
}


@pytest.mark.parametrize("target", targets())
@pytest.mark.parametrize("half", [0, 1])  # More errors at once would be summarised.
def test_each_flag_that_a_target_does_not_take_is_reported(target, half):
    others = [flag for flag in target_flags() if flag not in targets()[target].flags][half::2]
    words = [word for flag in others for word in (flag.name, *VALUES.get(flag.name, ["2"]))]
    status, _, err = command("generate", "--dry-run", "--target", target, *words)
    assert status == 1
    assert re.findall(r"(\w+): (--[\w-]+) is for --target", err) == [
        ("warning" if flag.name in ("--shards", "--manual-registration") else "error", flag.name)
        for flag in others
    ]


@pytest.mark.parametrize("target", ["dispatcher", "stable"])
def test_shards_is_only_a_warning_where_it_has_no_effect(target, tmp_path):
    flags = ["-s", SAMPLE, "--target", target, "--custom-ops", ROOT / "examples/stable_op/ops.yaml"]
    status, _, err = command("generate", "-d", tmp_path / "a", *flags, "--shards", 3)
    assert status == 0
    assert "warning: --shards is for --target direct, executorch or lightweight" in err
    assert contents(tmp_path / "a") == contents(generate(tmp_path / "b", *flags))


def test_an_unknown_target_is_an_error():
    with pytest.raises(ValueError, match="did you mean 'lightweight'"):
        make_plan(Options("lightwieght"), Report())


def test_a_plan_has_a_decision_for_each_operator_and_no_code():
    names = ["t", "aten::add.int", "typo"]
    options = Options("lightweight", SchemaFlags(str(SAMPLE)), SelectionFlags(names))
    plan = read_and_plan(open_target(options, Report()), asked_about=["relu.out"])
    assert {str(name): decision.reason for name, decision in plan.decisions.items()} == {
        "t": Reason.SELECTED,
        "add.int": Reason.RUNTIME,
        "typo": Reason.UNKNOWN,
        "relu.out": Reason.NOT_REQUESTED,
    }
    assert pickle.loads(pickle.dumps(plan)).decisions == plan.decisions  # No closure would pass.


def test_every_reason_has_words():
    assert set(VERDICTS) == set(Reason)


def test_an_empty_path_counts_as_no_flag():
    """Build scripts pass unset variables this way."""
    words = ["--target", "lightweight", "-s", SAMPLE, "--select", "t", "--functions-yaml-path="]
    assert command("generate", "--dry-run", *words) == (0, "", "")
