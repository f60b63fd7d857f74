"""The machines that `measure` builds for: the host, and three Cortex-M cores under QEMU."""

import os
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from codegen.limits import MEBIBYTE
from codegen.resources import data_folder

SUPPORT = data_folder("templates") / "measure"
_STACK_BYTES = 64 << 10


class Board(NamedTuple):
    machine: str  # QEMU's name for it, with any options.
    flash_start: int
    flash_size: int
    ram_start: int
    ram_size: int  # With the stack.


class Cpu(NamedTuple):
    name: str
    flags: str = ""  # For the compiler.
    board: Board | None = None

    def tool(self, name: str) -> str:
        """Returns the program that is `size`, `nm` or `objdump` for this CPU."""
        return f"arm-none-eabi-{name}" if self.board else name

    @property
    def place(self) -> str:
        return f"QEMU's {self.board.machine.split()[0]}" if self.board else "the host"

    @property
    def compiler(self) -> list[str]:
        if not self.board:
            return shlex.split(os.environ.get("CC", "")) or ["cc"]
        sections = "-ffunction-sections", "-fdata-sections"
        return [self.tool("gcc"), "-mthumb", *self.flags.split(), "--specs=nano.specs", *sections]

    def compiler_with(self, flags: Sequence[str]) -> list[str]:
        """A flag such as -mfloat-abi replaces ours. With both, gcc would link the wrong libc."""
        given = tuple(f"{each.partition('=')[0]}=" for each in flags if each.startswith("-m"))
        return [*(each for each in self.compiler if not each.startswith(given)), *flags]

    @property
    def platform(self) -> Path:
        """The C file that defines what platform.h declares."""
        return SUPPORT / ("board.c" if self.board else "host.c")

    @property
    def link_flags(self) -> list[str]:
        if not (board := self.board):
            return []
        numbers = {**board._asdict(), "ram_size": board.ram_size - _STACK_BYTES}
        numbers["stack_size"] = _STACK_BYTES
        symbols = (f"-Wl,--defsym={name}={n}" for name, n in numbers.items() if name != "machine")
        return ["-nostartfiles", "-Wl,--gc-sections", *symbols, f"-T{SUPPORT / 'board.ld'}"]

    def command(self, program: Path, *qemu_options: str) -> list[str]:
        """Returns the words that run a program."""
        if not self.board:
            return [str(program)]
        words = f"qemu-system-arm -M {self.board.machine} -display none -nic none -semihosting"
        return [*words.split(), *qemu_options, "-kernel", str(program)]


_LARGE = 64 * MEBIBYTE
_MICROBIT = f"microbit -global nrf51-soc.flash-size={_LARGE} -global nrf51-soc.sram-size={_LARGE}"
HOST = Cpu("host")
M0 = Cpu(
    "cortex-m0plus",
    "-mcpu=cortex-m0plus",
    Board(_MICROBIT, 1024, _LARGE - 1024, 0x20000000, _LARGE),
)
M4 = Cpu(
    "cortex-m4",
    "-mcpu=cortex-m4 -mfloat-abi=hard -mfpu=fpv4-sp-d16",
    Board("mps2-an386", 0x21000000, 16 * MEBIBYTE, 0x20000000, 4 * MEBIBYTE),
)
M55 = Cpu(
    "cortex-m55",
    "-mcpu=cortex-m55 -mfloat-abi=hard",
    Board("mps3-an547", 0x60000000, _LARGE, 0x60000000 + _LARGE, _LARGE),
)
CPUS = {each.name: each for each in (HOST, M0, M4, M55)}
