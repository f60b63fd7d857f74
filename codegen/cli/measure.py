"""The `measure` command."""

import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from functools import partial

from codegen.cli import running
from codegen.cli.flags import output_path
from codegen.diagnostics import Report, fault, printable
from codegen.options import Options
from codegen.selection.flags import SelectionFlags
from codegen.targets.registry import targets

DESCRIPTION = "Build a model with --target c, run it, check its output, and show what it costs."
_CPU_NAMES = ("host", "cortex-m0plus", "cortex-m4", "cortex-m55")
_TARGET_FLAGS = ("--rtol", "--atol", "--max-flash", "--max-ram", "--state")


def add_flags(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL", help="a .pte, or a .bpte with its test cases")
    add(
        "--cpu",
        type=lambda text: text.lower().replace("+", "plus"),
        choices=_CPU_NAMES,
        default="host",
        help="where to run it; a Cortex-M is emulated by QEMU (default: host)",
    )
    add_files = partial(add, nargs="+", action="extend", default=[], metavar="FILE")
    add_files(
        "--input", help="a .npy or raw file for each input, or a .bpte (default: seeded data)"
    )
    add_files(
        "--expected",
        help="a .npy or raw file for each output (default: the output of ExecuTorch's runtime, or "
        "else of PyTorch)",
    )
    add("--method", metavar="NAME", help="the method to run (default: forward)")
    add(
        "-O",
        dest="level",
        choices=list("0123sg"),
        default="2",
        metavar="LEVEL",
        help="as for the compiler (default: -O2)",
    )
    add(
        "--cflags",
        type=_words,
        default=[],
        metavar="FLAGS",
        help="more flags for the compiler, as in --cflags=-march=native",
    )
    add("--cycles", action="store_true", help="also estimate a Cortex-M4's cycles, from a trace")
    add_files("--custom-ops", help="Python files with your own kernels")
    for flag in (each for each in targets()["c"].flags if each.name in _TARGET_FLAGS):
        add(flag.name, help=flag.help, **flag.argparse)
    add("--json", action="store_true", help="print the measurement as JSON")
    add(
        "--keep",
        type=output_path,
        metavar="DIR",
        help="save an input and its output for --self-test, and a Cortex-M program with its map",
    )


def _words(text: str) -> list[str]:
    import shlex

    try:
        return shlex.split(text)
    except ValueError as error:
        raise ArgumentTypeError(str(error)) from None


def _progress(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)


def execute(arguments: Namespace, report: Report) -> None:
    import json
    from pathlib import Path
    from tempfile import TemporaryDirectory

    from codegen.explain.terminal import Terminal
    from codegen.measure.cpus import CPUS, M4
    from codegen.measure.measuring import Settings, measure
    from codegen.measure.model import MeasuredModel
    from codegen.measure.summary import over_budget, print_measurement
    from codegen.measure.tools import require_tools
    from codegen.output.file_manager import replace_files

    cpu = CPUS[arguments.cpu]
    if arguments.cycles and cpu is not M4:
        raise fault(f"--cycles needs --cpu {M4.name}")
    require_tools(cpu)
    state = next(each for each in targets()["c"].flags if each.name == "--state")
    options = Options(
        "c",
        selection=SelectionFlags([arguments.model], select_label="MODEL"),
        custom_ops=tuple(arguments.custom_ops),
        target_flags={state: arguments.state},
    )
    _progress(f"generating C for {arguments.model}")
    model = MeasuredModel(arguments.model, arguments.method, options, report)
    cases, source = model.cases(arguments.input, arguments.expected)
    flags = [f"-O{arguments.level}", *arguments.cflags]
    with TemporaryDirectory(prefix="aten-codegen-") as folder:
        limits = arguments.rtol, arguments.atol
        settings = Settings(cpu, flags, *limits, arguments.cycles, Path(folder), _progress)
        facts, files = measure(model, cases, source, settings, report)
    report.extend(over_budget(facts, model.costs, arguments.max_flash, arguments.max_ram))
    if arguments.json:
        print(json.dumps(facts, indent=1))
    else:
        print_measurement(facts, Terminal(sys.stdout))
    if arguments.keep:
        kept = {arguments.keep / name: data for name, data in files.items()}
        running.refuse_to_overwrite(
            kept, [*model.plan.inputs, *arguments.input, *arguments.expected]
        )
        replace_files(kept)
