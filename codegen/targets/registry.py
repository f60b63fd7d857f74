"""Finds the targets. Each is a folder below this one that has a `spec.py`."""

from __future__ import annotations

import os
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple

from codegen.diagnostics import Report, did_you_mean, fault, quoted
from codegen.options import Flag, Options
from codegen.resources import resolve_name

if TYPE_CHECKING:
    from codegen.targets.protocol import Target


class TargetSpec(NamedTuple):
    """A target's name and flags. Each target's `spec.py` defines them as `SPEC`.

    Every run imports every spec, so a spec names its `Target` class without importing it.
    """

    name: str
    factory: str  # The subclass of `Target`, as `module:name`.
    flags: tuple[Flag[Any], ...] = ()
    default_folder: str = "build/generated"


@cache
def targets() -> dict[str, TargetSpec]:
    """Returns the targets by name, in alphabetical order."""
    root, specs = os.path.dirname(__file__), []
    for folder, below, files in os.walk(root):
        below[:] = [name for name in below if name != "__pycache__"]
        if "spec.py" in files:
            package = folder.removeprefix(root).replace(os.sep, ".")
            specs.append(import_module(f"{__package__}{package}.spec").SPEC)
    return {spec.name: spec for spec in sorted(specs)}


@cache
def target_flags() -> dict[Flag[Any], list[str]]:
    """Returns every target's flags, each with the names of the targets that take it."""
    takers: dict[Flag[Any], list[str]] = {}
    for spec in targets().values():
        for flag in spec.flags:
            takers.setdefault(flag, []).append(spec.name)
    return takers


def targets_in_words(names: list[str]) -> str:
    *others, last = names
    return f"--target {', '.join(others)} or {last}" if others else f"--target {last}"


def open_target(options: Options, report: Report) -> Target[Any]:
    """Creates the target that `options` names, and reports the flags that it does not take."""
    if options.target not in targets():
        hint = did_you_mean(options.target, targets())
        raise fault(f"unknown target {quoted(options.target)}", None, hint)
    spec = targets()[options.target]
    for flag, takers in target_flags().items():
        is_empty_list = flag.default == () and not any(options.get(flag))  # Also `--flag=`.
        if flag in options.target_flags and flag not in spec.flags and not is_empty_list:
            note = f"it has no effect on --target {spec.name}"
            message = f"{flag.name} is for {targets_in_words(takers)}"
            report.add(flag.if_ignored, message, None, note)
    report.raise_if_failed()
    target: Target[Any] = resolve_name(spec.factory)(options, report)
    return target
