"""The name and flags of the stable target."""

from argparse import ArgumentTypeError

from codegen.options import Flag
from codegen.runtimes import FIRST_STABLE_RELEASE, Release, oldest_release
from codegen.targets.registry import TargetSpec
from codegen.targets.shared_flags import MANUAL_REGISTRATION


def _release(text: str) -> Release:
    try:
        return oldest_release(text)
    except ValueError as error:
        raise ArgumentTypeError(str(error)) from None


OLDEST_TORCH = Flag(
    "--oldest-torch",
    FIRST_STABLE_RELEASE,
    "the oldest torch that the library must run on (default: 2.10)",
    type=_release,
    metavar="RELEASE",
)
SPEC = TargetSpec(
    "stable", f"{__package__}.target:StableTarget", (MANUAL_REGISTRATION, OLDEST_TORCH)
)
