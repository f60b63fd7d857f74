"""However a selection is written or saved, it gives the same bytes."""

import os
import sys

import pytest

from tests.support.commands import command, contents, generate, run, wrapped, write
from tests.support.environment import SAMPLE

SHAPES = {
    "yaml": "- aten::add.Tensor\n- aten::cat\n",
    "yaml document": "# made by hand\n---\n- 'aten::cat'  # why\n-\n- aten::add.Tensor\n...\n",
    "json": '[\n\t"aten::add.Tensor",\n\t"aten::cat"\n]',
    "pasted json": '```json\n// two\n["aten::add.Tensor", "aten::cat"]\n```\n',
    "python list": "['aten::add.Tensor', 'aten::cat']\n",
    "python set": "{'aten::add.Tensor', 'aten::cat'}\n",
    "python tuple": "('aten::add.Tensor', 'aten::cat')\n",
    "frozenset": "frozenset({'aten::add.Tensor', 'aten::cat'})\n",
    "overload objects": "[<OpOverload(op='aten.add', overload='Tensor')>,"
    " <OpOverloadPacket(op='aten.cat')>]",
    "lines": "# note: two names\naten::add.Tensor  # why\n\n\xa0aten::cat\naten::cat",
    "a call in a comment": "# y = torch.ops.aten.relu(x)\n- aten::add.Tensor\n- aten::cat\n",
    "commas": "aten::add.Tensor, aten::cat,\n",
    "semicolons": '"aten::add.Tensor";"aten::cat";;\n',
    "counts": "aten::add.Tensor: 3\naten::cat: 0\naten::cat: 2\n",
    "json counts": '{"aten::add.Tensor":3,"aten::cat":1}',
    "tracer": "root_operators: {aten::add.Tensor: 1, aten::cat: 2}\n"
    "traced_operators: [aten::mul.Tensor, aten::cat.out]\n",
    "selector": "operators:\n  aten::add.Tensor:\n  aten::cat: {debug_info: [a]}\n",
    "dotted": "aten.add.Tensor\naten.cat\n",
    "python path": "torch.ops.aten.add.Tensor\ntorch.ops.aten.cat\n",
    "no namespace": "add.Tensor\ncat\n",
    "joined files": "aten::add.Tensor\n\ufeffaten::cat\n",
    "joined tracers": "root_operators:\n- aten::cat\ntraced_operators: [aten::add.Tensor]\n"
    "root_operators:\n- aten::add.Tensor\ntraced_operators: [aten::mul.Tensor]\n",
    "joined selectors": "include_all_operators: false\noperators:\n  aten::cat:\n"
    "include_all_operators: false\noperators:\n  aten::add.Tensor:\n",
    "repeated operator": "operators:\n  aten::cat:\n  aten::add.Tensor:\n"
    "  aten::cat: {is_root_operator: false}\n",
    "joined documents": "- aten::cat\n---\noperators: {aten::add.Tensor: }\n",
    "joined json": '["aten::cat"]{"aten::add.Tensor": 1}\n[]',
    "flags": '{"aten::add.Tensor": true, "aten::t": false, "cat": true}',
    "flags in a tracer": "root_operators: {aten::add.Tensor: yes, aten::cat: 1, aten::t: no}",
    "csv": "operator,count\naten::add.Tensor,3\n,\naten::cat,12\n",
    "csv with operators for titles": "name,min,max,mean\nadd.Tensor,1,2,3\ncat,1,2,3\n",
    "csv with remarks": 'id;op;note\n1;aten::add.Tensor;"one\nrelu, two"\n2;aten::cat;"t; slow"\n',
    "several in a cell": 'category,operators\nrelu,"aten::add.Tensor, aten::cat"\n',
    "lines in a cell": 'model,ops\nrelu,"aten::add.Tensor\naten::cat"\n',
    "several in markdown": "| Layer | Ops |\n|-|-|\n| t | `aten::add.Tensor`, `aten::cat` |",
    "tickets": "ticket,op\n#12,aten::add.Tensor\nC#,aten::cat # or aten::t\n",
    "tickets in markdown": "| # | op |\n|---|---|\n| see #12 | aten::add.Tensor |\n| 3 | cat |\n",
    "a list under a table": "| op | n |\n|---|---|\n| aten::add.Tensor | 1 |\n\n- cat\n",
    "a line under counts": "aten::add.Tensor 3\nadd.Tensor add.Tensor cat\n",
    "a line under a sheet": "op,count\naten::add.Tensor,3\nadd.Tensor,cat\n",
    "a list over counts": "cat\n      3 aten::add.Tensor\n",
    "parts of a name": "namespace,op,overload\naten,add,Tensor\naten,cat,\n",
    "records with op": '[{"op": "add", "overload": "Tensor"}, {"op": "aten::cat", "count": 1}]',
    "json lines": '{"op": "aten::add.Tensor", "count": 1}\n{"name": "cat", "count": 1}\n',
    "under a key": '{"ops": ["aten::add.Tensor", "aten::cat"]}',
    "python none": "{'aten::add.Tensor': None, 'aten::cat': None}",
    "joined prints": "{'aten::add.Tensor'}\nCounter({'aten::cat': 2})\n",
    "dumped set": "!!set\naten::add.Tensor: null\naten::cat: null\n",
    "dumped tuple": "!!python/tuple\n- aten::add.Tensor\n- aten::cat\n",
    "markdown with prose": "- `aten::cat` and aten.add.Tensor\n",
    "markdown with bare names": "- `add.Tensor`, cat\n",
    "markdown emphasis": "- aten::add.Tensor\n- *cat*\n",
    "a log in a comment": '["aten::add.Tensor",\n "aten::cat"]  #Missing operator: [0] aten::t\n',
    "a log under a sheet": "op,count\naten::cat,3\nMissing operator: aten::add.Tensor\n",
    "a log under json": '["cat",\n "aten.cat"]\nE kernel \'aten::add.Tensor\' not\nfound.\n',
    "a log under markdown": "1. `aten::cat`\nMissing operator: [0] aten::add.Tensor\nin c10::E",
    "csv without numbers": "Operator,Owner\naten::add.Tensor,relu\naten::cat,view\n",
    "joined csv": "operator,n\naten::add.Tensor,3\noperator,n\naten::cat,1\n",
    "one column": "operator\naten::add.Tensor\naten::cat\n",
    "tsv": "aten::add.Tensor\t1,200\naten::cat\t12\n",
    "graph nodes": "name,target\nrelu,aten.add.Tensor\nview,aten.cat\n",
    "uniq -c": "      3 aten::add.Tensor\n     12 cat\n",
    "markdown table": "| operator | calls |\n|:--|--:|\n| `aten::add.Tensor` | 3 |\n| cat | 1 |\n",
    "most common": "[('aten::add.Tensor', 3), ('aten::cat', 1)]\n",
    "json pairs": '[["aten::add.Tensor", 3], ["aten::cat", 1]]',
    "json records": '[{"name": "aten::add.Tensor", "count": 3}, {"name": "aten::cat"}]',
    "defaultdict": "defaultdict(<class 'int'>, {'aten::add.Tensor': 3, 'aten::cat': 1})",
    "markdown": "# Ops\n\n- `aten::add.Tensor`: for the head\n- **aten::cat**\n",
    "markdown stars": "* aten::add.Tensor\n* cat\n",
    "markdown numbers": "1. aten::add.Tensor\n2) aten::cat\n",
    "title": "Operators:\naten::add.Tensor\naten::cat\n",
    "title over yaml": "Operators:\n- aten::add.Tensor\n- aten::cat\n",
    "slash comments": "aten::add.Tensor // was aten::t\naten::cat\n",
    "profile": "-----  -----\n Name  Self CPU %  Self CPU\n-----  -----\n"
    "aten::add.Tensor  12.5%  1.2ms\n  aten::cat  3%  40us\n-----\nSelf CPU time total: 1.3ms\n",
    "colours": "\x1b[01;31maten::add.Tensor\x1b[m\naten::cat\n",
}
# A title or a remark that could have been a name gets a note.
WITH_A_NOTE = {
    "title rows": "Model report,,\nExported 2026,,\n\nop,n,share\nadd.Tensor,1,5%\ncat,2,5%\n",
    "unknown titles": "what;how often\naten::add.Tensor;3\naten::cat;1\nTotal;4\n",
    "prose": "The head needs these.\naten::add.Tensor\nFor the rest:\naten::cat\n",
    "labels in a profile": "   Name    Self CPU\n   relu    1us\n   aten::cat    1us\n"
    "autograd::engine::evaluate_function: TBackward0    2us\n   aten::add.Tensor    3us\n",
    "a name in a remark": 'op;note\naten::add.Tensor;sum\naten::cat;"not aten::t"\n',
    "a name in a log": "aten::cat\nMissing operator: [1] aten::add.Tensor\nI ran aten::t\n",
    "nested records": '[{"name": "aten::cat", "calls": [{"name": "aten::t"}]}, "add.Tensor"]',
    "a column of switches": "op,supported\naten::add.Tensor,no\naten::cat,FALSE\n",
    "a switch in a record": '[{"name": "aten::cat", "enabled": false}, "add.Tensor"]',
    "two columns": "operator,replaces\naten::add.Tensor,aten::t\naten::cat,aten::view\n",
}
CAT = "aten::cat(Tensor[] tensors, int dim=0) -> Tensor"
ADD = "aten::add.Tensor(Tensor(a) self, *, Scalar alpha=1) -> (Tensor(a)[] x, int y)"
# In these formats, a name without an overload selects only the default overload.
EXACT_SHAPES = {
    "schemas": f"{ADD}\n{CAT}  # why\n",
    "lite log": "RuntimeError: Following ops cannot be found: [aten::cat,\naten::add.Tensor]. "
    "Please check if it is in the list.",
    "older lite log": "Following ops cannot be found. Check.{aten::cat, aten::add.Tensor, } ()",
    "executorch log": "E 00:01 executorch:operator_registry.cpp:2] kernel 'aten::cat' not found.\n"
    "E 00:02 executorch:method.cpp:7] Missing operator: [1] aten::add.Tensor\nI ran it\n",
    "a log under a list": "aten::add.Tensor\nE Operator aten::cat cannot be found.\n",
    "edge paths": "executorch.exir.dialects.edge._ops.aten.add.Tensor\n"
    "exir_ops.edge.aten.cat.default",
    "edge objects": f"[<EdgeOpOverload: aten.add.Tensor>: schema = {ADD}, "
    f"<EdgeOpOverload: aten.cat.default>: schema = {CAT}]",
    "pairs": "[('aten::add', 'Tensor'), ('aten::cat', '')]",
    "printed graph": "graph():\n    %x : [num_users=1] = placeholder[target=x]\n"
    "    %t : [num_users=1] = call_function[target=torch.ops.aten.add.Tensor](args = (%x, %x))\n"
    "    %view : [num_users=1] = call_function[target=torch.ops.aten.cat.default](args = ([%t],))",
    "graph as code": 'def forward(x):\n    t: "f32[2]" = torch.ops.aten.add.Tensor(x, x)\n'
    "    view = torch.ops.aten.cat.default([t]);  t = None\n",
    "graph table": "opcode         name  target            args\nplaceholder    x     x    ()\n"
    "call_function  t     aten.add.Tensor   (x, p_0)\ncall_function  view  aten.cat.default  (t,)",
    "node names": "executorch_exir_dialects_edge__ops_aten_add_Tensor\naten_cat_default_2\n",
    "lower-case node names": "aten_add_tensor, aten_cat_default",
    "kernel file": f"- op: add.Tensor\n  kernels: [{{kernel_name: f}}]\n- func: {CAT}\n",
    "ops_dict": '{"aten::add.Tensor": ["Float", "v1/6;0|6;0"], "aten::cat": []}',
    "backend": "backend: XLA\ncpp_namespace: x\nsupported: [add.Tensor]\nautograd: [cat]\n",
    "backend with names": "- func: cat\n- func: add.Tensor\n  dispatch: {PrivateUse1: Add}\n",
    "backend with sections": f"official:\n- func: {CAT}\n- func: add.Tensor\ncustom: []\n",
}


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    folder = tmp_path_factory.mktemp("expected")
    generate(folder, "-s", SAMPLE, "--select", "aten::add.Tensor", "aten::cat")
    assert wrapped(folder) == ["aten::add.Tensor", "aten::cat", "aten::cat.out"]
    return contents(folder)


