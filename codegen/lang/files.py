"""Runs a Python file for the kernels that it defines."""

from __future__ import annotations

import os
import sys
import sysconfig
import traceback
from contextlib import redirect_stdout
from types import ModuleType

from codegen.diagnostics import InputError, Position, fault
from codegen.lang.kernels import PythonKernel, recording
from codegen.resources import installed_package

_MODULE_NAME = "aten_codegen_kernel_file"


def kernels_in(path: str) -> tuple[list[PythonKernel], list[str]]:
    """Its kernels, and the files of the user's modules that it imports."""
    try:
        with open(path, "rb") as file:
            text = file.read()
    except OSError as error:
        raise fault(f"cannot read this file: {error.strerror}", Position(path)) from None
    module = ModuleType(_MODULE_NAME)
    module.__file__ = path
    known, search_path = set(sys.modules), list(sys.path)
    sys.modules[_MODULE_NAME] = module
    sys.path.insert(0, os.path.dirname(os.path.abspath(path)))
    try:
        with recording() as defined, redirect_stdout(sys.stderr):  # Ours may be JSON.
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
    finally:
        sys.path[:] = search_path
        del sys.modules[_MODULE_NAME]
    imported = [value for value in vars(module).values() if isinstance(value, PythonKernel)]
    kernels = list(dict.fromkeys(defined + imported))
    if not kernels:
        raise fault("this file defines no @codegen.kernel", Position(path))
    installed = (*sysconfig.get_paths().values(), str(installed_package("codegen")))
    libraries = tuple(
        folder + os.sep for folder in installed if folder != sysconfig.get_path("data")
    )
    files = [vars(sys.modules[name]).get("__file__") for name in sorted(sys.modules.keys() - known)]
    return kernels, [f for f in files if f and os.path.isfile(f) and not f.startswith(libraries)]
