"""Counts each layer's instructions in a trace of QEMU's, and estimates its cycles on a Cortex-M4.

Most instructions take 1 cycle. A load takes 2, but 1 after another load; a load or store of N words
1 + N; a division 7; and a taken branch 2 more. Flash wait states are left out.
"""

from __future__ import annotations

import re
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from benchmarks.boards import Board
from benchmarks.measuring import measure

_INSTRUCTION = re.compile(r"^ *([0-9a-f]+):\t([0-9a-f ]+)\t(\S*)\t?(.*)", re.MULTILINE)
_ENTRY = "net_forward"


class Work(NamedTuple):
    instructions: int
    cycles: int


class _Instruction(NamedTuple):
    size: int
    cycles: int
    is_a_load: bool  # Of one word or less.


def _words(operands: str) -> int:
    count = 0
    for item in operands.partition("{")[2].partition("}")[0].split(","):
        first, *last = map(int, re.findall(r"\d+", item) or [0])
        count += (last[0] - first + 1 if last else 1) * (2 if item.strip().startswith("d") else 1)
    return count


def _instructions(program: Path) -> dict[int, _Instruction]:
    found = {}
    listing = measure("arm-none-eabi-objdump", "-d", program).output
    for address, code, name, operands in _INSTRUCTION.findall(listing):
        cycles, is_a_load = 1, False
        if re.match("v?(ldm|stm|push|pop)", name):
            cycles += _words(operands)
        elif name.startswith(("ldrd", "strd")):
            cycles = 3
        elif name.startswith(("ldr", "vldr")):
            cycles, is_a_load = 2, True
        elif "div" in name:
            cycles = 7
        found[int(address, 16)] = _Instruction(len(code.replace(" ", "")) // 2, cycles, is_a_load)
    return found


def work_by_layer(board: Board, program: Path, folder: Path) -> list[Work]:
    """Runs a program in `folder`. Item 0 is the method's own work, and item N that of layer N."""
    log, code = folder / "trace", _instructions(program)
    measure(*board.qemu(program, "-d in_asm,exec,nochain -D trace"), folder=folder)
    blocks: dict[str, tuple[Work, int]] = {}  # By host address, with the address after the block.
    instructions, cycles, pending = Counter[int](), Counter[int](), list[int]()
    layer = layers = following = 0
    caller, is_running = "", False
    with log.open() as lines:
        for line in lines:
            if line.startswith("0x"):
                pending.append(int(line.partition(":")[0], 16))
            if not line.startswith("Trace"):
                continue
            _, _, block, state, *symbol = line.split()
            if pending:
                blocks[block], pending = _block(pending[0], pending[-1], code), []
            function = "".join(symbol)
            is_running = function == _ENTRY or (is_running and function != "main")
            if is_running:
                cycles[layer] += 2 * (int(state.split("/")[1], 16) != following)
                if caller == _ENTRY and "_layer_" in function:
                    layer = layers = layers + 1
                elif function == _ENTRY:
                    layer = 0
                work, following = blocks[block]
                instructions[layer] += work.instructions
                cycles[layer] += work.cycles
            caller = function
    log.unlink()
    return [Work(instructions[each], cycles[each]) for each in range(layers + 1)]


def _block(first: int, last: int, code: dict[int, _Instruction]) -> tuple[Work, int]:
    """It follows objdump's listing, because QEMU's splits the newest instructions in two."""
    address, count, cycles, follows_a_load = first, 0, 0, False
    while address <= last:
        each = code[address]
        cycles += each.cycles - (follows_a_load and each.is_a_load)
        address, count, follows_a_load = address + each.size, count + 1, each.is_a_load
    return Work(count, cycles), address
