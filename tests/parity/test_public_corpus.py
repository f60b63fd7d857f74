"""Lists and models that other projects published."""

import json

from codegen.model.schema import OperatorName
from codegen.runtimes import release_of
from tests.support.commands import command, wrapped
from tests.support.environment import public_files
from tests.support.wheels import PORTABLE_KERNELS, TORCH_SCHEMAS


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
    assert outcome.status == 0 and "warning" not in outcome.err
    assert "the runtime provides 169 selected operators itself" in outcome.err
    assert len(wrapped(tmp_path)) == 438


def test_only_the_outdated_models_fail():
    corpus = public_files() / "corpus"
    libraries = [corpus / f"kernel-yaml/et_{n}.yaml" for n in ("cortex_m_operators", "quantized")]
    errors = {}
    for path in (p for p in corpus.glob("*/*") if p.suffix in (".pte", ".ptl", ".ff")):
        kernels = ["--kernels", *libraries, PORTABLE_KERNELS] if path.suffix == ".pte" else []
        flags = ["-s", TORCH_SCHEMAS, "--strict", "--provided", "etnp::*", *kernels]
        status, _, err = command("generate", "--dry-run", *flags, "--select", path)
        errors |= {path.name: err} if status else {}
    assert "'constant_buffer'" in errors.pop("et_deprecated_linear.pte")
    assert list(errors) == ["et_keyword_spotting_stale.pte"]
    assert "has 10 stack slots, but the schema needs 11" in errors.popitem()[1]


def test_each_release_is_known_by_its_schemas():
    for folder in (public_files() / "releases").iterdir():
        lines = (folder / "schemas.txt").read_text().splitlines()
        names = {OperatorName.split(line.partition("(")[0]) for line in lines}
        number = tuple(map(int, folder.name.split(".")[:2]))
        assert release_of(names.__contains__) == min(number, (2, 12))
