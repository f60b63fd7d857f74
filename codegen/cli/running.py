"""Runs a command, prints its messages, and keeps its outputs from overwriting its inputs."""

import os
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress

from codegen.diagnostics import Position, Report, fault
from codegen.version import __version__

Command = Callable[[Namespace, Report], None]


def run(parser: ArgumentParser, command: Command, argv: Sequence[str] | None) -> int:
    """Runs a command and prints its messages. Returns 0, or 1 for bad input."""
    parser.add_argument("--version", action="version", version=f"aten-codegen {__version__}")
    arguments = parser.parse_args(argv)
    report = Report()
    try:
        with report.collecting():
            command(arguments, report)
        sys.stdout.flush()
    except OSError as error:  # Usually from stdout: errors on files are already in `report`.
        if isinstance(error, FileNotFoundError) and _is_working_folder_gone():
            report.error("the working folder no longer exists", None, "change to another folder")
        elif not isinstance(error, BrokenPipeError):  # A closed pipe, as with `| head`, is normal.
            report.error(f"cannot write {error.filename or 'the output'}: {error.strerror}")
        _silence(sys.stdout.fileno)
    except KeyboardInterrupt:
        return 130
    try:
        for message in report.abridged():
            print(message, file=sys.stderr, flush=True)
    except OSError:
        _silence(sys.stderr.fileno)
    return 1 if report.failed else 0


def _is_working_folder_gone() -> bool:
    try:
        return not os.getcwd()
    except FileNotFoundError:
        return True


def _silence(descriptor: Callable[[], int]) -> None:
    """Redirects a broken stream to /dev/null, so that Python's flush at exit does not fail."""
    with suppress(OSError):
        os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor())


def refuse_to_overwrite(outputs: Iterable[os.PathLike[str]], inputs: Iterable[str]) -> None:
    """Raises InputError if an output is one of the inputs, or another output."""
    read, written = {os.path.realpath(path) for path in inputs}, set()
    for path in outputs:
        real = os.path.realpath(path)
        if real in read:
            raise fault("this input would be overwritten by an output", Position(os.fspath(path)))
        if real in written and (os.path.isfile(real) or not os.path.exists(real)):
            message = "two outputs would be written to this file; give each a different path"
            raise fault(message, Position(os.fspath(path)))
        written.add(real)
