"""Builds the three programs of one model, and takes each figure from the right one."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from codegen.diagnostics import fault
from codegen.limits import MEBIBYTE
from codegen.measure.cpus import Cpu
from codegen.measure.cycles import TRACE_OPTIONS, cycles_by_layer
from codegen.measure.harness import WATCHED_STACK_BYTES, Harness, Run
from codegen.measure.model import SEEDED, MeasuredModel
from codegen.measure.probes import Step
from codegen.measure.sizes import Sizes, code_sizes, sizes_of
from codegen.targets.executorch.checking.arrays import from_memory
from codegen.targets.executorch.checking.cases import Values

# On the host, a time is the best of as many runs as fit these limits, and of at least three.
_NANOSECONDS, _MOST_RUNS, _MOST_BYTES = 3e8, 5000, 256 << 20


class Programs:
    """The constructor compiles and links them, in `folder`."""

    def __init__(self, model: MeasuredModel, cpu: Cpu, flags: Sequence[str], folder: Path) -> None:
        self._model, self._cpu = model, cpu
        _require_room(model, cpu)
        self._harness, sources = Harness(cpu, flags, folder, model.entry), []
        for place, has_hooks in ((folder, False), (folder / "hooks", True)):
            place.mkdir(exist_ok=True)
            for name, text in model.sources(has_hooks).items():
                (place / name).write_text(text, encoding="utf-8")
                sources += [place / name] if name.endswith(".c") else []
        code, weights, code_with_hooks = self._harness.objects(sources)
        self._objects = code, weights
        objects = self._objects, self._objects, (code_with_hooks, weights)
        with ThreadPoolExecutor() as pool:
            programs = pool.map(self._harness.link, ("app", "timed", "layers"), objects)
            self.app, self._timed, self._layers = programs

    def run(self, cases: Sequence[Values], source: str) -> tuple[list[Values], int]:
        """Returns the outputs for each case's inputs, and the most bytes of stack."""
        runs = self._harness.run(self.app, list(map(self._model.input_bytes, cases)))
        for number, run in enumerate(runs, 1):
            if run.status:
                name = self._model.layers[run.status - 1].name
                case = f" in test case {number}" if runs[1:] else ""
                message = f"a check failed in layer {run.status} ({name}){case}"
                hint = "the seeded data may not suit it; pass --input" if source == SEEDED else ""
                raise fault(message, None, "an index may be out of range, or a divisor 0", hint)
        stack = max(each.stack for each in runs)
        if stack == WATCHED_STACK_BYTES:
            raise fault(f"the model uses {stack:,} bytes of stack or more, which is not measured")
        return [self._model.outputs_in(each.outputs) for each in runs], stack

    def layer_results(self, steps: Sequence[Values]) -> list[Step]:
        model = self._model
        runs = self._harness.run(self._layers, list(map(model.input_bytes, steps)), True)
        return [
            Step(
                inputs,
                [
                    (p, from_memory(data, p.tensor))
                    for p, data in zip(model.probes, run.results, strict=True)
                ],
            )
            for inputs, run in zip(steps, runs, strict=True)
        ]

    def times(self, inputs: Values) -> tuple[int, list[int]]:
        """Returns the method's and each layer's: instructions on a board, or else nanoseconds."""
        data = self._model.input_bytes(inputs)
        # On the host, two programs at once would slow each other down.
        with ThreadPoolExecutor(2 if self._cpu.board else 1) as pool:
            (total,), layers = pool.map(self._best_times, (self._timed, self._layers), [data] * 2)
        return total, layers

    def _best_times(self, program: Path, data: bytes) -> list[int]:
        runs: list[Run] = self._harness.run(program, [data])
        if not self._cpu.board:
            time, size = sum(runs[0].times) + 1, len(data) + sum(map(len, runs[0].outputs)) + 1
            count = int(min(_NANOSECONDS / time, _MOST_RUNS, _MOST_BYTES / size))
            runs += self._harness.run(program, [data] * max(2, count))
        return list(map(min, zip(*(each.times for each in runs), strict=True)))

    def cycles(self, inputs: Values) -> tuple[int, list[int]]:
        """Returns the method's and each layer's."""
        model = self._model
        self._harness.run(self.app, [model.input_bytes(inputs)], qemu_options=TRACE_OPTIONS)
        own, *layers = cycles_by_layer(self._cpu, self.app, model.interface.name, len(model.layers))
        return own + sum(layers), layers

    def sizes(self) -> Sizes:
        """On the host they are those of the model's objects and arena, without any library."""
        if self._cpu.board:
            return sizes_of(self._cpu, [self.app])
        flash, statics = sizes_of(self._cpu, self._objects)
        return Sizes(flash, statics + self._model.compiled.arena.size)

    def code_sizes(self) -> list[int]:
        return code_sizes(self._cpu, self.app, [row.functions for row in self._model.costs.layers])


def _require_room(model: MeasuredModel, cpu: Cpu) -> None:
    weights, arena, board = model.compiled.weights.size, model.compiled.arena.size, cpu.board
    if board and (weights > board.flash_size or arena > board.ram_size):
        flash, ram = (round(each / MEBIBYTE) for each in (board.flash_size, board.ram_size))
        message = f"{weights:,} bytes of weights and an arena of {arena:,} do not fit {cpu.place}"
        hint = f"it has {flash} MiB of flash and {ram} MiB of RAM; --cpu host has no limit"
        raise fault(
            message, None, hint, "`aten-codegen explain --target c` shows the largest parts"
        )
