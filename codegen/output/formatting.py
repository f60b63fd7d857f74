"""Formats generated C++ with the clang-format package from PyPI."""

import subprocess
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

from codegen.diagnostics import fault
from codegen.resources import data_folder, installed_package


def style_file() -> Path:
    return data_folder("templates") / "clang-format.yaml"


def formatted(texts: Mapping[str, str]) -> dict[str, str]:
    """Returns the texts by file name, with all C and C++ formatted in one run of clang-format."""
    package = installed_package("clang_format")
    if package is None:
        raise fault("--format needs clang-format", None, "pip install clang-format")
    names = [name for name in texts if name.endswith((".h", ".c", ".cpp"))]
    command = [str(package / "data/bin/clang-format"), "-i", f"--style=file:{style_file()}", *names]
    try:
        with TemporaryDirectory() as scratch:
            for name in names:
                Path(scratch, name).parent.mkdir(parents=True, exist_ok=True)
                Path(scratch, name).write_bytes(texts[name].encode())
            subprocess.run(command, cwd=scratch, check=True, capture_output=True)
            return {**texts, **{name: Path(scratch, name).read_bytes().decode() for name in names}}
    except subprocess.CalledProcessError as error:
        output = error.stderr.decode(errors="replace").splitlines()
        raise fault("clang-format failed", None, *output) from None
    except OSError as error:
        raise fault(f"cannot run clang-format: {error}") from None