def output_for(tmp_path, *items):
    flags = ["-s", SAMPLE, "-d", tmp_path / "out", "--strict", "--select", *items]
    assert command("generate", *flags) == (0, "", "")
    return contents(tmp_path / "out")


@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape(shape, expected, tmp_path):
    assert output_for(tmp_path, write(tmp_path / "ops", SHAPES[shape])) == expected


@pytest.mark.parametrize("shape", WITH_A_NOTE)
def test_what_is_skipped_gets_a_note(shape, expected, tmp_path):
    path = write(tmp_path / "ops", WITH_A_NOTE[shape])
    status, _, err = command(
        "generate", "-s", SAMPLE, "-d", tmp_path / "out", "--strict", "--select", path
    )
    assert status == 0 and contents(tmp_path / "out") == expected
    assert err.startswith(f"{path}:") and ": note: " in err and err.count("\n") == 1


@pytest.mark.parametrize("shape", EXACT_SHAPES)
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_shapes_that_name_one_overload(shape, line_end, tmp_path):
    (tmp_path / "ops").write_bytes(EXACT_SHAPES[shape].replace("\n", line_end).encode())
    output_for(tmp_path, tmp_path / "ops")
    assert wrapped(tmp_path / "out") == ["aten::add.Tensor", "aten::cat"]


