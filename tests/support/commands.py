"""Runs the product's commands, and reads what they write."""

import contextlib
import io
import os
import re
import runpy
import subprocess
from pathlib import Path
from textwrap import dedent
from typing import NamedTuple
from unittest import mock

from codegen.__main__ import main


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


def command(*words):
    """Runs `aten-codegen WORDS` in this process."""
    out, err = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        try:
            status = main([str(word) for word in words])
        except SystemExit as stop:
            status = stop.code
    return Outcome(status, out.getvalue(), err.getvalue())


def generate(folder, *flags):
    outcome = command("generate", "-d", folder, *flags)
    assert outcome.status == 0, outcome.err
    return Path(folder)


def run(*words, check=True, **options):
    options = {"timeout": 600, **options}  # Only so that a hang cannot stop the whole suite.
    result = subprocess.run([str(w) for w in words], capture_output=True, text=True, **options)
    if check:
        output = result.stdout + result.stderr
        assert result.returncode == 0, f"{output[:3000]}\n...\n{output[3000:][-3000:]}"
    return result


def run_script(folder, *words):
    """Does what `python WORDS` would in `folder`, but without the seconds of importing torch."""
    out, before = io.StringIO(), os.getcwd()
    os.chdir(folder)
    try:
        with contextlib.redirect_stdout(out), mock.patch("sys.argv", list(words)):
            runpy.run_path(words[0], run_name="__main__")
    finally:
        os.chdir(before)
    return out.getvalue()


def wrapped(folder):
    """Returns the names of the operators that have a wrapper in the generated folder."""
    header = (Path(folder) / "UnboxingFunctions.h").read_text()
    return re.findall(r"^// (\w+::[\w.]+)\(", header, re.MULTILINE)


def contents(folder):
    return {
        str(p.relative_to(folder)): p.read_bytes()
        for p in sorted(Path(folder).rglob("*"))
        if p.is_file()
    }


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(dedent(text).lstrip("\n"), encoding="utf-8")
    return path


def schema_folder(folder, entries):
    """Writes a folder with native_functions.yaml and tags.yaml, as `-s` expects."""
    write(folder / "native" / "native_functions.yaml", entries)
    write(folder / "native" / "tags.yaml", "- tag: core\n- tag: pointwise\n- tag: generated\n")
    return folder


def registrations(folder):
    """Returns (operator, kernel key, C++ function) for each ExecuTorch registration."""
    text = (folder / "RegisterCodegenUnboxedKernelsEverything.cpp").read_text()
    kernels = dict(re.findall(r"void (\w+)\(Context.*\n.*\n.*stack, ::([\w:]+)", text))
    rows = re.findall(r'Kernel\("(.*?)", (?:"(.*)", )?wrappers::(\w+)', text)
    return [(name, key, kernels[wrapper]) for name, key, wrapper in rows]
