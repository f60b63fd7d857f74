"""A target plugs in through the registry alone."""

import json
import pickle
from typing import NamedTuple

import pytest

from codegen.diagnostics import Report
from codegen.explain.layout import VERDICTS
from codegen.model.function import AtenRole, NativeFunction
from codegen.options import Options, SchemaFlags
from codegen.planning.planner import make_plan
from codegen.runtimes import Runtime
from codegen.selection.flags import SelectionFlags
from codegen.targets.protocol import Reason, Refusal, Target
from codegen.targets.registry import TARGETS, TargetEntry
from codegen.targets.source_file import SourceFile
from tests.support.commands import command, generate, write
from tests.support.environment import SAMPLE

TEMPLATE = """
{% macro counts(rows) %}
{% for row in rows %}
{{ row.operator }} takes {{ row.function.func.arguments | length }}
{% endfor %}
{% endmacro %}
{{ counts(rows) }}"""


class Counted(NamedTuple):
    function: NativeFunction

    @property
    def operator(self):
        return self.function.name

    def callees(self):
        return []

    def stack(self):
        return []


@pytest.fixture
def toy(tmp_path, monkeypatch):
    template = str(write(tmp_path / "counts.j2", TEMPLATE))

    class Toy(Target[Counted]):
        runtime, aten_role = Runtime.LITE_INTERPRETER, AtenRole.GENERATED

        def bind(self, operator, calls):
            if operator.function.func.outs:
                return Refusal(Reason.REFUSED, "a toy has no outs")
            return Counted(operator.function)

        def files(self, build):
            rows = build.bindings
            return [SourceFile("counts.txt", template, {"rows": rows}, {"counts": rows})]

    monkeypatch.setitem(TARGETS, "toy", TargetEntry(Toy, default_folder=str(tmp_path / "toy")))
    return ["--target", "toy", "-s", SAMPLE]


def test_a_toy_target_generates_refuses_and_explains(toy, tmp_path):
    selection = ["--select", "aten::t", "aten::relu"]
    status, _, err = command("generate", *toy, *selection, "--depfile", tmp_path / "d")
    assert status == 0 and "'aten::relu.out' cannot be generated: a toy has no outs" in err
    assert (tmp_path / "toy/counts.txt").read_text() == "relu takes 1\nt takes 1\n"
    assert "counts.j2" in (tmp_path / "d").read_text()
    assert command("generate", *toy, *selection, "--strict").status == 1

    explained = json.loads(command("explain", "--json", "relu", *toy, *selection).out)
    assert [(each["reason"], each["code"]) for each in explained["operators"]] == [
        ("selected", [{"file": "counts.txt", "text": "relu takes 1\n"}]),
        ("refused", []),
    ]


def test_the_registry_refuses_flags(toy, tmp_path, monkeypatch):
    flag = "--add-exception-boundary"
    assert command("generate", *toy, flag).err.endswith(f"{flag} is for --target executorch\n")
    monkeypatch.setitem(TARGETS, "toy", TARGETS["toy"]._replace(flags=("add_exception_boundary",)))
    assert (generate(tmp_path, *toy, flag) / "counts.txt").exists()
    assert "is for --target executorch or toy" in command("generate", "-s", SAMPLE, flag).err


def test_an_unknown_target_is_an_error():
    with pytest.raises(ValueError, match="did you mean 'lightweight'"):
        make_plan(Options("lightwieght"), Report())


def test_a_plan_has_a_decision_for_each_operator_and_no_code():
    names = ["t", "aten::add.int", "typo"]
    options = Options("lightweight", SchemaFlags(str(SAMPLE)), SelectionFlags(names))
    plan = make_plan(options._replace(asked_about=["relu.out"]), Report())
    assert {str(name): decision.reason for name, decision in plan.decisions.items()} == {
        "t": Reason.SELECTED,
        "add.int": Reason.RUNTIME,
        "typo": Reason.UNKNOWN,
        "relu.out": Reason.NOT_REQUESTED,
    }
    assert pickle.loads(pickle.dumps(plan)).decisions == plan.decisions  # No closure would pass.


def test_every_reason_has_words():
    assert set(VERDICTS) == set(Reason)
