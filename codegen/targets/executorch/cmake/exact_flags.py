"""Compiles a kernel source with exactly the flags that it has in its own CMake target.

usage: exact_flags.py record DATABASE TARGET RECORD
       exact_flags.py compile RECORD COMMAND...

CMake's properties do not show all of a target's flags: SYSTEM include folders and the flags of
add_definitions are missing, for example. compile_commands.json, the DATABASE, has them all.
`record` saves one target's commands from it. `compile` is a compiler launcher, which runs COMMAND
with the recorded flags in place of the ones that KernelTargets.cmake could copy.
"""

import json
import os
import re
import shlex
import subprocess
import sys
from collections import Counter
from pathlib import Path

# KernelTargets.cmake puts the flags that we add between these two.
_BEGIN, _END = "-DATEN_CODEGEN_FLAGS_BEGIN", "-DATEN_CODEGEN_FLAGS_END"
_OLD_STANDARD = re.compile(r"^(-std=\w+\+\+)(98|03|0x|11|1y|14)$")

# By configuration, then by source: the compiler and its flags.
Record = dict[str, dict[str, list[str]]]


def _configuration(output: str) -> str:
    """Returns the first folder in a target's object folder: for Ninja Multi-Config, its config."""
    return output.rpartition(".dir/")[2].partition("/")[0]


def _output_flag(command: list[str]) -> int:
    """Returns the position of the last `-o`."""
    return len(command) - command[::-1].index("-o") - 1


def record(database: Path, target: str, path: Path) -> None:
    commands: Record = {}
    for entry in json.loads(database.read_bytes()):
        if f"CMakeFiles/{target}.dir/" not in entry["command"]:
            continue
        words = shlex.split(entry["command"])
        end = _output_flag(words)
        if f"CMakeFiles/{target}.dir/" in words[end + 1] and "cmake_pch" not in entry["file"]:
            is_multi_config = any(word.startswith("-DCMAKE_INTDIR=") for word in words)
            sources = commands.setdefault(
                _configuration(words[end + 1]) if is_multi_config else "", {}
            )
            sources[os.path.realpath(entry["file"])] = _usable_by_us(
                words[:end], entry["directory"]
            )
    text = json.dumps(commands, indent=1)
    header = Path(f"{path}.h")
    if not (path.exists() and header.exists()) or path.read_text(encoding="utf-8") != text:
        path.write_text(text, encoding="utf-8")
        header.write_text("/* Each compile includes this, so that new flags repeat it. */\n")


def _usable_by_us(words: list[str], folder: str) -> list[str]:
    """Adapts a target's flags to another working folder, and to a target that is not built."""
    if "-include-pch" in words:  # clang's -Xclang -include-pch -Xclang FILE. The header stays.
        at = words.index("-include-pch")
        words = words[: at - 1] + words[at + 3 :]
    words = [f"@{os.path.join(folder, w[1:])}" if w.startswith("@") else w for w in words]
    # ExecuTorch's headers, which pruning includes, need C++17.
    return [_OLD_STANDARD.sub(r"\g<1>17", word) for word in words if word != "-Winvalid-pch"]


def _flags_for(source: Path, recorded: dict[str, list[str]]) -> list[str] | None:
    """Returns the recorded flags for a source, a generated file or our precompiled header."""
    if source.name.startswith("cmake_pch"):
        usual = Counter(
            tuple(w) for path, w in recorded.items() if re.search(r"\.c(pp|c|xx)$", path)
        )
        return list(max(usual, key=lambda words: (usual[words], -len(words)), default=())) or None
    paths = [str(source)]
    if source.name.startswith("SelectedKernels_"):
        paths = re.findall(r"#include <(.*)>", source.read_text(encoding="utf-8"))
    return recorded.get(os.path.realpath(paths[0])) if paths else None


def exact_command(commands: Record, command: list[str], header: str) -> list[str]:
    """Returns the command to run. It is unchanged if there is no record, as in a unity build."""
    output = command[_output_flag(command) + 1]
    recorded = commands.get("") or commands.get(_configuration(output), {})
    flags = _flags_for(Path(command[-1]), recorded)
    if not flags or flags[0] not in command or _END not in command:
        return command
    begin, end = command.index(_BEGIN), command.index(_END)
    # The last words name our precompiled header, the depfile, the object and the source.
    last = next(i for i in range(end, len(command)) if command[i] in ("-Winvalid-pch", "-MD", "-o"))
    ours = [word for word in command[:begin] if word.startswith("-DATEN_CODEGEN_")]
    launchers = command[: command.index(flags[0])]
    exact = [*launchers, *flags, *ours, *command[begin + 1 : end], *command[last:]]
    at = _output_flag(exact)  # A precompiled header must be included first.
    return [*exact[:at], "-include", header, *exact[at:]]


if __name__ == "__main__":
    if sys.argv[1] == "record":
        record(Path(sys.argv[2]), sys.argv[3], Path(sys.argv[4]))
    else:
        recorded = json.loads(Path(sys.argv[2]).read_bytes())
        exact = exact_command(recorded, sys.argv[3:], f"{sys.argv[2]}.h")
        sys.exit(subprocess.run(exact, check=False).returncode)
