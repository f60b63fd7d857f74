"""The `cmake-dir` command, and what the generator tells the CMake package about the targets."""

from __future__ import annotations

from argparse import SUPPRESS, ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from codegen.diagnostics import Report
from codegen.options import Flag
from codegen.output.build_files import cmake_list, cmake_words
from codegen.resources import data_folder, installed_package
from codegen.targets.registry import target_flags

if TYPE_CHECKING:
    from codegen.targets.protocol import CMakeSettings

DESCRIPTION = "Print the folder of the CMake package, for -DAtenCodegen_DIR."


def add_flags(parser: ArgumentParser) -> None:
    parser.add_argument("--keywords", action="store_true", help=SUPPRESS)


def execute(arguments: Namespace, report: Report) -> None:
    if arguments.keywords:
        print(*map(_keyword, target_flags()), sep=";")
    else:
        print(data_folder("cmake").as_posix())


def _keyword(flag: Flag[Any]) -> str:
    """Describes a flag as KEYWORD:COUNT:KIND. `KERNELS:many:path` takes any number of paths."""
    if flag.argparse.get("action") == "store_true":
        count = "none"
    elif flag.kind == "libraries":
        count = "many"
    else:
        count = "many" if flag.argparse.get("nargs") in ("+", "*") else "one"
    return f"{flag.name[2:].replace('-', '_').upper()}:{count}:{flag.kind}"


def dry_run_answer(settings: CMakeSettings, install_dir: Path) -> bytes:
    """Returns the `target_*` variables that `aten_codegen_library` reads after its dry run."""
    wheel_folder = installed_package(settings.wheel) if settings.wheel else None
    paths = {
        "install_dir": [install_dir],
        "wheel_folder": [wheel_folder] if wheel_folder else [],
        "scripts": settings.scripts,
        "later_outputs": [install_dir / name for name in settings.later_outputs],
    }
    code = b"".join(cmake_list(f"target_{name}", items) for name, items in paths.items())
    code += cmake_words("target_pinning_flags", settings.pinning_flags)
    return code + cmake_words("target_has_fixed_outputs", [str(settings.has_fixed_outputs)])