@pytest.mark.parametrize("separator", [",", ";", "\t", " | ", ", ", "   "])
@pytest.mark.parametrize("cells", [("{}", "3"), ("3", "{}"), ('"{}"', '"0.5"', "slow")])
def test_every_separator(separator, cells, expected, tmp_path):
    rows = [separator.join(cells).format(name) for name in ("aten::add.Tensor", "aten::cat")]
    assert output_for(tmp_path, write(tmp_path / "ops", "\n".join(rows))) == expected


@pytest.mark.parametrize("shape", ["yaml", "lines", "selector", "csv", "markdown"])
@pytest.mark.parametrize(
    "encoding", ["utf-8-sig", "utf-16", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"]
)
def test_every_encoding(shape, encoding, expected, tmp_path):
    text = "# café\n" + SHAPES[shape].replace("\xa0", "")
    (tmp_path / "ops").write_bytes(text.replace("\n", "\r\n").encode(encoding))
    assert output_for(tmp_path, tmp_path / "ops") == expected


@pytest.mark.parametrize(
    "items",
    [
        ["aten::add.Tensor,aten::cat"],
        ["aten::add.Tensor;aten::cat"],
        ["['aten::add.Tensor', 'aten::cat']"],
        ["cat", "--select", "add.Tensor", "cat"],
    ],
)
def test_names_as_arguments(items, expected, tmp_path):
    assert output_for(tmp_path, *items) == expected


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("- aten::add\\_\n- aten::\\_softmax\n", "aten::_softmax aten::add_"),
        ("namespace,op,n\naten,relu,1\nquantized,add,2", "aten::relu quantized::add"),
        ("t, name, mul\nsub, div", "aten::div aten::mul aten::name aten::sub aten::t"),
        ("- `aten::t` (for `aten::view`)", "aten::t aten::view"),
    ],
)
def test_the_names_of(text, names, tmp_path):
    assert command("ops", write(tmp_path / "ops", text)).out.split() == names.split()


def test_any_locale(expected, tmp_path):
    write(tmp_path / "ops.txt", "# Größe\n" + SHAPES["lines"])
    environment = {**os.environ, "LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    flags = ["-s", SAMPLE, "-d", tmp_path / "out", "--select", tmp_path / "ops.txt"]
    run(sys.executable, "-m", "codegen.gen_unboxing", *flags, env=environment)
    assert contents(tmp_path / "out") == expected


def test_default_names_one_overload(tmp_path):
    folder = generate(tmp_path, "-s", SAMPLE, "--select", "torch.ops.aten.cat.default")
    assert wrapped(folder) == ["aten::cat"]


@pytest.mark.parametrize("text", ["", "# nothing\n", "[]", "{}", "set()", "---\n"])
def test_an_empty_list_selects_nothing(text, tmp_path):
    items = write(tmp_path / "ops.txt", text)
    assert wrapped(generate(tmp_path / "out", "-s", SAMPLE, "--strict", "--select", items)) == []


def test_a_missing_file_is_not_taken_for_a_name():
    outcome = command("ops", "ops.yaml")
    assert outcome == (1, "", "ops.yaml: error: cannot read this file: No such file or directory\n")
