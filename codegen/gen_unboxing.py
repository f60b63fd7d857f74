"""`python -m codegen.gen_unboxing`: the generator, under the name that PyTorch's CMake runs."""

from collections.abc import Sequence

from codegen.cli.process import as_process


def main(argv: Sequence[str] | None = None) -> int:
    """Runs the command and returns 0. Raises SystemExit: 1 for bad input, 2 for bad usage.

    A failure raises, so that a caller who ignores the return value still stops.
    """
    from codegen.cli import generate
    from codegen.cli.flags import Parser
    from codegen.cli.running import run

    parser = Parser(prog="python -m codegen.gen_unboxing", description=generate.DESCRIPTION)
    generate.add_flags(parser)
    if status := run(parser, generate.execute, argv):
        raise SystemExit(status)
    return 0


if __name__ == "__main__":
    as_process(main)
