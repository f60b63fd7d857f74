"""Outputs that collide or are links, and a process in an odd state."""

import os
import sys

import pytest

from tests.support.commands import command, generate, run, write
from tests.support.environment import SAMPLE

FLAGS = ["-s", SAMPLE, "--select", "aten::t"]


@pytest.mark.parametrize(
    "flags",
    [
        ["-o", "out/UnboxingFunctions.h"],
        ["-o", "x", "--depfile", "./x"],
        ["--depfile", "out/.aten-codegen-manifest.json"],
    ],
)
def test_two_outputs_in_one_file(flags, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    status, _, err = command("generate", *FLAGS, "-d", "out", *flags)
    assert status == 1 and "two outputs" in err and not os.listdir()


@pytest.mark.parametrize("words", [["generate", "--dry-run", *FLAGS], ["ops", "aten::t"]])
@pytest.mark.parametrize("exists", [False, True])
def test_a_link_is_written_through(words, exists, tmp_path):
    real = write(tmp_path / "real", "old") if exists else tmp_path / "real"
    (tmp_path / "link").symlink_to("real")
    assert command(*words, "-o", tmp_path / "link").status == 0
    assert (tmp_path / "link").is_symlink() and len(real.read_text()) > 20


def test_a_manifest_in_merge_conflict(tmp_path):
    manifest = generate(tmp_path, *FLAGS) / ".aten-codegen-manifest.json"
    manifest.write_text(f"<<<<<<< ours\n{manifest.read_text()}=======\n>>>>>>> theirs\n")
    status, _, err = command("generate", *FLAGS, "-d", tmp_path, "--check")
    assert status == 1 and "this manifest is damaged" in err
    assert command("generate", *FLAGS, "-d", tmp_path).status == 0
    assert command("generate", *FLAGS, "-d", tmp_path, "--check") == (0, "", "")


@pytest.mark.parametrize("name", ["a;b", "a|b"])
def test_a_depfile_refuses_what_it_cannot_escape(name, tmp_path):
    flags = ["--select", write(tmp_path / name, "t"), "--depfile", tmp_path / "d", "--dry-run"]
    status, _, err = command("generate", "-s", SAMPLE, *flags)
    assert status == 1 and "a depfile cannot name" in err and not (tmp_path / "d").exists()


def shell(script, cwd):
    environment = {**os.environ, "PYTHON": sys.executable, "SAMPLE": str(SAMPLE)}
    tool = 'tool() { "$PYTHON" -m codegen "$@" -s "$SAMPLE"; }; '
    process = run("bash", "-c", tool + script, check=False, cwd=cwd, env=environment)
    return process.returncode, process.stdout, process.stderr


@pytest.mark.parametrize(
    ("script", "status", "out", "err"),
    [
        ("tool ops t nothing 2>&-", 0, "aten::nothing\naten::t\n", ""),
        ("tool ops t nothing 2>/dev/full", 0, "aten::nothing\naten::t\n", ""),
        (
            "tool ops t >&-",
            1,
            "",
            "aten-codegen: error: cannot write the output: Bad file descriptor\n",
        ),
        (
            "tool generate --select t -d out >&- 2>&- && ls out/*ons.h",
            0,
            "out/UnboxingFunctions.h\n",
            "",
        ),
    ],
)
def test_closed_streams(script, status, out, err, tmp_path):
    assert shell(script, tmp_path) == (status, out, err)


def test_a_deleted_working_folder(tmp_path):
    gone = "mkdir gone; cd gone; rmdir ../gone; tool generate --select t -d "
    status, _, err = shell(gone + "out", tmp_path)
    assert status == 1 and err.startswith("aten-codegen: error: the working folder no longer")
    assert shell(f"{gone}'{tmp_path}/out'", tmp_path) == (0, "", "")


@pytest.mark.parametrize("module", ["codegen", "codegen.gen_unboxing"])
def test_ctrl_c_during_the_imports(module):
    script = f"""if True:
        import runpy, signal, sys
        def interrupt(event, arguments):
            if event == "import" and arguments[0] == "codegen.diagnostics":
                signal.raise_signal(signal.SIGINT)
        signal.signal(signal.SIGINT, signal.default_int_handler)
        sys.addaudithook(interrupt)
        runpy.run_module("{module}", run_name="__main__")"""
    process = run(sys.executable, "-c", script, check=False)
    assert (process.returncode, process.stderr) == (130, "")
