"""Loads a library in a child process first, to find out whether loading it would abort Python.

A library registers its operators in static initialisers, where any torch error aborts the
process. Reading the sources cannot rule that out, and no `except` can catch it.
"""

import ctypes
import faulthandler
import json
import os
import re
import signal
import subprocess
import sys
import warnings
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, NamedTuple, NoReturn

from codegen.torch_access import class_names, has_class, has_torch_library, operator_names

_SURVIVED = "aten-codegen: survived "  # The child process prints this if it did not abort.
_TIMEOUT_SECONDS = 30  # Ends a forked child that is stuck on a lock copied from its parent.
_CAN_FORK = sys.platform == "linux"  # On macOS, system libraries may crash in a fork.
_CUDA_IN_A_FORK = re.compile("initialization error|in forked subprocess")
_UNKNOWN_CLASS = re.compile(r"Unknown custom class type (\w+\.\w+)")
_NOISE = ("terminate called", "frame #", "Exception raised from", "<omitting")
_CHILD_SCRIPT = """
import json, sys
sys.path[:], *arguments = json.loads(sys.argv[1])
from codegen.extension.trial_load import load_and_list
load_and_list(*arguments)
"""


class WouldAbort(RuntimeError):
    """Loading a library would end the process."""

    def __init__(self, name: str, output: str) -> None:
        lines = [line.strip().removeprefix("what():").strip() for line in output.splitlines()]
        lines = [line for line in dict.fromkeys(lines) if line and not line.startswith(_NOISE)]
        if "multiple times" in output:
            lines.append("note: remove your own m.def() and m.impl(); they are now generated")
        if "Only a single TORCH_LIBRARY" in output:
            lines.append("note: write TORCH_LIBRARY_FRAGMENT, or STABLE_TORCH_LIBRARY_FRAGMENT")
        self.unknown_classes: list[str] = _UNKNOWN_CLASS.findall(output)[:1]
        super().__init__("\n".join([f"loading '{name}' would abort Python:", *lines]))


class Registered(NamedTuple):
    """The names that a library registers. A process can register each of them only once."""

    operators: list[str]
    namespaces: list[str]  # Opened by TORCH_LIBRARY. TORCH_LIBRARY_FRAGMENT does not count.
    classes: list[str]


def check_safe_to_load(torch: Any, name: str, library: Path, *, is_new: bool) -> None:
    """Raises WouldAbort if loading the library would abort this process.

    Without `fork`, only a newly built library is tried, because a new Python process starts slowly.
    """
    if _CAN_FORK:
        with suppress(OSError):  # A large process may be denied a fork.
            return _try_in_fork(torch, name, library)
    try:
        if is_new:
            try_in_new_process(name, library, [])
    except WouldAbort as error:
        if not any(map(has_class, error.unknown_classes)):
            raise


def try_in_new_process(name: str, library: Path, namespaces: list[str]) -> Registered:
    """Returns what the library registers in a new Python process, or raises WouldAbort.

    Each of `namespaces` is checked for a TORCH_LIBRARY block, even if no operator appears in it.
    """
    arguments = [list(map(str, sys.path)), str(library.absolute()), namespaces]
    words = [sys.executable, "-c", _CHILD_SCRIPT, json.dumps(arguments)]
    child = subprocess.run(words, capture_output=True, text=True, errors="replace")
    if _SURVIVED not in child.stdout:
        raise WouldAbort(name, child.stderr or f"it ended with status {child.returncode}")
    return Registered(*json.loads(child.stdout.partition(_SURVIVED)[2].splitlines()[0]))


def _try_in_fork(torch: Any, name: str, library: Path) -> None:
    """Loads the library in a fork of this process. Raises WouldAbort if the fork crashes."""
    with TemporaryFile() as log:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", DeprecationWarning)  # About forking with threads.
            child = os.fork()
        if child == 0:
            _load_in_fork(torch, str(library), log.fileno())
        status = 0
        with suppress(ChildProcessError):  # Raised if the user's program ignores SIGCHLD.
            status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        log.seek(0)
        output = log.read().decode(errors="replace")
    needs_cuda = (torch.version.cuda or torch.version.hip) and _CUDA_IN_A_FORK.search(output)
    if not (_SURVIVED in output or status == -signal.SIGALRM or needs_cuda):
        raise WouldAbort(name, output or f"it ended with status {status}")


# The rest of this file runs in the child process.


def _load_in_fork(torch: Any, library: str, log: int) -> NoReturn:
    """Loads the library with output sent to the descriptor `log`, writes _SURVIVED, and exits."""
    try:
        for stream in (1, 2):
            os.dup2(log, stream)
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.alarm(_TIMEOUT_SECONDS)
        torch.set_num_threads(1)  # A fork does not inherit the threads of the pool.
        _load(torch, library)
    finally:  # An exception is harmless: the parent's own load raises it again.
        os.write(log, _SURVIVED.encode())
        os._exit(0)


def load_and_list(library: str, namespaces: list[str]) -> None:
    """Loads the library, and prints the operators, namespaces and classes that it registers."""
    import torch

    def owned_namespaces(names: set[str]) -> set[str]:
        spaces = {name.replace("::", ".").partition(".")[0] for name in names}
        return set(filter(has_torch_library, spaces))

    operators, classes = operator_names(), class_names()
    earlier = owned_namespaces(operators | classes)
    with suppress(OSError):  # A library that is cross-compiled or needs a driver cannot load here.
        _load(torch, library)
    operators, classes = operator_names() - operators, class_names() - classes
    found = operators, owned_namespaces({*operators, *classes, *namespaces}) - earlier, classes
    print(_SURVIVED + json.dumps(list(map(sorted, found))), flush=True)


def _load(torch: Any, library: str) -> None:
    """Loads the library. On Linux, a crash prints its reason and exits."""
    faulthandler.disable()
    if sys.platform != "linux":
        torch.ops.load_library(library)
        return
    last_error = _last_shim_error()
    earlier = last_error()

    # Install the handler with C's signal(), because the process would die before a handler from
    # Python's signal.signal could run. The handler exits, which avoids a core dump.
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
