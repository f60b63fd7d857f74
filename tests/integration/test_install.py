"""The installed package, in a fresh venv without torch, run from outside the checkout."""

import shutil
import sys
from pathlib import Path

import pytest

from tests.support.commands import run, wrapped
from tests.support.environment import ROOT


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree as a commit, so that the test sees what is being worked on."""
    folder = tmp_path_factory.mktemp("repository")
    for name in ("codegen", "templates", "yaml"):
        shutil.copytree(ROOT / name, folder / name)
    for name in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(ROOT / name, folder)
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for words in (["init"], ["add", "."], [*identity, "commit", "-m", "test"]):
        run("git", *words, cwd=folder)
    return folder


@pytest.mark.parametrize("route", ["wheel", "git"])
def test_install(route, repository, tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONPATH")  # It may name the checkout.
    requirement = f"git+{repository.as_uri()}"
    if route == "wheel":
        run(
            sys.executable,
            "-m",
            "hatchling",
            "build",
            "-t",
            "wheel",
            "-d",
            tmp_path,
            cwd=repository,
        )
        (requirement,) = tmp_path.glob("*.whl")
    programs = tmp_path / "venv" / "bin"
    run(sys.executable, "-m", "venv", "--without-pip", programs.parent)
    run(sys.executable, "-m", "pip", "--python", programs / "python", "install", requirement)

    flags = ["-d", "out", "--format", "--strict", "--select", "aten::t", "prim::Constant"]
    result = run(programs / "python", "-m", "codegen.gen_unboxing", *flags, cwd=tmp_path)
    assert "own small sample" in result.stderr
    assert wrapped(tmp_path / "out") == ["aten::t"]
    shutil.copy(next((ROOT / "tests" / "golden" / "c").glob("*.pte")), tmp_path / "net.pte")
    result = run(programs / "aten-codegen", "measure", "net.pte", cwd=tmp_path)
    assert "microseconds" in result.stdout and "PyTorch: it is not installed" in result.stderr
    folder = Path(run(programs / "aten-codegen", "cmake-dir", cwd=tmp_path).stdout.strip())
    assert folder.is_relative_to(programs.parent.resolve())
    # With no Python_EXECUTABLE, the package finds the interpreter that it is installed in.
    (tmp_path / "find.cmake").write_text(
        f'include("{folder}/AtenCodegenConfig.cmake")\nmessage("${{_aten_codegen_python}}")'
    )
    assert run("cmake", "-P", tmp_path / "find.cmake").stderr.startswith(str(programs.resolve()))


def test_compiling_a_model_needs_no_torch(tmp_path):
    blocked = "import sys; sys.modules.update(torch=None, torchgen=None, executorch=None)"
    case = ROOT / "tests" / "golden" / "direct"
    words = [*(case / "flags").read_text().split(), "-d", tmp_path]
    run(
        sys.executable,
        "-c",
        f"{blocked}; from codegen.gen_unboxing import *; main()",
        *words,
        cwd=case,
    )
    assert (tmp_path / "tiny.cpp").exists()


def test_generating_imports_no_torch(tmp_path):
    words = ["-X", "importtime", "-m", "codegen.gen_unboxing", "-d", tmp_path]
    lines = run(sys.executable, *words, cwd=tmp_path).stderr.splitlines()
    imported = {line.split("|")[-1].strip().partition(".")[0] for line in lines if "|" in line}
    assert "yaml" in imported and len(wrapped(tmp_path)) == 3101
    assert not imported & {"torch", "torchgen", "executorch", "numpy"}
