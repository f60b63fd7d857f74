"""The `ops` command."""

from argparse import ArgumentParser, Namespace
from functools import cache
from typing import NamedTuple

from codegen.cli.flags import DEFAULT_TARGET, add_common_flags, common_options, output_path
from codegen.cli.running import refuse_to_overwrite
from codegen.diagnostics import Report
from codegen.options import Options
from codegen.selection.flags import SelectionFlags
from codegen.selection.operator_selector import OperatorSelector

DESCRIPTION = "Print the operators that lists and models ask for."


class _Result(NamedTuple):
    selector: OperatorSelector
    text: str  # For the output file.
    files_read: list[str]


def add_flags(parser: ArgumentParser) -> None:
    parser.add_argument(
        "items", nargs="+", metavar="ITEM", help="names, list files, selector YAML and model files"
    )
    parser.add_argument(
        "-o", "--output", type=output_path, metavar="FILE", help="also write them to a YAML file"
    )
    parser.add_argument(
        "--as",
        dest="form",
        choices=["selector", "list", "traced"],
        default="selector",
        help="the form of that file: a selector for the generators (the default), or PyTorch's "
        "SELECTED_OP_LIST with TRACING_BASED off (list) or on (traced)",
    )
    add_common_flags(parser.add_argument)


def execute(arguments: Namespace, report: Report) -> None:
    from codegen.operators.aten_schemas import has_real_schemas
    from codegen.output.file_manager import replace_files

    options = common_options(arguments, DEFAULT_TARGET, SelectionFlags(arguments.items))
    has_schemas = has_real_schemas(options.schemas)
    if options.strict and not has_schemas:
        report.error("--strict has no schemas to check against", None, "install torch, or pass -s")
    read = _as_selector if arguments.form == "selector" else _as_selected_op_list
    selector, text, files_read = read(arguments, options, has_schemas, report)
    report.raise_if_failed()
    if arguments.output:
        refuse_to_overwrite([arguments.output], files_read)
        replace_files({arguments.output: text.encode()})
    if selector.include_all_operators:
        report.add("note", "'include_all_operators' selects every operator, not only those printed")
    for name, entry in sorted(selector.operators.items()):
        if entry.is_root_operator:
            print(name)


def _as_selector(
    arguments: Namespace, options: Options, has_schemas: bool, report: Report
) -> _Result:
    """Merges the inputs into one selector, and reports the names that no runtime has."""
    from codegen.formats.contents import Detail
    from codegen.planning.planner import plan_selection
    from codegen.selection.requests import Selection
    from codegen.selection.saving import selector_yaml
    from codegen.selection.selection_reader import SelectionReader
    from codegen.selection.spellings import KnownOperators
    from codegen.targets.any_runtime import AnyRuntime

    findings = Report()
    # The schemas are opened only if there is something to look up in them.
    target = cache(lambda: AnyRuntime(options._replace(strict=bool(options.strict)), findings))
    known = KnownOperators((), lambda name: target().index.overloads(name))
    detail = Detail.CALLS if arguments.output or options.strict else Detail.OPERATORS
    reader = SelectionReader(report, "error", known, detail)
    selection, files_read = reader.read(options.selection), reader.files_read
    report.raise_if_failed()
    # Operator names read from a model cannot be misspelled, and may belong to a library that we
    # have no schemas for, so check them only under --strict.
    checked = [each for each in selection.inputs if options.strict or each.kind != "model"]
    if checked and has_schemas:
        with findings.collecting():
            files_read += plan_selection(target(), Selection.unite(checked)).inputs
        report.extend(finding for finding in findings if finding.severity != "note")
    text = selector_yaml(selection) if arguments.output else ""
    return _Result(selection.selector, text, files_read)


def _as_selected_op_list(
    arguments: Namespace, options: Options, has_schemas: bool, report: Report
) -> _Result:
    """Expands the inputs to the exact names that PyTorch's own build needs."""
    from codegen.planning.exact_names import exact_selector
    from codegen.planning.planner import make_plan
    from codegen.selection.saving import list_yaml, traced_yaml
    from codegen.selection.selection_reader import SelectionReader

    # PyTorch's build will see only names, so the models' calls must be checked here.
    plan = make_plan(options, report) if has_schemas else None
    if plan:
        selection, files_read = plan.selection, list(plan.inputs)
    else:
        reader = SelectionReader(report, "error")
        selection, files_read = reader.read(options.selection), reader.files_read
        report.add("note", "no schemas were found, so names are not checked", None, "pass -s")
    exact = exact_selector(selection, plan, report)
    text = list_yaml(exact) if arguments.form == "list" else traced_yaml(exact)
    return _Result(exact, text, files_read)
