"""The flags that say what to generate."""

from __future__ import annotations

import re
import sys
from argparse import (
    ArgumentParser,
    ArgumentTypeError,
    BooleanOptionalAction,
    Namespace,
    _ActionsContainer,
)
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from codegen.cpp.identifiers import is_function_name
from codegen.options import Options, SchemaFlags
from codegen.runtimes import Release, oldest_release
from codegen.selection.flags import SelectionFlags
from codegen.targets.registry import TARGETS, default_target
from codegen.version import __version__

_MOST_SHARDS = 10_000
_MOST_BYTES = 1 << 30


class Parser(ArgumentParser):
    """Takes every long flag with dashes or underscores, and shows it once."""

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        words: Sequence[str] = sys.argv[1:] if args is None else args
        return super().parse_known_args([_with_dashes(str(word)) for word in words], namespace)


def _with_dashes(word: str) -> str:
    flag, equals, value = word.partition("=")
    return flag.replace("_", "-") + equals + value if flag.startswith("--") else word


def add_version_flag(parser: ArgumentParser) -> None:
    parser.add_argument("--version", action="version", version=f"aten-codegen {__version__}")


def add_source_flag(group: _ActionsContainer) -> None:
    group.add_argument(
        "-s",
        "--source-path",
        metavar="DIR",
        help="the folder with native/native_functions.yaml and native/tags.yaml (default: "
        "aten/src/ATen, else the installed torch's copy, else a small built-in sample)",
    )
    group.add_argument("--aten-yaml-path", metavar="FILE", help="native_functions.yaml, by name")
    group.add_argument("--tags-path", metavar="FILE", help="tags.yaml, by name")


def add_strict_flag(group: _ActionsContainer) -> None:
    group.add_argument(
        "--strict",
        action=BooleanOptionalAction,
        help="what the build lacks is an error also if only a list asks for it; with --no-strict, "
        "it is a warning also if a model needs it",
    )


def schema_flags_from(arguments: Namespace) -> SchemaFlags:
    return SchemaFlags(arguments.source_path, arguments.aten_yaml_path, arguments.tags_path)


def add_input_flags(parser: ArgumentParser) -> None:
    inputs = parser.add_argument_group("what to generate")
    add_source_flag(inputs)
    inputs.add_argument(
        "--select",
        nargs="*",
        action="extend",
        metavar="ITEM",
        help="operator names, list files, selector YAML and model files, all united "
        "(default: every operator)",
    )
    add_strict_flag(inputs)
    inputs.add_argument(
        "--target",
        choices=list(TARGETS),
        help="the runtime (default: executorch if a kernel file is given, else lightweight)",
    )
    for flag, text in (
        ("--custom-ops", "operators of your own: YAML files, or Python files, which are run"),
        ("--kernels", "ExecuTorch kernel libraries; the first to name an operator has it"),
    ):
        inputs.add_argument(flag, nargs="+", action="extend", default=[], metavar="FILE", help=text)
    for flag, metavar, text in (
        ("--provided", "ITEM", "what other code registers: names, lists, kernel files, ns::*"),
        ("--kernel-sources", "DIR", "folders of C++ kernels; the output includes the needed files"),
        ("--exclude-sources", "ITEM", "files, folders or patterns to leave out of those folders"),
        ("--sources", "FILE", "C++ files that you compile; they are read, and never included"),
        ("--keep-dtypes", "OPERATOR=DTYPE,...", "more dtypes for an operator, or for * of them"),
        ("--narrow-dtypes", "OPERATOR", "its kernels use no dtype but their calls'; also ns::*, *"),
    ):
        inputs.add_argument(
            flag, nargs="+", action="extend", default=[], metavar=metavar, help=text
        )
    inputs.add_argument(
        "--backends",
        nargs="*",
        action="extend",
        metavar="NAME",
        help="the delegates that the app links; a model that needs another is reported",
    )
    inputs.add_argument(
        "--shards", type=_number_from(1, _MOST_SHARDS), metavar="N", help="the number of shards"
    )
    inputs.add_argument(
        "--group-sources",
        type=_number_from(1, _MOST_SHARDS),
        metavar="N",
        help="compile up to N kernel sources in one translation unit, as a unity build does",
    )
    inputs.add_argument(
        "--manual-registration",
        nargs="?",
        const="torch::executor::register_all_kernels",
        type=_function_name,
        metavar="NAME",
        help="register when this C++ function is called, and not in a static initialiser",
    )
    direct = parser.add_argument_group("flags of --target direct")
    direct.add_argument(
        "--temp-bytes",
        type=_number_from(0, _MOST_BYTES),
        metavar="N",
        help="the temporary memory that each instance holds for kernels, where it is not known",
    )
    direct.add_argument(
        "--weights-section", type=_section_name, metavar="NAME", help="the section of the weights"
    )
    direct.add_argument(
        "--model-names",
        nargs="+",
        action="extend",
        default=[],
        type=_model_name,
        metavar="NAME=MODEL",
        help="the C++ name of a selected model (default: its file's stem)",
    )
    parser.add_argument_group("flags of --target stable").add_argument(
        "--oldest-torch",
        type=_release,
        metavar="RELEASE",
        help="the oldest torch that the library is to run on (default: 2.10)",
    )
    executorch = parser.add_argument_group("flags of ExecuTorch's generator")
    for flag, same in (
        ("--functions-yaml-path", "kernels"),
        ("--custom-ops-yaml-path", "custom-ops"),
    ):
        executorch.add_argument(
            flag, action="append", default=[], metavar="FILE", help=f"as --{same}"
        )
    executorch.add_argument(
        "--add-exception-boundary",
        action="store_true",
        help="turn an exception from a kernel into a failed call",
    )
    legacy = parser.add_argument_group("selection flags of PyTorch's generator")
    legacy.add_argument(
        "--op-registration-allowlist",
        nargs="*",
        action="append",
        default=[],
        metavar="NAME",
        help="operator names; none means every operator",
    )
    legacy.add_argument(
        "--TEST-ONLY-op-registration-allowlist-yaml-path",
        "--test-only-op-registration-allowlist-yaml-path",
        dest="allowlist_files",
        action="append",
        default=[],
        metavar="FILE",
        help="a YAML list of operator names; an empty file means every operator",
    )
    legacy.add_argument(
        "--op-selection-yaml-path", action="append", default=[], metavar="FILE", help="a selector"
    )


