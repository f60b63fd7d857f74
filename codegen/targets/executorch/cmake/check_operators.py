"""Runs a link command, and checks that the program has the operators that its models need.

usage: check_operators.py LISTS SEVERITY COMMAND...

A library from gen_operators_lib may leave operators to other code. LISTS is a file with the path of
each such library's operators_from_others.txt. Code that registers an operator holds its name, so
the name must be in the program or in a shared library that it links.
"""

import subprocess
import sys
from pathlib import Path

from codegen.targets.executorch.cmake.link_command import inputs_of, may_contain, words_of

_HINT = (
    "link the library that registers it, as a whole archive; or, if the program runs no such model "
    "or loads that library later, set(ATEN_CODEGEN_KEYWORDS PROVIDED NAME...) before "
    "gen_operators_lib"
)


def _lines(path: Path) -> list[str]:
    return path.read_text(encoding="utf-8").splitlines()


def main(lists: Path, severity: str, command: list[str]) -> int:
    status, words = subprocess.run(command, check=False).returncode, words_of(command)
    if status or "-o" not in words:
        return status
    program = Path(words[words.index("-o") + 1])
    shared = [path for path in inputs_of(words) if {".so", ".dylib"}.intersection(path.suffixes)]
    needed = sorted({name for path in _lines(lists) for name in _lines(Path(path))})
    missing = [
        name
        for name in needed
        if not any(may_contain(path, name.encode() + b"\0") for path in (program, *shared))
    ]
    for name in missing:
        message = f"a model needs '{name}', and nothing in {program} registers it"
        print(f"aten-codegen: {severity}: {message}", file=sys.stderr)
    if missing:
        print(f"  note: {_HINT}", file=sys.stderr)
    if missing and severity == "error":
        program.unlink()  # Or else Make would take it for up to date.
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), sys.argv[2], sys.argv[3:]))
