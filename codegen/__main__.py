"""`aten-codegen COMMAND`, or `python -m codegen COMMAND`."""

from collections.abc import Sequence

from codegen.cli.process import as_process


def main(argv: Sequence[str] | None = None) -> int:
    from codegen.cli import cmake_package, compare, explain, generate, measure, ops, validate
    from codegen.cli.flags import Parser
    from codegen.cli.running import run

    modules = {
        "generate": generate,
        "ops": ops,
        "validate": validate,
        "explain": explain,
        "measure": measure,
        "compare": compare,
        "cmake-dir": cmake_package,
    }
    parser = Parser(prog="aten-codegen", description="An ATen operator code generator.")
    commands = parser.add_subparsers(required=True, dest="command", metavar="COMMAND")
    for name, module in modules.items():
        text = module.DESCRIPTION
        module.add_flags(commands.add_parser(name, help=text, description=text))
    return run(parser, lambda args, report: modules[args.command].execute(args, report), argv)


def script() -> None:
    as_process(main)


if __name__ == "__main__":
    script()
