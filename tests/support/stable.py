"""Builds what the stable target generates."""

import re

from tests.support.commands import run
from tests.support.environment import QUICK_COMPILER, ROOT
from tests.support.toolchain import STRICT, link, objects, sources_in
from tests.support.wheels import TORCH, TORCH_SCHEMAS

HERE = ROOT / "tests" / "compiled" / "stable"
TARGET = ["--target", "stable", "-s", TORCH_SCHEMAS]
FLAGS = ["-std=c++17", "-fPIC", *STRICT, "-isystem", TORCH / "include"]
RELEASES = ["installed", "2.10"]


def stable_library(sources, folder, compiler=QUICK_COMPILER):
    """Returns a library with no rpath, which therefore uses the libtorch that is already loaded."""
    built = objects([*sources_in(folder), *sources], FLAGS, [folder], compiler)
    return link(
        built, "-shared", "-Wl,--no-undefined", f"-L{TORCH}/lib", "-ltorch_cpu", suffix=".so"
    )


def assert_imports_only_shims(library):
    imported = run("nm", "--demangle", "--dynamic", "--undefined-only", library).stdout
    assert "torch_call_dispatcher" in imported
    assert not [line for line in imported.splitlines() if re.search(r"\b(at|c10|torch)::", line)]
