"""Runs an example by the commands in its README."""

import re
import shutil

from tests.support.commands import run, run_script
from tests.support.environment import ROOT


def follow_readme(name, tmp_path):
    """Runs the README's shell blocks in a copy of the example, and returns their output."""
    ignored = shutil.ignore_patterns("out", "build", "dist", "_C*")
    shutil.copytree(ROOT / "examples", tmp_path, ignore=ignored, dirs_exist_ok=True)
    folder = tmp_path / name
    blocks = re.findall(r"```sh\n(.*?)```", (folder / "README.md").read_text(), re.DOTALL)
    commands, printed = "".join(blocks), ""
    if commands.startswith("python export.py "):
        first, commands = commands.split("\n", 1)
        printed = run_script(folder, *first.split()[1:])
    return printed + run("bash", "-ec", commands, cwd=folder).stdout
