"""A page that shows whole files prints what its console blocks say.

test_manual_examples.py runs the Python blocks that are not whole files.
"""

import re
import runpy
import shlex
import shutil
import sys

import pytest

from tests.support.commands import command, run, write
from tests.support.environment import ROOT
from tests.support.manual import DOCS, blocks, console_commands
from tests.support.toolchain import CACHE

PAGES = [page for page in DOCS if any(block.file for block in blocks(page))]


@pytest.fixture
def output_of(monkeypatch, capsys):
    """Runs Python scripts in this process, because importing torch again would take seconds."""

    def output(line):
        program, *arguments = shlex.split(line)
        if program == "aten-codegen":
            outcome = command(*arguments)
            return outcome.err + outcome.out
        if program == "python":
            monkeypatch.setattr(sys, "argv", arguments)
            runpy.run_path(arguments[0], run_name="__main__")
            return capsys.readouterr().out
        return run(program, *arguments).stdout

    return output


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_print_what_the_page_shows(page, tmp_path, monkeypatch, output_of):
    monkeypatch.setenv("ATEN_CODEGEN_CACHE", str(CACHE / "load"))
    monkeypatch.chdir(tmp_path)
    for folder in re.findall(r"^cd (examples/\w+)$", page.read_text(), re.MULTILINE):
        shutil.copytree(
            ROOT / folder, ".", ignore=shutil.ignore_patterns("out"), dirs_exist_ok=True
        )
    for block in blocks(page):
        if block.file:
            write(tmp_path / block.file, block.text)
    for line, shown in console_commands(page):
        any_lines = r"(?:.*\n)*?"  # What "..." stands for.
        pattern = any_lines.join(map(re.escape, shown.split("...\n")))
        printed = output_of(line)
        assert re.fullmatch(pattern, printed), f"$ {line}\n{printed}"
