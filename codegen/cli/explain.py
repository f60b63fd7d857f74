"""The `explain` command."""

from __future__ import annotations

import sys
from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from codegen.cli import running
from codegen.cli.flags import add_input_flags, options_from, output_path, target_of
from codegen.diagnostics import Report, quoted
from codegen.output.early_renderer import rendering

if TYPE_CHECKING:
    from codegen.explain.facts import Explainer
    from codegen.model.schema import OperatorName
    from codegen.pipeline.plan import Plan

DESCRIPTION = "Say why an operator is in a build or not, and show the code that runs for it."


def add_flags(parser: ArgumentParser) -> None:
    parser.add_argument(
        "operators",
        nargs="*",
        metavar="OPERATOR",
        help="put these before --select, which takes all that follows it (default: a summary)",
    )
    parser.add_argument("--json", action="store_true", help="print the facts as JSON")
    parser.add_argument(
        "--report", type=output_path, metavar="FILE.md", help="write a Markdown page"
    )
    add_input_flags(parser)


def execute(arguments: Namespace, report: Report) -> None:
    with rendering(target_of(arguments), may_fork=running.owns_process) as render:
        from codegen.explain.facts import Explainer
        from codegen.explain.terminal import Terminal
        from codegen.pipeline.planning import make_plan

        plan = make_plan(options_from(arguments), report)
        explainer = Explainer(plan)
        names = _names(arguments.operators, plan, explainer, report)
        is_whole = not arguments.operators or arguments.report
        files = [file for file in plan.files if is_whole or file.may_hold(names)]
        texts = render([file.job for file in files]).texts

    if not arguments.operators and (arguments.json or arguments.report):
        unmet = [*(request.name for request in plan.account.missing), *plan.refused]
        names = sorted({*(function.name for function in plan.functions), *unmet})
    operators = [explainer.operator(name, texts) for name in names]
    summary = explainer.summary(texts) if is_whole else None
    if arguments.report and summary:
        from codegen.explain.report import markdown
        from codegen.output.file_manager import replace_files

        running.refuse_to_overwrite([arguments.report], plan.inputs)
        replace_files({arguments.report: markdown(summary, operators).encode()})
    if arguments.json:
        import json

        print(json.dumps({"format": 1, "summary": summary, "operators": operators}, indent=1))
    elif arguments.operators:
        for facts in operators:
            Terminal(sys.stdout).operator(facts)
    elif summary:
        Terminal(sys.stdout).summary(summary)


def _names(
    words: list[str], plan: Plan, explainer: Explainer, report: Report
) -> list[OperatorName]:
    from codegen.selection.spellings import parse_name

    names: list[OperatorName] = []
    for word in words:
        parsed = parse_name(word, plan.namespaces)
        found = explainer.names_under(*parsed) if parsed else []
        if not found:
            hint = explainer.suggestion(parsed[0]) if parsed else "a list or model needs --select"
            report.error(f"unknown operator {quoted(word)}", None, hint)
        names += found
    return list(dict.fromkeys(names))
