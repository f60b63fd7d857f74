"""Builds the output of --target c for QEMU's Cortex-M boards. The model must be named `net`."""

from __future__ import annotations

import shutil
import struct
from pathlib import Path
from typing import NamedTuple

from benchmarks.measuring import HERE, measure, progress

_START_UP = HERE.parent / "examples" / "bare_metal"
_INSTRUCTIONS_IN_A_TICK = 40


class Board(NamedTuple):
    name: str
    core: str  # The compiler's flags.
    machine: str  # QEMU's.
    linker: str = ""

    @property
    def compiler(self) -> list[str]:
        """The command that links a `main` with the board's start-up code."""
        return [
            *("arm-none-eabi-gcc", "-mthumb", *self.core.split(), "--specs=nano.specs"),
            *("-ffunction-sections", "-fdata-sections", "-Wl,--gc-sections", "-nostartfiles"),
            *(f"-T{_START_UP}/board.ld", *self.linker.split(), f"-I{_START_UP}"),
            f"{_START_UP}/board.c",
        ]

    def build(self, folder: Path, *flags: str) -> Path:
        """Returns a program that reads the file `input`, and writes `output` and `costs`."""
        sources, program = [HERE / "cpp" / "c_on_board.c", *folder.glob("*.c")], folder / "app.elf"
        measure(*self.compiler, *flags, f"-I{folder}", *sources, "-lm", "-o", program)
        return program

    def qemu(self, program: Path, options: str = "-icount shift=0") -> list[str]:
        words = f"qemu-system-arm -M {self.machine} -display none -nic none -semihosting {options}"
        return [*words.split(), "-kernel", str(program)]


M4 = Board("Cortex-M4", "-mcpu=cortex-m4 -mfloat-abi=hard -mfpu=fpv4-sp-d16", "mps2-an386")
M0 = Board(
    "Cortex-M0",
    "-mcpu=cortex-m0plus",
    "microbit -global nrf51-soc.flash-size=0x400000 -global nrf51-soc.sram-size=0x400000",
)
M55 = Board(
    "Cortex-M55",
    "-mcpu=cortex-m55 -mfloat-abi=hard",
    "mps3-an547",
    "-Wl,--defsym=stack_top=0x20080000",
)


def has_tools() -> bool:
    if shutil.which("arm-none-eabi-gcc") and shutil.which("qemu-system-arm"):
        return True
    progress("skipping the Cortex-M boards, which need arm-none-eabi-gcc and qemu-system-arm")
    return False


class Footprint(NamedTuple):
    instructions: float  # In millions. Only the Cortex-M4 has the timer that counts them.
    flash: int
    ram: int  # With the input and the output.
    stack: int

    @property
    def all_ram(self) -> int:
        return self.ram + self.stack


def footprint(program: Path, folder: Path) -> Footprint:
    """The program must have run in `folder`."""
    ticks, stack = struct.unpack("<II", (folder / "costs").read_bytes())
    text, data, bss = map(int, measure("arm-none-eabi-size", program).output.split()[6:9])
    return Footprint(ticks * _INSTRUCTIONS_IN_A_TICK / 1e6, text + data, data + bss, stack)
