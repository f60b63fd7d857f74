"""Lists and models that other projects published."""

import json

from tests.support.commands import command, wrapped
from tests.support.environment import public_files
from tests.support.wheels import TORCH_SCHEMAS


def test_each_model_yields_its_recorded_operators():
    folder = public_files() / "corpus" / "models"
    recorded = json.loads((folder / "operators.json").read_text())
    upgraded = ["aten::div.Tensor_mode", "aten::is_floating_point"]
    for name, operators in recorded.items():
        expected = sorted(operators + (upgraded if name.startswith("div_tensor_v2") else []))
        assert command("ops", folder / name).out.split() == expected, name


def test_each_list_is_read():
    lists = (public_files() / "corpus" / "lists").iterdir()
    assert {path.stem: len(command("ops", path).out.split()) for path in lists} == {
        "ios_mobilenetv2": 10,
        "pytorch22_edge_selected_operators": 75,
        "pytorch22_lightweight_dispatch_ops": 4,
        "pytorch22_model_ops": 441,
    }


def test_the_production_list_passes_strict(tmp_path):
    listed = public_files() / "workloads" / "production.yaml"
    outcome = command(
        "generate", "-s", TORCH_SCHEMAS, "-d", tmp_path, "--strict", "--select", listed
    )
    assert outcome.err == "aten-codegen: note: the runtime provides 169 selected operators itself\n"
    assert len(wrapped(tmp_path)) == 438
