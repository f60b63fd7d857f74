"""The flags that say what to generate."""

import sys
from argparse import (
    SUPPRESS,
    ArgumentParser,
    ArgumentTypeError,
    BooleanOptionalAction,
    Namespace,
    _ActionsContainer,
)
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

from codegen.options import Options, SchemaFlags
from codegen.selection.flags import SelectionFlags
from codegen.targets.registry import target_flags, targets, targets_in_words
from codegen.version import __version__

# The target that is used without --target, by the kind of input.
DEFAULT_TARGET = "lightweight"
KERNEL_FILE_TARGET = "executorch"
CUSTOM_SCHEMA_TARGET = "dispatcher"


class Parser(ArgumentParser):
    """Accepts underscores in place of dashes in every long flag."""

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
    group.add_argument("--aten-yaml-path", metavar="FILE", help="the path of native_functions.yaml")
    group.add_argument("--tags-path", metavar="FILE", help="the path of tags.yaml")


def add_strict_flag(group: _ActionsContainer) -> None:
    group.add_argument(
        "--strict",
        action=BooleanOptionalAction,
        help="fail on a missing operator even if only a list names it; with --no-strict, only warn "
        "even if a model needs it",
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
        help="operator names, list files, selector YAML and model files, whose union is built "
        "(default: every operator)",
    )
    add_strict_flag(inputs)
    inputs.add_argument(
        "--target",
        choices=list(targets()),
        help=f"the runtime (default: {KERNEL_FILE_TARGET} if a kernel file is given, "
        f"else {DEFAULT_TARGET})",
    )
    for flag, metavar, text in (
        ("--custom-ops", "FILE", "your own operators: YAML files, or Python files, which are run"),
        ("--provided", "ITEM", "what other code registers: names, lists, kernel files, ns::*"),
        ("--sources", "FILE", "C++ files that you compile; they are read, and never included"),
    ):
        inputs.add_argument(
            flag, nargs="+", action="extend", default=[], metavar=metavar, help=text
        )
    inputs.add_argument(
        "--custom-ops-yaml-path",
        action="append",
        default=[],
        metavar="FILE",
        help="ExecuTorch's name for --custom-ops",
    )
    _add_target_flags(parser)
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


def _add_target_flags(parser: ArgumentParser) -> None:
    """Adds the flags of all targets, grouped by the targets that take them."""
    group = cache(parser.add_argument_group)
    for flag, takers in target_flags().items():
        settings = {"action": "extend", **flag.argparse} if flag.is_list else flag.argparse
        group(f"flags of {targets_in_words(takers)}").add_argument(
            flag.name, dest=flag.name, default=SUPPRESS, help=flag.help, **settings
        )


def options_from(arguments: Namespace) -> Options:
    given = vars(arguments)
    # ExecuTorch's generator takes a kernel file under each of its flags.
    has_kernel_file = (
        "--kernels" in given or "--functions-yaml-path" in given or arguments.custom_ops_yaml_path
    )
    return Options(
        target=arguments.target or (KERNEL_FILE_TARGET if has_kernel_file else DEFAULT_TARGET),
        schemas=schema_flags_from(arguments),
        selection=SelectionFlags(
            arguments.select,
            arguments.op_registration_allowlist,
            arguments.allowlist_files,
            arguments.op_selection_yaml_path,
        ),
        custom_ops=(*arguments.custom_ops, *filter(None, arguments.custom_ops_yaml_path)),
        sources=tuple(arguments.sources),
        provided=tuple(arguments.provided),
        strict=arguments.strict,
        target_flags={
            flag: tuple(given[flag.name]) if flag.is_list else given[flag.name]
            for flag in target_flags()
            if flag.name in given
        },
    )


def output_path(text: str) -> Path:
    if not text:
        raise ArgumentTypeError("the path is empty")
    return Path(text)
