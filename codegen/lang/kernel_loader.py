"""Runs a Python file, and collects the kernels that it defines or imports."""

import os
import sys
import sysconfig
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from functools import cache
from importlib import invalidate_caches
from importlib.machinery import PathFinder
from types import ModuleType

from codegen.diagnostics import InputError, Position, fault
from codegen.lang.kernels import PythonKernel, recording
from codegen.resources import installed_package

_MODULE_NAME = "aten_codegen_kernel_file"


def kernels_in(path: str) -> tuple[list[PythonKernel], list[str]]:
    """Runs a file. Returns its kernels, and the paths of the user's modules that it imported."""
    try:
        with open(path, "rb") as file:
            text = file.read()
    except OSError as error:
        raise fault(f"cannot read this file: {error.strerror}", Position(path)) from None
    module = ModuleType(_MODULE_NAME)
    module.__file__ = path
    try:
        # The file's prints go to stderr, because our own standard output may be JSON.
        with (
            _isolated_imports(module, path) as files,
            recording() as defined,
            redirect_stdout(sys.stderr),
        ):
            exec(compile(text, path, "exec", dont_inherit=True), vars(module))
    except InputError:
        raise
    except SyntaxError as error:
        position = Position(error.filename or path, error.lineno or 0, error.offset or 0)
        raise fault(error.msg, position) from None
    except (Exception, SystemExit) as error:
        lines = [f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == path]
        message = f"running this file raised {type(error).__name__}: {error}"
        raise fault(message, Position(path, (lines and lines[-1]) or 0)) from None
    imported = [value for value in vars(module).values() if isinstance(value, PythonKernel)]
    kernels = list(dict.fromkeys(defined + imported))
    if not kernels:
        raise fault("this file defines no @codegen.kernel", Position(path))
    return kernels, files


@contextmanager
def _isolated_imports(module: ModuleType, path: str) -> Iterator[list[str]]:
    """Lets a file import the modules in its folder, even if modules of those names are loaded.

    On exit, the yielded list gets the paths of the user's modules that the file imported.
    """
    folder = os.path.dirname(os.path.abspath(path))
    search_path, files = list(sys.path), list[str]()
    invalidate_caches()
    loaded_packages = {name.partition(".")[0] for name in sys.modules}
    beside = loaded_packages.intersection(name.removesuffix(".py") for name in os.listdir(folder))
    shadowed = {name for name in beside if _is_shadowed(name, folder)}
    hidden = {n: sys.modules.pop(n) for n in list(sys.modules) if n.partition(".")[0] in shadowed}
    known = set(sys.modules)
    sys.modules[_MODULE_NAME] = module
    sys.path.insert(0, folder)
    try:
        yield files
    finally:
        del sys.modules[_MODULE_NAME]
        new = {name: _users_file(sys.modules[name]) for name in sorted(sys.modules.keys() - known)}
        files += filter(None, new.values())
        # Unload the user's pure-Python packages, so that a later file's imports of them are seen.
        own = [(name.partition(".")[0], file) for name, file in new.items() if file]
        compiled = {package for package, file in own if not file.endswith(".py")}
        pure = {package for package, _ in own} - compiled
        for name in new:
            if name.partition(".")[0] in pure:
                del sys.modules[name]
        sys.modules.update(hidden)
        sys.path[:] = search_path


def _is_shadowed(name: str, folder: str) -> bool:
    """Returns whether the user's loaded module `name` hides another of that name in `folder`."""
    loaded, spec = _users_file(sys.modules.get(name)), PathFinder.find_spec(name, [folder])
    if name == "__main__" or not (loaded and spec and spec.origin):
        return False
    return not os.path.samefile(loaded, spec.origin)


def _users_file(module: ModuleType | None) -> str | None:
    """Returns a module's file, or None if the module belongs to an installed library."""
    file = getattr(module, "__dict__", {}).get("__file__")
    if isinstance(file, str) and os.path.isfile(file) and not file.startswith(_library_folders()):
        return file
    return None


@cache
def _library_folders() -> tuple[str, ...]:
    folders = {*sysconfig.get_paths().values(), str(installed_package("codegen"))}
    folders |= {each for each in sys.path if each.endswith(("site-packages", "dist-packages"))}
    return tuple(folder + os.sep for folder in folders - {sysconfig.get_path("data")})
