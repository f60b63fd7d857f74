"""The `generate` command."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path

from codegen.cli.flags import add_input_flags, options_from
from codegen.diagnostics import Report

DESCRIPTION = "Generate C++ unboxing wrappers and operator registrations."


def add_flags(parser: ArgumentParser) -> None:
    add_input_flags(parser)
    output = parser.add_argument_group("where to put it")
    output.add_argument(
        "-d",
        "--install-dir",
        default="build/aten/src/ATen",
        metavar="DIR",
        help="the output folder (default: %(default)s)",
    )
    output.add_argument(
        "-o",
        "--output-dependencies",
        type=Path,
        metavar="FILE",
        help="also write CMake code that sets a variable, named after FILE, to the outputs",
    )
    output.add_argument(
        "--dry-run", action="store_true", help="write no C++, but still the files that flags name"
    )


def execute(arguments: Namespace, report: Report) -> None:
    from codegen.output.build_files import cmake_list
    from codegen.output.file_manager import FileManager
    from codegen.pipeline import make_plan, render

    plan = make_plan(options_from(arguments), report)
    texts, _ = render(plan)
    manager = FileManager(arguments.install_dir, arguments.dry_run)
    manager.report = report
    for name, text in texts.items():
        manager.write(name, text)
    side_files = {}
    if listing := arguments.output_dependencies:
        side_files[listing] = cmake_list(listing.stem, manager.paths)
    manager.commit(side_files)