def options_from(arguments: Namespace) -> Options:
    # A flag of ExecuTorch's generator names a kernel file, even the one for custom operators.
    has_kernels = (
        arguments.kernels or arguments.functions_yaml_path or arguments.custom_ops_yaml_path
    )
    return Options(
        target=arguments.target or (default_target("kernels") if has_kernels else default_target()),
        schemas=schema_flags_from(arguments),
        selection=SelectionFlags(
            arguments.select,
            arguments.op_registration_allowlist,
            arguments.allowlist_files,
            arguments.op_selection_yaml_path,
        ),
        custom_ops=(*arguments.custom_ops, *filter(None, arguments.custom_ops_yaml_path)),
        kernels=(*arguments.kernels, *filter(None, arguments.functions_yaml_path)),
        kernel_sources=tuple(arguments.kernel_sources),
        exclude_sources=tuple(arguments.exclude_sources),
        group_sources=arguments.group_sources,
        sources=tuple(arguments.sources),
        keep_dtypes=tuple(arguments.keep_dtypes),
        narrow_dtypes=tuple(arguments.narrow_dtypes),
        provided=tuple(arguments.provided),
        backends=None
        if arguments.backends is None
        else re.findall(r"[^\s,;]+", " ".join(arguments.backends)),
        strict=arguments.strict,
        shards=arguments.shards,
        manual_registration=arguments.manual_registration,
        add_exception_boundary=arguments.add_exception_boundary,
        temp_bytes=arguments.temp_bytes,
        weights_section=arguments.weights_section,
        model_names=tuple(arguments.model_names),
        oldest_torch=arguments.oldest_torch,
    )


def output_path(text: str) -> Path:
    if not text:
        raise ArgumentTypeError("the path is empty")
    return Path(text)


def _number_from(least: int, most: int) -> Callable[[str], int]:
    def number(text: str) -> int:
        if not (
            text.isascii() and text.isdigit() and len(text) < 20 and least <= int(text) <= most
        ):
            raise ArgumentTypeError(f"{text!r} is not a number from {least} to {most}")
        return int(text)

    return number


def _release(text: str) -> Release:
    try:
        return oldest_release(text)
    except ValueError as error:
        raise ArgumentTypeError(str(error)) from None


def _model_name(text: str) -> tuple[str, str]:
    name, _, path = text.partition("=")
    if not (name and path):
        raise ArgumentTypeError(f"{text!r} is not NAME=MODEL, as in 'kws=models/model.pte'")
    return name, path


def _section_name(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z_.][\w.$]*(,\w+)?", text, re.ASCII):
        raise ArgumentTypeError(f"{text!r} cannot be the name of a section")
    return text


def _function_name(text: str) -> str:
    if not is_function_name(text) or text in ("main", "std", "at", "c10", "torch", "executorch"):
        raise ArgumentTypeError(f"{text!r} cannot be the name of a C++ function")
    return text
