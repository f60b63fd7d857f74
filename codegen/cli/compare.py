"""The `compare` command."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from typing import TYPE_CHECKING

from codegen.diagnostics import Position, Report, fault, printable
from codegen.options import Options, SchemaFlags

if TYPE_CHECKING:
    from codegen.compare.differences import Extras

DESCRIPTION = "Say what a new model or build adds and drops, and whether an old build can run it."


def add_flags(parser: ArgumentParser) -> None:
    kinds = "an output folder or its capabilities.json, a model, a folder of models, or a list"
    parser.add_argument("old", metavar="OLD", help=f"what is shipped: {kinds}")
    parser.add_argument("new", metavar="NEW", help="what it should run, in any of the same forms")
    parser.add_argument("--json", action="store_true", help="print the result as JSON")
    parser.add_argument(
        "--provided",
        nargs="+",
        action="extend",
        default=[],
        metavar="ITEM",
        help="what else the old app has: other libraries' output folders, kernel files or names",
    )
    parser.add_argument(
        "--backends",
        nargs="*",
        action="extend",
        default=[],
        metavar="NAME",
        help="more delegates that the old app links",
    )
    parser.add_argument(
        "-s",
        "--source-path",
        metavar="DIR",
        help="PyTorch's schemas, as for generate; only a kernel file needs them",
    )


def execute(arguments: Namespace, report: Report) -> None:
    import json

    from codegen.compare.differences import compare
    from codegen.compare.sides import read_side
    from codegen.operators.aten_schemas import AtenSchemas

    options = Options("executorch", SchemaFlags(arguments.source_path))
    schemas, sides = AtenSchemas(options, report), []
    for item in (arguments.old, arguments.new, *arguments.provided):
        with report.collecting():
            sides.append(read_side(item, schemas, report))
    report.raise_if_failed()
    old, new, *also = sides
    for item, side in zip(arguments.provided, also, strict=True):
        if side.build and side.build.target == "direct":
            raise fault("a build of --target direct registers no operator", Position(item))
    result = compare(old, new, also, " ".join(arguments.backends).replace(",", " ").split())
    if arguments.json:
        print(
            json.dumps(
                {"format": 1, "compatible": result.is_compatible, **result._asdict()}, indent=1
            )
        )
    else:
        lines = [*_lines("drops", result.drops), *_lines("adds", result.adds)]
        lines += [f"problem: {text}" for text in result.problems]
        if result.is_compatible:
            lines.append(f"{arguments.old} has everything that {arguments.new} needs")
        print(*map(printable, lines), sep="\n")
    if not result.is_compatible:
        report.error(f"this needs what {arguments.old} lacks", Position(arguments.new))


def _lines(verb: str, extras: Extras) -> Iterator[str]:
    dtypes = [f"{name}: {', '.join(names)}" for name, names in extras["dtypes"].items()]
    for title, items in (
        ("operators", extras["operators"]),
        ("dtypes", dtypes),
        ("prim ops", extras["prim_ops"]),
        ("delegates", extras["delegates"]),
    ):
        if items:
            yield f"{verb} {title}:"
            yield from (f"  {item}" for item in items)
