"""The flags that PyTorch's and ExecuTorch's targets share."""

from argparse import ArgumentTypeError
from typing import NamedTuple

from codegen.cpp.identifiers import is_function_name, split_namespace
from codegen.options import Flag, number_between

MOST_FILES = 10_000


class EntryPoint(NamedTuple):
    """The C++ function that `--manual-registration` names."""

    namespace: str
    name: str


def _entry_point(text: str) -> EntryPoint:
    if not is_function_name(text) or text in ("main", "std", "at", "c10", "torch", "executorch"):
        raise ArgumentTypeError(f"{text!r} cannot be the name of a C++ function")
    return EntryPoint(*split_namespace(text))


SHARDS = Flag[int | None](
    "--shards",
    None,
    "the number of C++ files to spread the wrappers or the kernel sources over",
    if_ignored="warning",
    type=number_between(1, MOST_FILES),
    metavar="N",
)
MANUAL_REGISTRATION = Flag[EntryPoint | None](
    "--manual-registration",
    None,
    "register operators when this C++ function is called, not in a static initialiser",
    if_ignored="warning",
    nargs="?",
    const="torch::executor::register_all_kernels",
    type=_entry_point,
    metavar="NAME",
)
