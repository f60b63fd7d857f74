"""The flags of the targets that compile models."""

import re
from argparse import ArgumentTypeError

from codegen.options import Flag


def _section_name(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z_.][\w.$]*(,\w+)?", text, re.ASCII):
        raise ArgumentTypeError(f"{text!r} cannot be the name of a linker section")
    return text


def _name_and_path(text: str) -> tuple[str, str]:
    name, _, path = text.partition("=")
    if not (name and path):
        raise ArgumentTypeError(f"{text!r} is not NAME=MODEL, as in 'kws=models/model.pte'")
    return name, path


WEIGHTS_SECTION = Flag[str | None](
    "--weights-section",
    None,
    "the linker section in which to put the weights",
    type=_section_name,
    metavar="NAME",
)
MODEL_NAMES = Flag[tuple[tuple[str, str], ...]](
    "--model-names",
    (),
    "the name of a selected model in the code (default: its file's stem)",
    "named_path",
    nargs="+",
    type=_name_and_path,
    metavar="NAME=MODEL",
)
