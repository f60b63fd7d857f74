"""The `validate` command."""

from __future__ import annotations

import os
from argparse import ArgumentParser, Namespace

from codegen.cli.flags import add_input_flags, options_from
from codegen.diagnostics import Report, counted

DESCRIPTION = "Check every entry of the schema files, and the selection. Writes nothing."


def add_flags(parser: ArgumentParser) -> None:
    parser.add_argument(
        "source", nargs="?", metavar="PATH", help="a schema file, or a folder as for -s"
    )
    add_input_flags(parser)


def execute(arguments: Namespace, report: Report) -> None:
    from codegen.planning.planner import make_plan

    options = options_from(arguments)._replace(check_every_entry=True)
    if arguments.source and os.path.isdir(arguments.source):
        options = options._replace(schemas=options.schemas._replace(source_path=arguments.source))
    elif arguments.source:
        options = options._replace(
            schemas=options.schemas._replace(aten_yaml_path=arguments.source)
        )
    plan = make_plan(options, report)
    print(f"no errors; {counted(len(plan.bindings), 'operator')} would be generated")
