"""Estimates each layer's cycles on a Cortex-M4, from a trace of QEMU's.

Most instructions take 1 cycle. A load takes 2, but 1 after another load; a load or store of N words
1 + N; a division 7; and a taken branch 2 more. Flash wait states are left out.
"""

from __future__ import annotations

import re
from pathlib import Path
from typing import NamedTuple

from codegen.diagnostics import fault
from codegen.measure.cpus import Cpu
from codegen.measure.harness import run_folder
from codegen.measure.tools import output_of

_INSTRUCTION = re.compile(r"^ *([0-9a-f]+):\t([0-9a-f ]+)\t(\S*)\t?(.*)", re.MULTILINE)
TRACE_OPTIONS = ("-d", "in_asm,exec,nochain", "-D", "trace")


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


def _instructions(cpu: Cpu, program: Path) -> dict[int, _Instruction]:
    found = {}
    listing = output_of([cpu.tool("objdump"), "-d", program], "disassembling")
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


def cycles_by_layer(cpu: Cpu, program: Path, method: str, layers: int) -> list[int]:
    """Reads the trace of a run with TRACE_OPTIONS. `method` is the C function that was called.

    Item 0 has the cycles of that function itself, and item N those of layer N.
    """
    code, cycles = _instructions(cpu, program), [0] * (layers + 1)
    blocks: dict[str, tuple[int, int]] = {}  # By host address, with the address after the block.
    pending: list[int] = []
    layer = started = following = 0
    caller, is_running = "", False
    with (run_folder(program) / "trace").open(encoding="ascii", errors="replace") as lines:
        for line in lines:
            if line.startswith("0x"):
                pending.append(int(line.partition(":")[0], 16))
            if not line.startswith("Trace"):
                continue
            _, _, block, state, *symbol = line.split()
            if pending:
                blocks[block], pending = _block(pending[0], pending[-1], code), []
            function = "".join(symbol).partition(".")[0]
            is_running = function == method or (is_running and function != "main")
            if is_running:
                cycles[layer] += 2 * (int(state.split("/")[1], 16) != following)
                if caller == method and "_layer_" in function and function != method:
                    started += 1
                    layer = min(started, layers)
                elif function == method:
                    layer = 0
                work, following = blocks[block]
                cycles[layer] += work
            caller = function
    if started != layers:
        message = f"cycles cannot be estimated: the trace has {started} of the {layers} layers"
        raise fault(message, None, "the compiler has removed or merged some calls")
    return cycles


def _block(first: int, last: int, code: dict[int, _Instruction]) -> tuple[int, int]:
    """Returns the cycles and the end. It follows objdump, because QEMU splits some instructions."""
    address, cycles, follows_a_load = first, 0, False
    while address <= last:
        each = code[address]
        cycles += each.cycles - (follows_a_load and each.is_a_load)
        address, follows_a_load = address + each.size, each.is_a_load
    return cycles, address
