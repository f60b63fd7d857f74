"""The targets, and the flags that each takes. A run imports only its own."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

from codegen.diagnostics import Report, did_you_mean, fault, quoted
from codegen.options import Options
from codegen.resources import resolve_name

if TYPE_CHECKING:
    from codegen.targets.protocol import Target


class TargetEntry(NamedTuple):
    factory: str | Callable[[Options, Report], Target[Any]]  # The class, or `module:name` of it.
    flags: tuple[str, ...] = ()  # Fields of Options. A target that does not list one refuses it.
    default_folder: str = "build/generated"


_OF_KERNEL_LIBRARIES = (
    *("kernels", "kernel_sources", "exclude_sources", "group_sources"),
    *("keep_dtypes", "narrow_dtypes", "backends"),
)
# Without --target, the first one that takes all the given flags is meant.
TARGETS = {
    # PyTorch's folder is for this one alone: it has a Functions.h of its own.
    "lightweight": TargetEntry(
        "codegen.targets.pytorch.lightweight.target:LightweightTarget", (), "build/aten/src/ATen"
    ),
    "executorch": TargetEntry(
        "codegen.targets.executorch.interpreter.target:ExecuTorchTarget",
        (*_OF_KERNEL_LIBRARIES, "add_exception_boundary"),
    ),
    "direct": TargetEntry(
        "codegen.targets.executorch.direct.target:DirectTarget",
        (*_OF_KERNEL_LIBRARIES, "temp_bytes", "weights_section", "model_names"),
    ),
    "dispatcher": TargetEntry("codegen.targets.pytorch.dispatcher.target:DispatcherTarget"),
    "stable": TargetEntry("codegen.targets.pytorch.stable.target:StableTarget", ("oldest_torch",)),
}


def default_target(*flags: str) -> str:
    """Returns the name of the first target that takes all of `flags`."""
    return next(name for name, entry in TARGETS.items() if set(flags) <= set(entry.flags))


def custom_operator_target(is_stable: bool = False) -> str:
    """Returns the name of the target that registers custom operators with PyTorch."""
    return "stable" if is_stable else "dispatcher"


def open_target(options: Options, report: Report) -> Target[Any]:
    """Makes the options' target. Raises InputError if it does not take one of the flags."""
    if options.target not in TARGETS:
        hint = did_you_mean(options.target, TARGETS)
        raise fault(f"unknown target {quoted(options.target)}", None, hint)
    entry = TARGETS[options.target]
    for flag in dict.fromkeys(flag for other in TARGETS.values() for flag in other.flags):
        if flag not in entry.flags and getattr(options, flag) != Options._field_defaults[flag]:
            takers = " or ".join(name for name, other in TARGETS.items() if flag in other.flags)
            report.error(f"--{flag.replace('_', '-')} is for --target {takers}")
    report.raise_if_failed()
    make = resolve_name(entry.factory) if isinstance(entry.factory, str) else entry.factory
    target: Target[Any] = make(options, report)
    return target
