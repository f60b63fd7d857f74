"""The three flags of PyTorch's generator, in the cases that it mishandles or does not document."""
# ruff: noqa: E501

import pytest

from tests.support.commands import command, wrapped, write
from tests.support.environment import SAMPLE

NAMES = "--op_registration_allowlist"
LIST = "--TEST_ONLY_op_registration_allowlist_yaml_path"
SELECTOR = "--op_selection_yaml_path"
ADD = ["add.Tensor", "add.out", "add.Scalar", "add.Scalar_out"]
ALL = "all"


def selector(name, body):
    return f"operators:\n  aten::{name}: {body}\n"


# Flags, the text of the file `f`, the operators generated (None: the run fails), the message.
CASES = [
    ([NAMES, "aten::add"], "", ADD, ""),
    ([NAMES, "aten::add.Tensor", "aten::add.Tensor"], "", ["add.Tensor"], ""),
    ([NAMES, "aten::addd"], "", [], "unknown operator 'aten::addd'\n  note: did you mean 'aten::add'"),
    ([NAMES, "aten::t", "aten::conv2D"], "", ["t"], "did you mean 'aten::conv2d'?"),
    ([NAMES, "aten::add.tensor"], "", [], "overloads of aten::add are aten::add.Tensor, "),
    ([NAMES, "quantised::add"], "", [], "did you mean 'quantized::add'?"),
    ([NAMES, "aten::abs"], "", [], "unknown operator 'aten::abs'"),
    ([NAMES, "add"], "", ADD, ""),
    ([NAMES, "aten.add.Tensor", "aten::relu.default"], "", ["add.Tensor", "relu"], ""),
    ([NAMES, "aten::t,aten::view;aten::item"], "", ["view", "t", "item"], ""),
    ([NAMES, "quantized::add", "prim::ListConstruct", "aten::add.int"], "", [], "provides 3 sel"),
    ([NAMES], "", ALL, "warning: an empty allowlist selects every operator"),
    ([LIST, "f"], "", ALL, "f: warning: an empty allowlist selects every operator"),
    ([SELECTOR, ""], "", ALL, "an empty path, which selects every operator"),
    (["--select", "-"], "", None, "give /dev/stdin"),
    (["--select", "f"], "- func: t(Tensor x) -> Tensor\n- op: add.out", ["add.out", "t"], ""),
    ([LIST, "f"], "[]", [], "the selection is empty"),
    ([SELECTOR, "f"], "{}", [], "the selection is empty"),
    ([SELECTOR, "f"], "", [], "the selection is empty"),
    ([NAMES, "aten::view", NAMES, "aten::t"], "", ["view", "t"], ""),
    ([LIST, "f"], "aten::view\naten::t\n", ["view", "t"], ""),
    ([LIST, "f"], '["aten::t"]', ["t"], ""),
    ([SELECTOR, "f"], '{"operators": {"aten::t": {}}}', ["t"], ""),
    ([LIST, "absent.yaml"], "", None, "absent.yaml: error: cannot read this file"),
    ([LIST, "f"], selector("t", "{}"), ["t"], ""),
    ([SELECTOR, "f"], "- aten::t", ["t"], ""),
    ([NAMES, "aten::view", SELECTOR, "f"], selector("t", "{}"), ["view", "t"], ""),
    ([NAMES, SELECTOR, "f"], selector("t", "{}"), ["t"], ""),
    ([NAMES, "aten::view", LIST, "f"], "- aten::t", ["view", "t"], ""),
    ([SELECTOR, "f"], "include_all_operators: true\n" + selector("t", "{is_root_operator: no}"), ALL, ""),
    ([SELECTOR, "f"], selector("t", "{is_root_operator: false}"), [], "f:2:3: warning: nothing is"),
    ([SELECTOR, "f"], selector("sum", "{include_all_overloads: false}"), ["sum"], ""),
    ([SELECTOR, "f"], selector("add", "{include_all_overloads: false}"), [], "are aten::add.Tensor"),
    ([SELECTOR, "f"], selector("t", "{is_root: true}"), None,
     "f:2:13: error: unknown key 'is_root' in the entry of 'aten::t'"),
    ([SELECTOR, "f"], "operator: {aten::t: {}}", None, "did you mean 'operators'?"),
    ([SELECTOR, "f"], "include_all_operator: true", None, "did you mean 'include_all_operators'?"),
    ([SELECTOR, "f"], selector("t", ""), ["t"], ""),
    ([SELECTOR, "f"], selector("t", "{is_root_operator: 3}"), None, "must be true or false"),
]  # fmt: skip


@pytest.mark.parametrize(("flags", "text", "operators", "message"), CASES)
def test_case(flags, text, operators, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "f", text)
    status, _, err = command("generate", "-s", SAMPLE, "-d", "out", *flags)
    assert message in err and bool(err) == bool(message)
    assert status == (operators is None)
    if operators == ALL:
        assert len(wrapped("out")) == 81
    elif operators is not None:
        assert wrapped("out") == [f"aten::{name}" for name in operators]
