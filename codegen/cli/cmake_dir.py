"""The `cmake-dir` command."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from codegen.diagnostics import Report
from codegen.resources import data_folder

DESCRIPTION = "Print the folder of the CMake package, for -DAtenCodegen_DIR."


def add_flags(parser: ArgumentParser) -> None:
    """It has none."""


def execute(arguments: Namespace, report: Report) -> None:
    print(data_folder("cmake").as_posix())
