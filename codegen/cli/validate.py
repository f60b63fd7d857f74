"""The `validate` command."""

from __future__ import annotations

import os
import re
from argparse import ArgumentParser, Namespace

from codegen.cli.flags import add_input_flags, options_from
from codegen.diagnostics import Report, counted
from codegen.readers.text import read_text
from codegen.targets.registry import custom_operator_target, default_target

DESCRIPTION = "Check every entry of the schema files, and the selection. Writes nothing."


def add_flags(parser: ArgumentParser) -> None:
    parser.add_argument(
        "source",
        nargs="?",
        metavar="PATH",
        help="a schema, kernel or Python file, or a folder as for -s",
    )
    add_input_flags(parser)


def execute(arguments: Namespace, report: Report) -> None:
    from codegen.planning.planner import make_plan

    options = options_from(arguments)._replace(check_every_entry=True)
    if arguments.source and os.path.isdir(arguments.source):
        options = options._replace(schemas=options.schemas._replace(source_path=arguments.source))
    elif arguments.source and (layout := _custom_layout(arguments.source)):
        options = options._replace(
            custom_ops=(arguments.source, *options.custom_ops),
            target=arguments.target or (options.target if options.kernels else layout),
        )
    elif arguments.source:
        options = options._replace(
            schemas=options.schemas._replace(aten_yaml_path=arguments.source)
        )
    plan = make_plan(options, report)
    print(f"no errors; {counted(len(plan.bindings), 'operator')} would be generated")


def _custom_layout(path: str) -> str | None:
    """Returns the target that a file is for, or None if it has PyTorch's own schemas."""
    if path.endswith(".py"):
        return custom_operator_target()
    text = read_text(path)
    if re.search(r"""(?m)^[^#\n]{0,99}\b(op|kernels)["']? *:(?!:)""", text):
        return default_target("kernels")
    namespaces = re.findall(r"""(?m)^[^#\n]{0,99}\bfunc["']? *:[\s"'>|-]*(\w+::)?""", text)
    is_custom = namespaces and not {"", "aten::"} & set(namespaces)
    return custom_operator_target() if is_custom else None
