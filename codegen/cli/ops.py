"""The `ops` command."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path

from codegen.cli.running import refuse_to_overwrite
from codegen.diagnostics import Report
from codegen.selection.flags import SelectionFlags

DESCRIPTION = "Print the operators that lists and models ask for."


def add_flags(parser: ArgumentParser) -> None:
    parser.add_argument(
        "items", nargs="+", metavar="ITEM", help="names, list files, selector YAML and model files"
    )
    parser.add_argument(
        "-o", "--output", type=Path, metavar="FILE", help="also write them as a selector YAML"
    )


def execute(arguments: Namespace, report: Report) -> None:
    from codegen.output.file_manager import replace_files
    from codegen.selection.reading import SelectionReader
    from codegen.selection.saving import selector_yaml

    reader = SelectionReader(report, "error", with_calls=bool(arguments.output))
    selection = reader.read(SelectionFlags(arguments.items))
    selector = selection.selector
    report.raise_if_failed()
    if arguments.output:
        refuse_to_overwrite([arguments.output], reader.files_read)
        replace_files({arguments.output: selector_yaml(selection).encode()})
    if selector.include_all_operators:
        report.add("note", "'include_all_operators' selects every operator, named or not")
    for name, entry in sorted(selector.operators.items()):
        if entry.is_root_operator:
            print(name)
