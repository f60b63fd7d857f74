"""What every command does around its work."""

from __future__ import annotations

import gc
import os
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterable, Sequence
from typing import NoReturn

from codegen.diagnostics import Position, Report, fault

Command = Callable[[Namespace, Report], None]


def run(parser: ArgumentParser, command: Command, argv: Sequence[str] | None) -> int:
    """Runs a command and prints its messages. Returns 0, or 1 for bad input."""
    arguments = parser.parse_args(argv)
    report = Report()
    try:
        with report.collecting():
            command(arguments, report)
        sys.stdout.flush()
    except OSError as error:  # Files report their own faults, so this is the standard output.
        if not isinstance(error, BrokenPipeError):  # As under `| head`.
            report.error(f"cannot write {error.filename or 'the output'}: {error.strerror}")
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except KeyboardInterrupt:
        return 130
    for message in report:
        print(message, file=sys.stderr)
    return 1 if report.failed else 0


def as_process(main: Callable[[], int]) -> NoReturn:
    # A run makes many objects and no garbage, so collections only cost time, most of all at exit.
    gc.disable()
    try:
        sys.exit(main())
    finally:
        gc.freeze()


def refuse_to_overwrite(outputs: Iterable[os.PathLike[str]], inputs: Iterable[str]) -> None:
    read = {os.path.realpath(path) for path in inputs}
    for path in outputs:
        if os.path.realpath(path) in read:
            raise fault("this input would be overwritten by an output", Position(os.fspath(path)))
