"""What the passes change in a build, and what `explain` says about a program's methods."""

import json
import shutil

import pytest
from executorch.exir import schema

from tests.support import direct, programs
from tests.support.assembled import Assembler
from tests.support.commands import command, generate, write
from tests.support.environment import ROOT
from tests.support.wheels import PORTABLE_KERNELS, TORCH_SCHEMAS

PORTABLE = ["-s", TORCH_SCHEMAS, "--kernels", PORTABLE_KERNELS]
PERMUTE = "aten::permute_copy.out"


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """Adds a transposed weight, and takes the largest sum of each row."""
    p = Assembler()
    x, weight = p.tensor(4, 4), p.tensor(4, 4, data=bytes(range(64)))
    y = p.call(
        "aten::add.out", x, p.call(PERMUTE, weight, [1, 0], p.tensor(4, 4)), 1, p.tensor(4, 4)
    )
    outs = [p.tensor(4, 1), p.tensor(4, 1, scalar_type=schema.ScalarType.LONG)]
    p.call("aten::topk.values", y, 1, 1, True, True, *outs, outs)
    return p.save(tmp_path_factory.mktemp("graphs") / "m.pte", [x], outs[:1])


def methods(*flags):
    return json.loads(command("explain", "--json", *PORTABLE, *flags).out)["summary"]["methods"]


@pytest.mark.parametrize("has_an_entry", [False, True])
def test_an_operator_that_is_gone_needs_no_kernel_and_no_source(has_an_entry, tmp_path):
    p = Assembler()
    turned = p.call(PERMUTE, p.tensor(2, 3, data=bytes(24)), [1, 0], p.tensor(3, 2))
    model = p.save(tmp_path / "m.pte", [], [p.call("aten::relu.out", turned, p.tensor(3, 2))])
    kernels = shutil.copytree(ROOT / "examples/small_binary/kernels", tmp_path / "k")
    flags = ["--target", "direct", "-s", TORCH_SCHEMAS, "--kernel-sources", kernels, "--strict"]
    flags += ["--narrow-dtypes", "permute_copy", "--kernels", kernels / "kernels.yaml"]
    if has_an_entry:
        write(kernels / "turn.cpp", "namespace my::native { Tensor& turn(C&, T, I, Tensor&) {} }")
        flags.append(
            write(tmp_path / "k.yaml", "- {op: permute_copy.out, dispatch: {CPU: my::turn}}")
        )
    folder = generate(tmp_path / "out", *flags, "--select", model)
    included = "".join(path.read_text() for path in folder.glob("Selected*.cpp"))
    assert "op_relu.cpp" in included and "turn" not in included
    out = command("explain", PERMUTE, *flags, "--select", model).out
    assert f"not selected: no input asks for it (the passes remove its calls from {model})" in out


def test_a_list_can_still_ask_for_an_operator_that_is_gone(model, tmp_path):
    folder = generate(tmp_path, "--target", "direct", *PORTABLE, "--select", model, PERMUTE)
    assert "permute_copy_outf" in (folder / "Functions.h").read_text()


def test_only_the_calls_that_stay_keep_dtypes(tmp_path):
    p, as_long = Assembler(), {"scalar_type": schema.ScalarType.LONG}
    x, weight = p.tensor(2, 2), p.tensor(2, 2, data=bytes(32), **as_long)
    turned = p.call(PERMUTE, weight, [1, 0], p.tensor(2, 2, **as_long))
    outputs = [p.call("aten::neg.out", turned, p.tensor(2, 2, **as_long))]
    model = p.save(tmp_path / "m.pte", [x], [*outputs, p.call(PERMUTE, x, [1, 0], p.tensor(2, 2))])
    out = command(
        "explain", PERMUTE, "--json", "--target", "direct", *PORTABLE, "--select", model
    ).out
    assert [each["dtype"] for each in json.loads(out)["operators"][0]["dtypes"]] == ["Float"]


@pytest.mark.parametrize(("target", "planned"), [("direct", 192), ("executorch", 448)])
def test_each_methods_calls_and_memory(model, target, planned):
    (facts,) = methods("--target", target, "--select", model)
    assert (facts["method"], facts["calls"], facts["calls_after_passes"]) == ("forward", 3, 2)
    assert (facts["planned_bytes"], facts["temp_bytes"]) == (planned, 64)
    assert PERMUTE in facts["graph"] and PERMUTE not in facts["graph_after_passes"]
    summary = command("explain", *PORTABLE, "--target", target, "--select", model).out
    assert ["m.pte:", "forward", "3", "2", "448", "192", "64"] in map(
        str.split, summary.splitlines()
    )
    assert ("The interpreter runs the exported" in summary) == (target == "executorch")
    assert "forward(" not in summary


