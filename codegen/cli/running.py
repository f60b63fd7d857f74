"""What every command does around its work."""

from __future__ import annotations

import gc
import os
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterable, Sequence

from codegen.diagnostics import Position, Report, fault

Command = Callable[[Namespace, Report], None]


def run(parser: ArgumentParser, command: Command, argv: Sequence[str] | None) -> int:
    """Returns 0, or 1 for bad input. Bad usage exits with 2."""
    arguments = parser.parse_args(argv)
    report = Report()
    was_collecting = gc.isenabled()
    gc.disable()  # A run makes many objects and no garbage, so collections only cost time.
    try:
        with report.collecting():
            command(arguments, report)
        sys.stdout.flush()
    except BrokenPipeError:  # As under `| head`.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except KeyboardInterrupt:
        return 130
    finally:
        if was_collecting:
            gc.enable()
    for message in report:
        print(message, file=sys.stderr)
    return 1 if report.failed else 0


def refuse_to_overwrite(outputs: Iterable[os.PathLike[str]], inputs: Iterable[str]) -> None:
    read = {os.path.realpath(path) for path in inputs}
    for path in outputs:
        if os.path.realpath(path) in read:
            raise fault("this input would be overwritten by an output", Position(os.fspath(path)))
