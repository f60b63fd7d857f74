import re
import sys

from tests.support.commands import command, run, schema_folder, wrapped
from tests.support.wheels import PORTABLE_KERNELS


def test_schemas_default_to_the_checkout_then_to_the_installed_torch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "installed torch" in command("generate", "--select", "aten::abs").err
    schema_folder(tmp_path / "aten/src/ATen", "- func: local() -> ()")
    assert command("generate") == (0, "", "")
    assert wrapped("build/aten/src/ATen") == ["aten::local"]


def test_without_torch_one_error_says_what_to_pass(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("codegen.operators.aten_schemas.installed_package", lambda name: None)
    words = [
        "generate",
        "--kernels",
        PORTABLE_KERNELS,
        "--select",
        "aten::gelu.out",
        "aten::erf.out",
    ]
    status, _, err = command(*words)
    assert status == 1 and err.count("error:") == 1 and "unknown operator" not in err
    flag = re.search(r'-s ".*"', err)[0].replace("PYTHON", sys.executable)
    assert (
        command(*words, *run("sh", "-c", f"printf '%s\\n' {flag}").stdout.splitlines()).status == 0
    )
