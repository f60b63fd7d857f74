"""The name and flags of the direct target."""

import re
from argparse import ArgumentTypeError

from codegen.options import Flag, number_between
from codegen.targets.executorch.family_flags import FAMILY_FLAGS
from codegen.targets.registry import TargetSpec


def _section_name(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z_.][\w.$]*(,\w+)?", text, re.ASCII):
        raise ArgumentTypeError(f"{text!r} cannot be the name of a linker section")
    return text


def _name_and_path(text: str) -> tuple[str, str]:
    name, _, path = text.partition("=")
    if not (name and path):
        raise ArgumentTypeError(f"{text!r} is not NAME=MODEL, as in 'kws=models/model.pte'")
    return name, path


TEMP_BYTES = Flag[int | None](
    "--temp-bytes",
    None,
    "the bytes of temporary memory to reserve for kernels, if the generator cannot infer them",
    type=number_between(0, 1 << 30),
    metavar="N",
)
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
    "the C++ name of a selected model (default: its file's stem)",
    "named_path",
    nargs="+",
    type=_name_and_path,
    metavar="NAME=MODEL",
)
REUSE_INPUTS = Flag(
    "--reuse-inputs",
    False,
    "let a run write over its inputs, which saves their memory",
    action="store_true",
)
SPEC = TargetSpec(
    "direct",
    f"{__package__}.target:DirectTarget",
    (*FAMILY_FLAGS, TEMP_BYTES, WEIGHTS_SECTION, MODEL_NAMES, REUSE_INPUTS),
)
