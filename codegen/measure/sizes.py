"""Reads the sizes of a program and of its functions, with `size` and `nm`."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from codegen.measure.cpus import Cpu
from codegen.measure.tools import output_of


class Sizes(NamedTuple):
    flash: int  # Text and data.
    statics: int  # Data and bss.


def sizes_of(cpu: Cpu, files: Sequence[Path]) -> Sizes:
    rows = output_of([cpu.tool("size"), "-B", "-d", "-t", *files], "reading the sizes")
    text, data, bss = map(int, rows.splitlines()[-1].split()[:3])
    return Sizes(text + data, data + bss)


def code_sizes(cpu: Cpu, file: Path, layers: Sequence[Sequence[str]]) -> list[int]:
    """Takes the functions of each layer. Code that layers share counts for the first of them."""
    listing = output_of([cpu.tool("nm"), "-S", file], "reading the symbols")
    # The compiler may clone or split a function, as `name.constprop.0`, or merge two equal ones.
    symbols: dict[str, dict[str, int]] = {}
    for address, size, name in re.findall(r"^(\w+) (\w+) [tT] (\w+)", listing, re.MULTILINE):
        symbols.setdefault(name, {})[address] = int(size, 16)
    seen, sizes = set[str](), []
    for names in layers:
        own = {at: size for name in names for at, size in symbols.get(name, {}).items()}
        sizes.append(sum(size for address, size in own.items() if address not in seen))
        seen.update(own)
    return sizes
