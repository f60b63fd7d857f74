"""The flags that an extension is compiled and linked with, before the user's own."""

from __future__ import annotations

import os
import platform
import shutil
import subprocess
import sys
from typing import Any

from codegen.torch_access import release_of

# The last two change no result, and let loops with branches or square roots be vectorised.
_OPTIMISATION = ["-O3", "-fno-trapping-math", "-fno-math-errno"]
_VECTORS = {"AVX2": "kAvx2", "AVX512": "kAvx512"}  # By torch's name, those of KernelVectors.h.
_LAST_WITH_STABLE_CPP17 = (2, 14)  # As far as is known.


def default_cflags(torch: Any, *, is_for_this_machine: bool) -> list[str]:
    here = _VECTORS.get(torch.backends.cpu.get_cpu_capability(), "kPortable")
    vectors = f"-DATEN_CODEGEN_VECTORS={here if is_for_this_machine else 'kChosenAtRunTime'}"
    return [*_OPTIMISATION, vectors] + ["-fopenmp"] * _shares_torchs_openmp(torch)


def stable_flags(torch: Any, *, has_cuda: bool) -> list[str]:
    """C++17 makes the standard headers quicker to parse. CUDA's shims need a macro."""
    takes_cpp17 = release_of(torch) <= _LAST_WITH_STABLE_CPP17
    return ["-std=c++17"] * (takes_cpp17 and not has_cuda) + ["-DUSE_CUDA"] * has_cuda


def default_ldflags(*, has_cuda: bool) -> list[str]:
    """Chooses gold, which reads libtorch's symbols in a third of GNU ld's time, if it is there.

    Only for the system's compiler on x86-64 Linux: gold lacks some of ld's flags and relocations.
    """
    if has_cuda or "CXX" in os.environ or (sys.platform, platform.machine()) != ("linux", "x86_64"):
        return []
    flags = ["-fuse-ld=gold"]
    try:
        subprocess.run(["c++", *flags, "-Wl,--version"], capture_output=True, check=True)
    except (OSError, subprocess.CalledProcessError):
        return []
    return flags


def _shares_torchs_openmp(torch: Any) -> bool:
    """Without the flag, `at::parallel_for` runs on one thread. It is not given to the linker, so
    the calls go to the runtime that torch has loaded. Those of clang would need another one."""
    compiler = os.environ.get("CXX", "c++")
    found = (os.path.realpath(shutil.which(word) or word) for word in compiler.split())
    is_clang = any("clang" in os.path.basename(path) for path in found)
    return sys.platform == "linux" and not is_clang and bool(torch.backends.openmp.is_available())
