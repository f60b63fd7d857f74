"""Compiles and loads an extension through torch.utils.cpp_extension."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from itertools import count
from pathlib import Path
from threading import Event, Thread
from typing import NamedTuple

from codegen.cpp.identifiers import split_namespace
from codegen.diagnostics import diagnostic
from codegen.extension.build_record import record_build
from codegen.extension.generating import Generated
from codegen.extension.trial_load import check_safe_to_load
from codegen.torch_access import only_building

_SECONDS_BEFORE_PROGRESS = 3
_attempts = count()


class BuildError(RuntimeError):
    """An extension failed to compile or link."""


class BuildFlags(NamedTuple):
    include_paths: list[str]
    cflags: list[str]
    cuda_cflags: list[str]
    ldflags: list[str]


def build_and_load(
    name: str, generated: Generated, folder: Path, flags: BuildFlags, verbose: bool
) -> None:
    """Builds the library in `folder` and loads it. The caller must hold the folder's lock."""
    from torch.utils import cpp_extension

    (folder / "lock").unlink(missing_ok=True)  # A killed build leaves torch's lock file behind.
    # torch skips the build if this process has already tried the same arguments, even if that
    # attempt failed. An unused -L folder makes the arguments differ each time.
    retry = f"-L{shlex.quote(str(folder / f'attempt{next(_attempts)}'))}"
    started_ns = time.time_ns()
    sources = [str(folder / source) for source in generated.sources]
    with _ninja_on_path():
        try:
            progress = _progress(name, folder, len(sources), enabled=not verbose)
            with progress, only_building(str(folder)):
                cpp_extension.load(
                    f"{name}_{folder.name[-8:]}",
                    sources,
                    extra_cflags=flags.cflags,
                    extra_cuda_cflags=["-O3", *flags.cuda_cflags],
                    extra_ldflags=[*flags.ldflags, retry],
                    extra_include_paths=[str(folder), *flags.include_paths],
                    build_directory=str(folder),
                    verbose=verbose,
                    is_python_module=False,
                )
        except (RuntimeError, OSError) as error:
            output = ""
            if verbose and isinstance(error, RuntimeError):
                # In verbose mode the exception lacks the compiler's output, so rerun ninja.
                rerun = subprocess.run(["ninja"], cwd=folder, capture_output=True, text=True)
                output = rerun.stdout
            raise _build_error(name, output or str(error), generated, folder) from None
        # Some torch releases do not return the library's path, so read it from build.ninja.
        rules = (folder / "build.ninja").read_text(errors="surrogateescape")
        library = Path(folder, re.findall(r"^default (.*)", rules, re.MULTILINE)[-1].strip())
        load_library(name, generated, library, is_new=True)
        linked = [flag for flag in flags.ldflags if os.path.isfile(flag)]
        record_build(folder, library, linked, started_ns)


def load_library(name: str, generated: Generated, library: Path, *, is_new: bool) -> None:
    """Loads a library. Raises RuntimeError if it lacks a symbol, or would abort this process."""
    import torch

    check_safe_to_load(torch, name, library, is_new=is_new)
    try:
        torch.ops.load_library(str(library))
    except OSError as error:
        output = str(error.__cause__ or error)
        raise _build_error(name, output, generated, library.parent) from None


def _build_error(name: str, output: str, generated: Generated, folder: Path) -> BuildError:
    """Returns an error with the compiler's messages, and a message for each undefined kernel."""
    lines = output.removeprefix("Error building extension").splitlines()
    noise = ("-isystem ", " -shared ", "ninja: ", "FAILED: ")
    lines = [line for line in lines if not any(word in line for word in noise)]
    undefined = "\n".join(line for line in lines if "undefined" in line or "not defined" in line)
    missing = []
    for kernel in dict.fromkeys(generated.kernels):
        mangled = "".join(f"{len(part)}{part}" for part in kernel.path.split("::"))
        if any(form in undefined for form in (f"{kernel.path}(", f"{kernel.path}[abi:", mangled)):
            namespace, unqualified = split_namespace(kernel.path)
            declaration = kernel.signature.declaration(unqualified)
            where = f"namespace {namespace}" if namespace else "the global namespace"
            expected = f"expected, in {where}: {declaration}"
            message = f"no source defines this kernel of {kernel.function}"
            rule = "the types must match exactly if it is overloaded, under #if or has 'autogen'"
            missing.append(str(diagnostic("error", message, kernel.position, expected, rule)))
    if re.search("member.*aten_codegen::stable", output):
        missing.append("note: to call an operator through StableOps.h, list it in 'calls'")
    return BuildError("\n".join([f"cannot build '{name}' in {folder}:", *lines, *missing]))


@contextmanager
def _ninja_on_path() -> Iterator[None]:
    """Puts pip's ninja on the PATH, where torch looks for it. The venv may not be activated."""
    if shutil.which("ninja"):
        yield
        return
    try:
        programs = import_module("ninja").BIN_DIR
    except ImportError:
        raise BuildError("building needs ninja: pip install 'aten-codegen[torch]'") from None
    before = os.environ.get("PATH", "")
    os.environ["PATH"] = before + os.pathsep + programs
    try:
        yield
    finally:
        os.environ["PATH"] = before


@contextmanager
def _progress(name: str, folder: Path, total: int, enabled: bool) -> Iterator[None]:
    """Prints how many files are compiled, once a build has taken a few seconds."""
    finished = Event()

    def watch() -> None:
        shown = None
        while not finished.wait(1 if shown else _SECONDS_BEFORE_PROGRESS):
            done = min(total, len(list(folder.glob("*.o"))))
            line = f"aten-codegen: building {name}: {done} of {total} files compiled"
            if line != shown:
                print(shown := line, file=sys.stderr, flush=True)

    if enabled:
        Thread(target=watch, daemon=True).start()
    try:
        yield
    finally:
        finished.set()
