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


def _tolerance(text: str) -> float:
    if not (
        re.fullmatch(r"(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", text, re.ASCII) and float(text) < 1e30
    ):
        raise ArgumentTypeError(f"{text!r} is not a tolerance, such as 0 or 1e-4")
    return float(text)


def _byte_count(text: str) -> int:
    """K and M are 1024 and its square, as in a linker script."""
    match = re.fullmatch(
        r"0x([0-9a-f]{1,16})|(\d{1,16}(?:\.\d+)?) ?([km]i?)?b?", text.lower(), re.ASCII
    )
    if not match:
        raise ArgumentTypeError(f"{text!r} is not a number of bytes, such as 65536, 64K or 1.5M")
    in_hex, number, unit = match.groups("")
    return (
        int(in_hex, 16) if in_hex else int(float(number) * 1024 ** ["", "k", "m"].index(unit[:1]))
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
    "the name of a selected model in the code (default: its file's stem)",
    "named_path",
    nargs="+",
    type=_name_and_path,
    metavar="NAME=MODEL",
)
LAYER_HOOKS = Flag(
    "--layer-hooks",
    False,
    "call aten_codegen_before_layer and aten_codegen_after_layer, which the app defines",
    action="store_true",
)
SELF_TEST = Flag[tuple[str, ...] | None](
    "--self-test",
    None,
    "also generate a self-test, from a .npy or raw file for each input and then for each expected "
    "output (default: the first test case of the selected .bpte)",
    "path",
    nargs="*",
    metavar="FILE",
)
SELF_TEST_METHOD = Flag[str | None](
    "--self-test-method", None, "the method of the self-test (default: forward)", metavar="NAME"
)
RTOL = Flag[float | None](
    "--rtol",
    None,
    "the relative difference that a test allows in a float output (default: 0.001)",
    type=_tolerance,
    metavar="X",
)
ATOL = Flag[float | None](
    "--atol",
    None,
    "the absolute difference that a test allows (default: 0 for ints, and for floats --rtol times "
    "the median size of the expected elements, up to 1)",
    type=_tolerance,
    metavar="X",
)
MAX_FLASH = Flag[int | None](
    "--max-flash", None, "fail if it needs more flash", type=_byte_count, metavar="BYTES"
)
MAX_RAM = Flag[int | None](
    "--max-ram", None, "fail if it needs more RAM", type=_byte_count, metavar="BYTES"
)
BUDGET_FLAGS = MAX_FLASH, MAX_RAM
SELF_TEST_FLAGS = SELF_TEST, SELF_TEST_METHOD, RTOL, ATOL
MODEL_FLAGS = WEIGHTS_SECTION, MODEL_NAMES, LAYER_HOOKS, *SELF_TEST_FLAGS, *BUDGET_FLAGS
