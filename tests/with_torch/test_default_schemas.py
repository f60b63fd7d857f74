from tests.support.commands import command, schema_folder, wrapped


def test_schemas_default_to_the_checkout_then_to_the_installed_torch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "installed torch" in command("generate", "--select", "aten::abs").err
    schema_folder(tmp_path / "aten/src/ATen", "- func: local() -> ()")
    assert command("generate") == (0, "", "")
    assert wrapped("build/aten/src/ATen") == ["aten::local"]
