import sys

import pytest

from codegen import gen_unboxing
from tests.support.commands import command, run, schema_folder, wrapped
from tests.support.environment import SAMPLE


def test_a_bad_schema_gets_a_position_and_no_traceback(tmp_path):
    schema_folder(tmp_path, "- func: f(Tenser x) -> ()")
    words = sys.executable, "-m", "codegen.gen_unboxing", "-s", ".", "-d", "out"
    result = run(*words, cwd=tmp_path, check=False)
    assert (result.returncode, result.stderr) == (
        1,
        "./native/native_functions.yaml:1:11: error: unknown type 'Tenser'\n"
        "  note: did you mean 'Tensor'?\n",
    )
    assert not (tmp_path / "out").exists()


def test_main_returns_zero_or_raises(tmp_path):
    assert gen_unboxing.main(["--source_path", str(SAMPLE), f"--install_dir={tmp_path}/a_b"]) == 0
    assert "aten::relu" in wrapped(tmp_path / "a_b")
    with pytest.raises(SystemExit, match="1"):
        gen_unboxing.main(["-s", str(tmp_path / "absent")])


@pytest.mark.parametrize(
    "flags", [["--shards", "0"], ["--manual-registration", "a-b"], ["--no-such-flag"]]
)
def test_bad_usage_exits_with_two(flags):
    assert command("generate", *flags).status == 2


def test_schemas_default_to_the_checkout_then_to_the_installed_torch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "installed torch" in command("generate", "--select", "aten::abs").err
    schema_folder(tmp_path / "aten/src/ATen", "- func: local() -> ()")
    assert command("generate") == (0, "", "")
    assert wrapped("build/aten/src/ATen") == ["aten::local"]
