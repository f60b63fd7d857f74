"""Compiles C++ for the tests. Results are cached by content, in build/test-cache."""

import hashlib
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from importlib.metadata import version
from pathlib import Path

import pytest

from tests.support.commands import run
from tests.support.environment import ROOT
from tests.support.wheels import EXECUTORCH, TORCH

CACHE = ROOT / "build" / "test-cache"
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
    """The path of a file or folder that `make(path)` creates, once for each key."""
    digest = hashlib.sha256(repr(key_parts).encode()).hexdigest()[:24]
    result = CACHE / f"{digest}{suffix}"
    if not result.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        partial = CACHE / f"{digest}-{os.urandom(4).hex()}{suffix}"
        make(partial)
        if not result.exists():
            partial.rename(result)
    return result


def _with_local_headers(source, folders, seen):
    """The text of a source and of what it includes from `folders`, at any depth."""
    if source in seen:
        return []
    seen.add(source)
    text = source.read_text()
    texts = [text]
    for line in text.splitlines():
        if line.startswith("#include"):
            name = line.split(maxsplit=1)[1].split(" //")[0][1:-1]
            for header in (folder / name for folder in (source.parent, *folders)):
                if header.is_file():
                    texts += _with_local_headers(header.resolve(), folders, seen)
    return texts


def objects(sources, flags, include=(), compiler="g++"):
    """`include` names folders whose content counts, but whose paths do not."""

    def one(source):
        key = (_identity(compiler), flags, _with_local_headers(Path(source), include, set()))
        words = [compiler, *flags, *(f"-I{folder}" for folder in include), "-c", source]
        return cached(key, ".o", lambda path: run(*words, "-o", path))

    with ThreadPoolExecutor(2) as pool:
        return list(pool.map(one, sources))


def link(inputs, *flags, suffix=""):
    return cached((inputs, flags), suffix, lambda path: run("g++", *inputs, *flags, "-o", path))


def sources_in(folder):
    return sorted(Path(folder).glob("*.cpp"))


def torch_library(folder, *extra_sources, optimise="-O0"):
    """A shared library of the generated files, in which no symbol is left undefined."""
    flags = [*TORCH_FLAGS, *STRICT, optimise]
    built = objects([*sources_in(folder), *extra_sources], flags, [folder])
    return link(built, "-shared", "-Wl,--no-undefined", *TORCH_LIBRARIES, suffix=".so")


def torch_program(name, *link_flags):
    built = objects([CPP / name], [*TORCH_FLAGS, *STRICT])
    return link(built, *link_flags, *TORCH_LIBRARIES, "-ldl")
