"""Finds and runs the compiler, the emulator and binutils."""

import os
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from codegen.diagnostics import fault, quoted
from codegen.measure.cpus import Cpu

_MOST_LINES = 12  # Of a failed tool's messages.
_ARM = "on other systems, Arm's GNU toolchain for arm-none-eabi has it"


def require_tools(cpu: Cpu) -> None:
    """Raises InputError, with the package of each tool that is missing."""
    packages = {cpu.compiler[0]: "gcc", "size": "binutils", "nm": "binutils"}
    if cpu.board:
        packages = {
            cpu.compiler[0]: "gcc-arm-none-eabi libnewlib-arm-none-eabi",
            **dict.fromkeys(map(cpu.tool, ("size", "nm", "objdump")), "binutils-arm-none-eabi"),
            "qemu-system-arm": "qemu-system-arm",
        }
    missing = {name: package for name, package in packages.items() if not shutil.which(name)}
    if cpu.board and cpu.compiler[0] not in missing:
        found = output_of([cpu.compiler[0], "-print-file-name=nano.specs"], "finding newlib")
        if not os.path.isabs(found):
            missing["newlib"] = "libnewlib-arm-none-eabi"
    if missing:
        message = f"--cpu {cpu.name} needs {', '.join(map(quoted, missing))}"
        hint = f"on Debian or Ubuntu: apt-get install {' '.join(dict.fromkeys(missing.values()))}"
        elsewhere = _ARM if any(name.startswith(("arm", "newlib")) for name in missing) else ""
        raise fault(message, None, hint, elsewhere)


def output_of(words: Sequence[object], purpose: str, folder: Path | None = None) -> str:
    """Runs a tool. If it fails, raises InputError with its messages."""
    command = list(map(str, words))
    try:
        process = subprocess.run(
            command,
            cwd=folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            # Binding a function of libm at its first call would take a kilobyte of stack.
            env={**os.environ, "LC_ALL": "C", "LD_BIND_NOW": "1"},
        )
    except OSError as error:
        raise fault(
            f"{purpose} failed: cannot run {quoted(command[0])}: {error.strerror}"
        ) from None
    if process.returncode:
        message = (
            f"{purpose} failed: {Path(command[0]).name} ended with status {process.returncode}"
        )
        # QEMU always warns that the board's network is not connected.
        lines = [each for each in process.stderr.splitlines() if "has no peer" not in each]
        raise fault(message, None, *lines[:_MOST_LINES])
    return process.stdout