def test_the_planned_bytes_are_the_headers(model, tmp_path):
    flags = ["--target", "direct", "--reuse-inputs", "--select", model]
    header = (generate(tmp_path, *PORTABLE, *flags) / "m.h").read_text()
    assert f"kArenaBytes = {methods(*flags)[0]['planned_bytes']};" in header


def test_graphs_are_printed_on_request(model, tmp_path):
    flags = [*PORTABLE, "--target", "direct", "--select", model]
    (facts,) = methods(*flags)
    out = command("explain", "--graph", "--report", tmp_path / "r.md", *flags).out
    for text in (out, (tmp_path / "r.md").read_text()):
        assert facts["graph"] in text and facts["graph_after_passes"] in text
    for wrong in ([PERMUTE, *flags], [*PORTABLE, "--select", PERMUTE]):
        status, _, err = command("explain", "--graph", *wrong)
        assert status == 1 and "--graph" in err


def test_what_only_the_interpreter_runs_is_still_explained(tmp_path):
    p = Assembler()
    external = schema.ExtraTensorInfo(0, "w", schema.TensorDataLocation.EXTERNAL)
    weight = p.tensor(2, is_planned=False, extra_tensor_info=external)
    model = p.save(tmp_path / "a.pte", [], [p.call("direct::reverse.out", weight, p.tensor(2))])
    flags = ["--custom-ops", direct.HERE / "kernels.yaml", "--select", model]
    (facts,) = methods(*flags)
    assert "unplanned %0" in facts["graph"] and facts["temp_bytes"] is None
    assert "direct::reverse.out is not known" in command("explain", *PORTABLE, *flags).out
    p.move([1], p.slot([2]))
    (facts,) = methods("--select", p.save(tmp_path / "b.pte"))
    assert "it moves a list" in facts["problem"] and facts["planned_bytes"] == 16


@pytest.mark.parametrize(
    ("kind", "is_wrong", "is_refused"),
    [
        ([programs.cond_results], True, False),
        ([programs.put_in_place], True, False),
        ([programs.viewed_carry, True], True, True),
        ([programs.viewed_carry, False], False, False),
        ([programs.channels_last_views], True, True),
        ([programs.made_contiguous], False, False),
        *(([kind], False, False) for kind in (programs.cond, programs.loops, programs.state)),
    ],
)
def test_an_exported_plan_that_loses_a_value_is_reported(kind, is_wrong, is_refused, tmp_path):
    flags = ["--dry-run", *PORTABLE, "--select", programs.saved(kind[0], tmp_path, *kind[1:])[0]]
    status, _, err = command("generate", *flags)
    assert status == 0 and ("can give wrong results" in err) == is_wrong
    status, _, err = command("generate", "--target", "direct", *flags)
    assert status == is_refused == ("remove_view_copy=False" in err or ".contiguous()" in err)


def test_the_outputs_of_xnnpack_are_known(tmp_path):
    (facts,) = methods("--select", programs.saved(programs.delegated_outputs, tmp_path)[0])
    calls = [line for line in facts["graph"].splitlines() if "XnnpackBackend" in line]
    assert any(line.count(": Float") > 1 for line in calls) and "?" not in facts["graph"]


def test_a_method_of_constants_has_no_class(tmp_path):
    model = programs.saved(programs.methods, tmp_path)[0]
    folder = direct.compiled(tmp_path / "out", "--select", model)
    app = """
        static_assert(methods::kGetSize == 7 && methods::kGetScale == -0.5 && methods::kIsOn);
        static_assert(methods::kGetIds[1] == 2 && std::get<2>(methods::kMixed) == "a");
        namespace methods { class GetSize {}; GetSize no_clash; }
        int main() {}"""
    assert direct.printed_by(app, folder) == ""
    err = command("generate", "--dry-run", "--target", "direct", *PORTABLE, "--select", model).err
    assert "the method 'weight_bytes' is 'kWeightBytes_2'" in err
