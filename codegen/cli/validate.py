"""The `validate` command."""

import os
from argparse import ArgumentParser, Namespace

from codegen.cli.flags import DEFAULT_TARGET, KERNEL_FILE_TARGET, add_input_flags, options_from
from codegen.diagnostics import Report, counted
from codegen.options import Options
from codegen.readers.file_kinds import EntryFile, entry_file_kind

DESCRIPTION = "Check every entry of the schema files, and the selection. Writes nothing."
_CUSTOM_SCHEMA_TARGET = "dispatcher"  # The default target for a file of custom operators.


def add_flags(parser: ArgumentParser) -> None:
    parser.add_argument(
        "source",
        nargs="?",
        metavar="PATH",
        help="a schema file, a kernel file, a Python file, or a source folder as for -s",
    )
    add_input_flags(parser)


def execute(arguments: Namespace, report: Report) -> None:
    from codegen.planning.planner import make_plan

    options = options_from(arguments)._replace(check_every_entry=True)
    if arguments.source:
        options = _with_source(options, arguments.source, arguments.target)
    plan = make_plan(options, report)
    print(f"no errors; {counted(len(plan.bindings), 'operator')} would be generated")


def _with_source(options: Options, path: str, given_target: str | None) -> Options:
    """Treats `path` as the value of -s, --aten-yaml-path or --custom-ops, by what it holds."""
    if os.path.isdir(path):
        return options._replace(schemas=options.schemas._replace(source_path=path))
    kind = EntryFile.CUSTOM_SCHEMAS if path.endswith(".py") else entry_file_kind(path)
    if kind not in (EntryFile.KERNELS, EntryFile.CUSTOM_SCHEMAS):
        return options._replace(schemas=options.schemas._replace(aten_yaml_path=path))
    if not given_target and options.target == DEFAULT_TARGET:
        target = KERNEL_FILE_TARGET if kind is EntryFile.KERNELS else _CUSTOM_SCHEMA_TARGET
        options = options._replace(target=target)
    return options._replace(custom_ops=(path, *options.custom_ops))
