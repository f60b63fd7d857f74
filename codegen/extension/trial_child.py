"""The code that runs in the child process of a trial load. See `trial_load.py`."""

from __future__ import annotations

import ctypes
import faulthandler
import json
import os
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NoReturn

from codegen.torch_access import (
    class_names,
    has_torch_library,
    import_torch,
    operator_names,
)

SURVIVED = "aten-codegen: survived "
_TIMEOUT_SECONDS = 30  # A fork can inherit a lock that nobody is left to release.


def load_in_fork(torch: Any, library: str, log: int) -> NoReturn:
    """Loads the library with output sent to the descriptor `log`, writes SURVIVED, and exits."""
    try:
        for stream in (1, 2):
            os.dup2(log, stream)
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.alarm(_TIMEOUT_SECONDS)
        torch.set_num_threads(1)  # A fork does not inherit the threads of the pool.
        _load(torch, library)
    finally:  # An exception is harmless: the parent's own load raises it again.
        os.write(log, SURVIVED.encode())
        os._exit(0)


def load_and_list(library: str, namespaces: list[str]) -> None:
    """Loads the library, and prints the operators, namespaces and classes that it registers."""

    def owned_namespaces(names: set[str]) -> set[str]:
        spaces = {name.replace("::", ".").partition(".")[0] for name in names}
        return set(filter(has_torch_library, spaces))

    torch = import_torch("a trial load")
    operators, classes = operator_names(), class_names()
    earlier = owned_namespaces(operators | classes)
    with suppress(OSError):  # The library is cross-compiled, or needs a driver.
        _load(torch, library)
    operators, classes = operator_names() - operators, class_names() - classes
    found = operators, owned_namespaces({*operators, *classes, *namespaces}) - earlier, classes
    print(SURVIVED + json.dumps(list(map(sorted, found))), flush=True)


def _load(torch: Any, library: str) -> None:
    """Loads the library. On Linux, a crash prints its reason and exits."""
    faulthandler.disable()
    if sys.platform != "linux":
        torch.ops.load_library(library)
        return
    last_error = _last_shim_error()
    earlier = last_error()

    # A handler from Python's `signal` module would run too late. This one also avoids a core dump.
    def report(number: int) -> None:
        reason = last_error() if last_error() != earlier else b""
        os.write(2, b"\n%b\nit ended with %b\n" % (reason, signal.Signals(number).name.encode()))
        os._exit(1)

    handler = ctypes.CFUNCTYPE(None, ctypes.c_int)(report)
    install = ctypes.CDLL(None).signal
    for number in (signal.SIGABRT, signal.SIGSEGV):
        install(number, handler)
    try:
        torch.ops.load_library(library)
    finally:
        for number in (signal.SIGABRT, signal.SIGSEGV):
            signal.signal(number, signal.SIG_DFL)


def _last_shim_error() -> Callable[[], bytes]:
    """Returns a function that gives the message of the last failed stable-ABI call.

    From 2.13 on, torch stores that message and does not print it. Earlier releases give b"".
    """
    try:
        function = ctypes.CDLL("libtorch_cpu.so").torch_exception_get_what_without_backtrace
    except (OSError, AttributeError):
        return bytes
    function.restype = ctypes.c_char_p
    return function
