"""Compiles C++ for the tests. Results are cached by content, in build/test-cache."""

import hashlib
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from importlib.metadata import version
from pathlib import Path

import pytest

from tests.support.commands import run, write
from tests.support.environment import QUICK_COMPILER, ROOT
from tests.support.quick_compiler import CACHE, texts_with_headers
from tests.support.wheels import EXECUTORCH, TORCH

CPP = ROOT / "tests" / "compiled" / "cpp"
STRICT = ["-Wall", "-Wextra", "-Werror"]
TORCH_FLAGS = ["-std=c++20", "-fPIC", "-isystem", TORCH / "include"]
TORCH_LIBRARIES = [f"-L{TORCH}/lib", f"-Wl,-rpath,{TORCH}/lib", "-ltorch_cpu", "-lc10"]
EXECUTORCH_FLAGS = [
    *("-std=c++17", "-DC10_USING_CUSTOM_GENERATED_MACROS", f"-I{EXECUTORCH}/include"),
    f"-I{EXECUTORCH}/include/executorch/runtime/core/portable_type/c10",
]
EXECUTORCH_LIBRARIES = [f"-L{EXECUTORCH}/lib", f"-Wl,-rpath,{EXECUTORCH}/lib", "-lexecutorch"]


@cache
def _identity(compiler):
    if not shutil.which(compiler):
        pytest.fail(f"the compiled tests need {compiler}")
    return run(compiler, "--version").stdout + version("torch") + version("executorch")


def cached(key_parts, suffix, make):
    """Returns the path of a file or folder, which `make(path)` creates once for each key."""
    digest = hashlib.sha256(repr(key_parts).encode()).hexdigest()[:24]
    result = CACHE / f"{digest}{suffix}"
    if not result.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        partial = CACHE / f"{digest}-{os.urandom(4).hex()}{suffix}"
        make(partial)
        if not result.exists():
            partial.rename(result)
    return result


def objects(sources, flags, include=(), compiler=QUICK_COMPILER):
    """Returns an object file for each source.

    The cache key has the content of the headers in the `include` folders, but not their paths.
    """

    def compiled(source):
        texts = texts_with_headers(Path(source), include, set())
        key = (compiler, _identity(compiler), flags, texts)
        words = [compiler, *flags, *(f"-I{folder}" for folder in include), "-c", source]
        return cached(key, ".o", lambda path: run(*words, "-o", path))

    with ThreadPoolExecutor(2) as pool:
        return list(pool.map(compiled, sources))


def link(inputs, *flags, suffix=""):
    words = [QUICK_COMPILER, *inputs, *flags]
    return cached((inputs, flags), suffix, lambda path: run(*words, "-o", path))


def sources_in(folder):
    return sorted(Path(folder).glob("*.cpp"))


def in_one_file(folder):
    """Returns a source that includes those of a folder, so that the headers are parsed once."""
    return write(folder / "all.cc", "".join(f'#include "{p.name}"\n' for p in sources_in(folder)))


def torch_library(folder, *extra_sources, optimise="-O0", compiler=QUICK_COMPILER):
    """Builds the generated files into a shared library that has no undefined symbols."""
    flags = [*TORCH_FLAGS, *STRICT, optimise]
    built = objects([*sources_in(folder), *extra_sources], flags, [folder], compiler)
    return link(built, "-shared", "-Wl,--no-undefined", *TORCH_LIBRARIES, suffix=".so")


def torch_program(name, *link_flags):
    built = objects([CPP / name], [*TORCH_FLAGS, *STRICT])
    return link(built, *link_flags, *TORCH_LIBRARIES, "-ldl")
