"""The `explain` command."""

from __future__ import annotations

import sys
from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from codegen.cli import running
from codegen.cli.flags import add_input_flags, options_from, output_path
from codegen.diagnostics import Report, fault, opened, printable

if TYPE_CHECKING:
    from codegen.formats.link_maps import Piece

DESCRIPTION = "Say why an operator is in a build or not, and show the code that runs for it."


def add_flags(parser: ArgumentParser) -> None:
    parser.add_argument(
        "operators",
        nargs="*",
        metavar="OPERATOR",
        help="the operators to explain; put them before --select (default: summarize the build)",
    )
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--json", action="store_true", help="print the explanation as JSON")
    form.add_argument(
        "--list-sources",
        action="store_true",
        help="print only the files under --kernel-sources that must be compiled, one per line",
    )
    parser.add_argument(
        "--graph",
        action="store_true",
        help="also print each method of a .pte as a graph, before and after the passes",
    )
    parser.add_argument(
        "--report",
        type=output_path,
        metavar="FILE.md",
        help="write a Markdown page, and pictures of each method beside it",
    )
    parser.add_argument(
        "--link-map",
        metavar="FILE",
        help="the app's map from GNU ld or lld (-Wl,-Map=FILE); shows the bytes of each operator, "
        "helper and library",
    )
    add_input_flags(parser)


def _read_link_map(path: str) -> list[Piece]:
    from codegen.formats.link_maps import read_link_map
    from codegen.readers.text import decode

    with opened(path) as stream:  # It may be larger than the limit for other text.
        return read_link_map(decode(stream.read()), path)


def execute(arguments: Namespace, report: Report) -> None:
    from codegen.explain.facts import Explainer
    from codegen.explain.terminal import Terminal
    from codegen.planning.planner import read_and_plan
    from codegen.targets.registry import open_target

    if arguments.list_sources and "--kernel-sources" not in arguments:
        raise fault("--list-sources needs --kernel-sources")
    for flag, given in (("--graph", arguments.graph), ("--link-map", arguments.link_map)):
        if given and (arguments.operators or arguments.list_sources):
            raise fault(
                f"{flag} is part of the summary; leave out --list-sources and operator names"
            )
    link_map = None if arguments.link_map is None else _read_link_map(arguments.link_map)
    has_summary = bool(arguments.report or not (arguments.operators or arguments.list_sources))
    options, blockers = options_from(arguments), Report()
    # By default a missing operator is only a warning here, so that it can be explained. It stays
    # an error for --list-sources, because a build would compile an incomplete list.
    if not arguments.list_sources:
        options = options._replace(strict=bool(options.strict))
    try:
        target = open_target(options, report)
        plan = read_and_plan(target, arguments.operators, blockers, describes_methods=has_summary)
    finally:
        report.extend(error._replace(severity="warning") for error in blockers)
    if arguments.graph and not plan.methods:
        raise fault("--graph needs a .pte under --select, and --target direct or executorch")
    explainer, names = Explainer(plan), plan.asked_about
    if not names and (arguments.json or arguments.report):
        generated = (binding.function.name for binding in plan.bindings)
        names = sorted({*generated, *plan.missing, *plan.provided})
    operators = [explainer.operator(name) for name in names]
    summary = explainer.summary(link_map) if has_summary else None
    if arguments.report and summary:
        from codegen.explain.report import report_files
        from codegen.output.file_manager import replace_files

        files = report_files(arguments.report, summary, operators, arguments.graph)
        running.refuse_to_overwrite(files, [*plan.inputs, *filter(None, [arguments.link_map])])
        replace_files(files)
    if arguments.json:
        import json

        print(json.dumps({"format": 1, "summary": summary, "operators": operators}, indent=1))
    elif arguments.list_sources:
        paths = {p for facts in operators for p in (*facts["sources"], *facts["helper_sources"])}
        for path in sorted(paths) if arguments.operators else plan.kernel_sources.needed:
            print(printable(path))
    elif arguments.operators:
        for facts in operators:
            Terminal(sys.stdout).operator(facts)
    elif summary:
        Terminal(sys.stdout).summary(summary)
        if arguments.graph:
            Terminal(sys.stdout).graphs(summary)
