"""What the tests find on the machine."""

import os
import shutil
import sys
import sysconfig
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
SAMPLE = ROOT / "yaml"


def unavailable(reason):
    """Skips, except in CI, which must provide every tool."""
    if os.environ.get("ATEN_CODEGEN_REQUIRE_TOOLS"):
        pytest.fail(reason)
    pytest.skip(reason)


def need_program(name):
    if not shutil.which(name):
        unavailable(f"{name} is not installed")
    return name


def put_venv_on_path():
    """cmake and ninja come from PyPI, and the venv need not be active."""
    os.environ["PATH"] = sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]


def public_files():
    folder = os.environ.get("ATEN_CODEGEN_SHARED")
    if not folder:
        pytest.skip("ATEN_CODEGEN_SHARED does not name the folder of public files")
    return Path(folder)


def old_wheel(release):
    folder = os.environ.get("ATEN_CODEGEN_OLD_WHEELS")
    if not folder:
        unavailable("ATEN_CODEGEN_OLD_WHEELS does not name the wheels that .ci/run unpacks")
    return Path(folder) / release


def python_with_torch(release):
    """The interpreter of an environment with torch 2.10, or this one for "installed"."""
    if release == "installed":
        return Path(sys.executable)
    folder = os.environ.get("ATEN_CODEGEN_OLD_TORCH")
    if not folder:
        unavailable("ATEN_CODEGEN_OLD_TORCH does not name the environment that .ci/run makes")
    return Path(folder) / "bin" / "python"
