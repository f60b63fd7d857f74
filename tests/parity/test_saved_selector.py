import yaml
from torchgen.selective_build.selector import SelectiveBuilder as TorchgenSelector

from tests.support.commands import command, contents, generate, write
from tests.support.environment import SAMPLE


def test_torchgen_reads_the_traced_form_as_exact_names(tmp_path):
    flags = ["-s", SAMPLE, "--as", "traced", "-o", tmp_path / "traced.yaml"]
    assert command("ops", "sum.default", "aten::add", *flags).status == 0
    theirs = TorchgenSelector.from_yaml_path(tmp_path / "traced.yaml")
    asked = ["aten::add.out", "aten::add.int", "aten::sum", "aten::sum.dim_IntList"]
    assert list(map(theirs.is_root_operator, asked)) == [True, True, True, False]
    assert theirs.is_kernel_dtype_selected("add_cpu", "Half")


def test_ops_prints_roots_and_writes_a_selector_for_torchgen(tmp_path):
    traced = write(tmp_path / "t.yaml", "root_operators: [view]\ntraced_operators: [t]")
    items = ["sum.default", "aten::add", traced]
    outcome = command("ops", *items, "-o", tmp_path / "all.yaml")
    assert outcome == (0, "aten::add\naten::sum\naten::view\n", "")
    theirs = TorchgenSelector.from_yaml_dict(yaml.safe_load((tmp_path / "all.yaml").read_text()))
    asked = ["aten::add.out", "aten::sum", "aten::sum.dim_IntList", "aten::t"]
    assert list(map(theirs.is_root_operator, asked)) == [True, True, False, False]
    assert theirs.is_operator_selected("aten::t")
    direct = generate(tmp_path / "a", "-s", SAMPLE, "--select", *items)
    saved = generate(tmp_path / "b", "-s", SAMPLE, "--select", tmp_path / "all.yaml")
    assert contents(direct) == contents(saved)
