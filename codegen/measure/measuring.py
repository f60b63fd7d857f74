"""Builds a model, runs it, checks it, and collects the facts."""

import shlex
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from io import BytesIO
from pathlib import Path
from typing import NamedTuple

import numpy as np

from codegen.diagnostics import Report
from codegen.explain.facts import cost_facts
from codegen.measure.checking import check_outputs, not_compared
from codegen.measure.cpus import Cpu
from codegen.measure.differences import LayerCheck
from codegen.measure.facts import MeasuredLayer, Measurement, Speed
from codegen.measure.harness import INPUT_FILE, run_folder
from codegen.measure.model import MeasuredModel
from codegen.measure.programs import Programs
from codegen.measure.references import References, Unavailable
from codegen.targets.executorch.checking.cases import Case, Values
from codegen.targets.executorch.checking.tolerance import Tolerance


class Settings(NamedTuple):
    cpu: Cpu
    flags: Sequence[str]  # For the compiler.
    rtol: float | None
    atol: float | None
    estimates_cycles: bool
    folder: Path  # To work in.
    progress: Callable[[str], None]


def measure(
    model: MeasuredModel, cases: Sequence[Case], source: str, settings: Settings, report: Report
) -> tuple[Measurement, dict[str, bytes]]:
    """Also returns the files that are worth keeping. `source` is where the cases are from."""
    cpu, progress, inputs = settings.cpu, settings.progress, [each.inputs for each in cases]
    given = [each.expected for each in cases if each.expected is not None]
    compiler, references = cpu.compiler_with(settings.flags), References(model)

    def check_layers(index: int) -> LayerCheck:
        case = f", for test case {index + 1}" if cases[1:] else ""
        progress(f"comparing each layer with PyTorch{case}")
        steps = inputs[0 if model.signature.has_state else index : index + 1]
        return references.layer_check(programs.layer_results(steps))

    with closing(references), ThreadPoolExecutor() as pool:
        asked = pool.submit(references.outputs, inputs) if len(given) < len(cases) else None
        progress(f"compiling with {shlex.join(compiler)}")
        programs = Programs(model, cpu, settings.flags, settings.folder)
        progress(f"running on {cpu.place}")
        outputs, stack = programs.run(inputs, source)
        try:
            if asked:
                progress("computing the expected output")
            reference, expected = asked.result() if asked else (source, given)
        except Unavailable as reason:
            check = not_compared(len(cases), str(reason), report)
        else:
            tolerance = Tolerance(settings.rtol, settings.atol)
            check = check_outputs(
                model, outputs, expected, reference, tolerance, check_layers, report
            )

    speed, *speeds = _speeds(programs, inputs[0], settings)
    costs, (flash, statics) = cost_facts(model.costs), programs.sizes()
    rows = zip(costs["layers"], programs.code_sizes(), speeds, strict=True)
    facts: Measurement = {
        "format": 1,
        "model": model.path,
        "method": model.signature.method,
        "cpu": cpu.name,
        "compiler": compiler,
        "flash": flash,
        "ram": statics + stack,
        "stack": stack,
        "arena_bytes": model.compiled.arena.size,
        "weight_bytes": model.compiled.weights.size,
        **speed,
        "check": check,
        "layers": [MeasuredLayer(**row, code_bytes=size, **own) for row, size, own in rows],
        "tensors": costs["tensors"],
        "peak_layer": costs["peak_layer"],
        "tensors_at_peak": costs["tensors_at_peak"],
    }
    steps = [a | b for a, b in zip(inputs, outputs, strict=True)][: model.signature.steps]
    steps = steps if check["result"] in ("identical", "close") else []
    return facts, _files_to_keep(model.compiled.name, steps, programs.app if cpu.board else None)


def _speeds(programs: Programs, inputs: Values, settings: Settings) -> list[Speed]:
    """Returns the method's, and then each layer's."""
    is_emulated = bool(settings.cpu.board)
    settings.progress("counting instructions" if is_emulated else "timing")
    total, layers = programs.times(inputs)
    speeds = [
        Speed(
            instructions=time if is_emulated else None,
            microseconds=None if is_emulated else time / 1000,
            cycles=None,
        )
        for time in (total, *layers)
    ]
    if settings.estimates_cycles:
        settings.progress("tracing, to estimate cycles")
        total, layers = programs.cycles(inputs)
        for speed, cycles in zip(speeds, (total, *layers), strict=True):
            speed["cycles"] = cycles
    return speeds


def _files_to_keep(name: str, steps: Sequence[Values], app: Path | None) -> dict[str, bytes]:
    files = {}
    for port in steps[0] if steps else ():
        array = np.stack([each[port] for each in steps]) if steps[1:] else steps[0][port]
        np.save(stream := BytesIO(), array)
        files[f"{name}.{port}.npy"] = stream.getvalue()
    if app:
        files |= {name + each: app.with_suffix(each).read_bytes() for each in (".elf", ".map")}
        files[INPUT_FILE] = (run_folder(app) / INPUT_FILE).read_bytes()
    return files
