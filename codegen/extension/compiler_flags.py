"""The default compiler flags of an extension. The user's flags come after them."""

import os
import shutil
import sys
from typing import Any

from codegen.torch_access import release_of

# The two -fno flags change no result, and let loops with branches or square roots vectorise.
_OPTIMISATION = ["-O3", "-fno-trapping-math", "-fno-math-errno"]
# Maps torch's name for a CPU capability to a value of the enum `Vectors` in KernelVectors.h.
_VECTORS = {"AVX2": "kAvx2", "AVX512": "kAvx512"}
_LAST_WITH_STABLE_CPP17 = (2, 14)  # The last torch whose stable headers are known to allow C++17.


def default_cflags(torch: Any, *, is_for_this_machine: bool) -> list[str]:
    """Returns the flags for optimisation, vector instructions and OpenMP."""
    here = _VECTORS.get(torch.backends.cpu.get_cpu_capability(), "kPortable")
    vectors = f"-DATEN_CODEGEN_VECTORS={here if is_for_this_machine else 'kChosenAtRunTime'}"
    openmp = ["-fopenmp"] if _shares_torchs_openmp(torch) else []
    return [*_OPTIMISATION, vectors, *openmp]


def stable_flags(torch: Any, *, has_cuda: bool) -> list[str]:
    """Returns the extra flags for an extension that uses the stable ABI."""
    if has_cuda:
        return ["-DUSE_CUDA"]  # Makes torch's stable headers declare their CUDA functions.
    # Ask for C++17 where torch allows it, because the standard headers then parse faster.
    return ["-std=c++17"] if release_of(torch) <= _LAST_WITH_STABLE_CPP17 else []


def _shares_torchs_openmp(torch: Any) -> bool:
    """Returns whether code compiled with -fopenmp can use the OpenMP runtime that torch loads.

    Without the flag, `at::parallel_for` runs on one thread. The linker is not given the flag, so
    OpenMP calls resolve to torch's runtime. Code compiled by clang would need a different runtime.
    """
    compiler = os.environ.get("CXX", "c++")
    found = (os.path.realpath(shutil.which(word) or word) for word in compiler.split())
    is_clang = any("clang" in os.path.basename(path) for path in found)
    return sys.platform == "linux" and not is_clang and bool(torch.backends.openmp.is_available())
