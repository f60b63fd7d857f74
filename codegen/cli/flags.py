"""The flags that say what to generate."""

import sys
from argparse import (
    SUPPRESS,
    ArgumentParser,
    ArgumentTypeError,
    BooleanOptionalAction,
    HelpFormatter,
    Namespace,
)
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

from codegen.options import Options, SchemaFlags
from codegen.selection.flags import SelectionFlags
from codegen.targets.registry import target_flags, targets, targets_in_words

DEFAULT_TARGET = "lightweight"
KERNEL_FILE_TARGET = "executorch"  # The default instead, if a kernel file is given.


class Parser(ArgumentParser):
    """Accepts underscores in place of dashes in every long flag."""

    def __init__(self, **settings: Any) -> None:
        # Without a width, argparse imports shutil and three compression modules on every run.
        super().__init__(formatter_class=partial(HelpFormatter, width=100), **settings)

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        words: Sequence[str] = sys.argv[1:] if args is None else args
        return super().parse_known_args([_with_dashes(str(word)) for word in words], namespace)


def _with_dashes(word: str) -> str:
    flag, equals, value = word.partition("=")
    return flag.replace("_", "-") + equals + value if flag.startswith("--") else word


def add_common_flags(add: Callable[..., object]) -> None:
    """Adds the flags that the `ops` command shares with others. `add` is an `add_argument`."""
    add(
        "-s",
        "--source-path",
        metavar="DIR",
        help="the folder with native/native_functions.yaml and native/tags.yaml (default: "
        "aten/src/ATen, else the installed torch's copy, else a small built-in sample)",
    )
    add("--aten-yaml-path", metavar="FILE", help="the path of native_functions.yaml")
    add("--tags-path", metavar="FILE", help="the path of tags.yaml")
    add(
        "--strict",
        action=BooleanOptionalAction,
        help="make every missing operator an error; --no-strict makes each a warning (default: an "
        "error if a model needs the operator, else a warning)",
    )
    add_list = partial(add, nargs="+", action="extend", default=[], metavar="FILE")
    add_list("--custom-ops", help="your own operators: YAML files, or Python files (which are run)")
    add_list(
        "--provided",
        metavar="ITEM",
        help="operators that other code registers: names, list files, kernel files or NAMESPACE::*",
    )


def common_options(arguments: Namespace, target: str, selection: SelectionFlags) -> Options:
    return Options(
        target,
        SchemaFlags(arguments.source_path, arguments.aten_yaml_path, arguments.tags_path),
        selection,
        custom_ops=tuple(arguments.custom_ops),
        provided=tuple(arguments.provided),
        strict=arguments.strict,
    )


def add_input_flags(parser: ArgumentParser) -> None:
    inputs = parser.add_argument_group("what to generate")
    inputs.add_argument(
        "--select",
        nargs="*",
        action="extend",
        metavar="ITEM",
        help="the operators to build, as any mix of names, list files, selector YAML and models "
        "(default: every operator)",
    )
    inputs.add_argument(
        "--target",
        choices=list(targets()),
        help=f"the runtime (default: {KERNEL_FILE_TARGET} if a kernel file is given, "
        f"else {DEFAULT_TARGET})",
    )
    add_common_flags(inputs.add_argument)
    add = partial(inputs.add_argument, action="append", default=[], metavar="FILE")
    add("--custom-ops-yaml-path", help="ExecuTorch's name for --custom-ops")
    add(
        "--sources",
        nargs="+",
        action="extend",
        help="C++ files that you compile yourself; they are searched for kernels, not #included",
    )
    _add_target_flags(parser)
    legacy = parser.add_argument_group("selection flags of PyTorch's generator")
    add = partial(legacy.add_argument, action="append", default=[], metavar="FILE")
    add(
        "--op-registration-allowlist",
        nargs="*",
        metavar="NAME",
        help="operator names; an empty list means every operator",
    )
    add(
        "--TEST-ONLY-op-registration-allowlist-yaml-path",
        "--test-only-op-registration-allowlist-yaml-path",
        dest="allowlist_files",
        help="a YAML list of operator names; an empty file means every operator",
    )
    add("--op-selection-yaml-path", help="a selector, such as selected_operators.yaml")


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
    # --custom-ops-yaml-path counts too, because ExecuTorch's generator takes a kernel file there.
    has_kernel_file = (
        "--kernels" in given or "--functions-yaml-path" in given or arguments.custom_ops_yaml_path
    )
    target = arguments.target or (KERNEL_FILE_TARGET if has_kernel_file else DEFAULT_TARGET)
    selection = SelectionFlags(
        arguments.select,
        arguments.op_registration_allowlist,
        arguments.allowlist_files,
        arguments.op_selection_yaml_path,
    )
    return common_options(arguments, target, selection)._replace(
        custom_ops=(*arguments.custom_ops, *filter(None, arguments.custom_ops_yaml_path)),
        sources=tuple(arguments.sources),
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
