"""Builds programs around a folder of generated C, and runs them."""

import struct
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO
from pathlib import Path
from typing import Literal, NamedTuple

from codegen.diagnostics import fault
from codegen.measure.cpus import SUPPORT, Cpu
from codegen.measure.tools import output_of
from codegen.output.render import Renderer
from codegen.targets.source_file import SourceFile

WATCHED_STACK_BYTES = 32 << 10
INPUT_FILE, _OUTPUT_FILE = "measure.in", "measure.out"  # As in main.c.j2.
# "app" is what a user would ship, with a short `main`. "timed" has the same model and a clock.
# "layers" has the model with hooks, which time each layer and save its result.
Variant = Literal["app", "timed", "layers"]
_MACROS = {"app": [], "timed": ["-DTIMED"], "layers": ["-DTIMED", "-DLAYERS"]}


class Port(NamedTuple):
    name: str  # Such as `input_0`.
    is_input: bool
    size: int


class Entry(NamedTuple):
    """The method that a program calls."""

    header: str
    init: str
    function: str
    arena_bytes: int
    ports: Sequence[Port]
    layers: int = 0
    probes: Sequence[
        tuple[int, int, int]
    ] = ()  # The layer, offset and size of each result to save.
    other_functions: Sequence[str] = ()  # These are linked too, so that they count as flash.


class Run(NamedTuple):
    """The result of one test case."""

    status: int
    stack: int  # Only from "app".
    outputs: list[bytes]
    times: list[int]  # The method's, or each layer's.
    results: list[bytes]  # Those of the entry's probes, if they were asked for.


def run_folder(program: Path) -> Path:
    """Returns a program's working folder. Each has its own, so that two can run at once."""
    return program.with_suffix(".run")


class Harness:
    """Works in `folder`, which must have the model's header."""

    def __init__(self, cpu: Cpu, flags: Sequence[str], folder: Path, entry: Entry) -> None:
        self.cpu, self.folder, self._entry = cpu, folder, entry
        # The model is one translation unit already, and `size` cannot read an object for LTO.
        self._compiler = [*cpu.compiler_with(flags), "-fno-lto"]
        context = {"entry": entry, "watched_stack_bytes": WATCHED_STACK_BYTES}
        main = SourceFile("measure.main.c", "measure/main.c.j2", context)
        self._main = folder / main.name
        self._main.write_text(Renderer().render([main])[main.name], encoding="utf-8")

    def objects(self, sources: Iterable[Path]) -> list[Path]:
        with ThreadPoolExecutor() as pool:
            return list(pool.map(lambda each: self._compiled(each, each.parent), sources))

    def _compiled(self, source: Path, folder: Path, *flags: object) -> Path:
        result = folder / f"{source.stem}.o"
        output_of([*self._compiler, *flags, "-c", source, "-o", result], f"compiling {source.name}")
        return result

    def link(self, variant: Variant, objects: Sequence[Path]) -> Path:
        program, cpu = self.folder / f"{variant}.elf", self.cpu
        (folder := run_folder(program)).mkdir(exist_ok=True)
        sources = [self._main, cpu.platform, *[SUPPORT / "hooks.c"] * (variant == "layers")]
        flags = *_MACROS[variant], "-iquote", SUPPORT
        own = (self._compiled(each, folder, *flags) for each in sources)
        words = [*self._compiler, *own, *objects, "-lm"]
        if cpu.board:
            words += [*cpu.link_flags, *(f"-u{name}" for name in self._entry.other_functions)]
            words += ["-Xlinker", f"-Map={program.with_suffix('.map')}"]
        output_of([*words, "-o", program], "linking")
        return program

    def run(
        self,
        program: Path,
        cases: Sequence[bytes],
        saves_results: bool = False,
        qemu_options: Sequence[str] = (),
    ) -> list[Run]:
        """A case is the bytes of all the inputs. They run in turn, from the initial state."""
        variant, folder, entry = program.stem, run_folder(program), self._entry
        flags = (bytes([(index == 0) + 2 * saves_results]) for index in range(len(cases)))
        (folder / INPUT_FILE).write_bytes(b"".join(map(bytes.__add__, flags, cases)))
        clock = () if variant == "app" else ("-icount", "shift=7,sleep=off")
        output_of(self.cpu.command(program, *clock, *qemu_options), "running the model", folder)
        stream, runs = BytesIO((folder / _OUTPUT_FILE).read_bytes()), []
        count = {"app": 0, "timed": 2, "layers": 1 + entry.layers}[variant]

        def read(size: int) -> bytes:
            if len(data := stream.read(size)) < size:
                raise fault("the program stopped before it had written its results")
            return data

        for _ in cases:
            results = [read(size) for _, _, size in entry.probes] if saves_results else []
            status, stack = struct.unpack("<ii", read(8))
            outputs = [read(port.size) for port in entry.ports if not port.is_input]
            idle, *times = struct.unpack(f"<{count}q", read(8 * count)) or [0]
            runs.append(Run(status, stack, outputs, [max(0, t - idle) for t in times], results))
        return runs
