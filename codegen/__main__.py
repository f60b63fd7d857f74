"""`aten-codegen COMMAND`, or `python -m codegen COMMAND`."""

from __future__ import annotations

from collections.abc import Sequence

from codegen.cli import cmake_dir, explain, generate, ops, validate
from codegen.cli.flags import Parser, add_version_flag
from codegen.cli.running import as_process, run

_COMMANDS = {
    "generate": generate,
    "ops": ops,
    "validate": validate,
    "explain": explain,
    "cmake-dir": cmake_dir,
}


def main(argv: Sequence[str] | None = None) -> int:
    parser = Parser(prog="aten-codegen", description="An ATen operator code generator.")
    add_version_flag(parser)
    commands = parser.add_subparsers(required=True, dest="command", metavar="COMMAND")
    for name, module in _COMMANDS.items():
        text = module.DESCRIPTION
        module.add_flags(commands.add_parser(name, help=text, description=text))
    return run(parser, lambda args, report: _COMMANDS[args.command].execute(args, report), argv)


def script() -> None:
    as_process(main)


if __name__ == "__main__":
    script()
