"""Finds the tools and files that the tests need, and sets up their environment."""

import gc
import os
import shutil
import sys
import sysconfig
from pathlib import Path

import cmake
import pytest

ROOT = Path(__file__).resolve().parents[2]
SAMPLE = ROOT / "yaml"
QUICK_COMPILER = str(ROOT / "tests" / "support" / "quick" / "g++")


def unavailable(reason):
    """Skips, except in CI, which must provide every tool."""
    if os.environ.get("ATEN_CODEGEN_REQUIRE_TOOLS"):
        pytest.fail(reason)
    pytest.skip(reason)


def need_program(name):
    if not shutil.which(name):
        unavailable(f"{name} is not installed")
    return name


def _prepend(variable, folder):
    os.environ[variable] = os.pathsep.join(filter(None, [str(folder), os.environ.get(variable)]))


def put_venv_on_path():
    """cmake and ninja come from PyPI, and the venv need not be active."""
    _prepend("PATH", sysconfig.get_path("scripts"))
    _prepend("PATH", cmake.CMAKE_BIN_DIR)  # The venv's own `cmake` starts Python first.


def speed_up_subprocesses():
    """Turns off slow work that no test is about, in this process and in all that it starts."""
    os.environ.setdefault("CXX", QUICK_COMPILER)
    os.environ.update(
        CFLAGS="-g0",  # setuptools would take Python's own -g.
        # Huge pages, and a heap that grows in large steps, save the compilers many page faults.
        GLIBC_TUNABLES="glibc.malloc.hugetlb=1:glibc.malloc.top_pad=0x4000000",
        OMP_WAIT_POLICY="PASSIVE",  # Idle threads would spin, and slow down the other worker.
        TORCH_NO_COMPILER_WRAPPER="1",  # torch would put ccache in front of the compiler.
        TORCHINDUCTOR_VEC_ISA_OK="0",  # Inductor would build and run a probe for each vector ISA.
        TORCHINDUCTOR_COMPILE_THREADS="1",
    )
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # Each process would compile our modules anew.
    sys.dont_write_bytecode = False
    _prepend("PYTHONPATH", ROOT / "tests" / "support" / "startup")
    gc.set_threshold(100_000)  # As startup/sitecustomize.py does.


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
    """Returns a Python that has torch 2.10, or the running Python for "installed"."""
    if release == "installed":
        return Path(sys.executable)
    folder = os.environ.get("ATEN_CODEGEN_OLD_TORCH")
    if not folder:
        unavailable("ATEN_CODEGEN_OLD_TORCH does not name the environment that .ci/run makes")
    return Path(folder) / "bin" / "python"
