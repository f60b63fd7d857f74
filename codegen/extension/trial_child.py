"""What the child process of a trial load does."""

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
_MOST_SECONDS = 30  # A fork can inherit a lock that nobody is left to release.


def load_in_fork(torch: Any, library: str, log: int) -> NoReturn:
    try:
        for stream in (1, 2):
            os.dup2(log, stream)
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.alarm(_MOST_SECONDS)
        torch.set_num_threads(1)  # The parent's pool has no threads here.
        _load(torch, library)
    finally:  # The parent meets the same exception, and reports it.
        os.write(log, SURVIVED.encode())
        os._exit(0)


def load_and_list(library: str, namespaces: list[str]) -> None:
    """Prints the operators, the namespaces and the classes that the library takes."""

    def claimed(names: set[str]) -> set[str]:
        spaces = {name.replace("::", ".").partition(".")[0] for name in names}
        return set(filter(has_torch_library, spaces))

    torch = import_torch("a trial load")
    operators, classes = operator_names(), class_names()
    earlier = claimed(operators | classes)
    with suppress(OSError):  # It is for another machine, or needs a driver.
        _load(torch, library)
    operators, classes = operator_names() - operators, class_names() - classes
    found = operators, claimed({*operators, *classes, *namespaces}) - earlier, classes
    print(SURVIVED + json.dumps(list(map(sorted, found))), flush=True)


def _load(torch: Any, library: str) -> None:
    faulthandler.disable()
    if sys.platform != "linux":
        torch.ops.load_library(library)
        return
    last_error = _last_shim_error()
    earlier = last_error()

    # Python's own handlers would run too late. This one also spares us a core dump.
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
    """From 2.13 on, torch keeps the reason why a call of the stable ABI failed, and prints none."""
    try:
        function = ctypes.CDLL("libtorch_cpu.so").torch_exception_get_what_without_backtrace
    except (OSError, AttributeError):
        return bytes
    function.restype = ctypes.c_char_p
    return function
