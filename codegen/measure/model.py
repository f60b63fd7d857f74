"""Compiles the model that is to be measured, and collects its test cases."""

import os
from collections.abc import Sequence
from pathlib import Path

from codegen.diagnostics import Position, Report, fault, opened, quoted
from codegen.measure.harness import Entry, Port
from codegen.measure.probes import probes_of
from codegen.options import Options
from codegen.output.render import Renderer
from codegen.planning.planner import read_and_plan
from codegen.targets.executorch.c.model_files import model_files
from codegen.targets.executorch.c.target import CTarget
from codegen.targets.executorch.checking.arrays import from_memory, in_memory_order
from codegen.targets.executorch.checking.cases import (
    Case,
    Values,
    cases_in_bundle,
    is_a_bundle,
    paired,
    seeded_cases,
    signature_of,
    values_in_files,
)
from codegen.targets.executorch.model_flags import LAYER_HOOKS

SEEDED = "seeded data"


class MeasuredModel:
    """One method of a model. The constructor may raise InputError."""

    def __init__(self, path: str, method: str | None, options: Options, report: Report) -> None:
        with opened(path):  # --select would take the path for an operator's name, or a pattern.
            pass
        target = CTarget(options, report)
        self.plan = read_and_plan(target)
        if len(target.compiled) != 1:
            raise fault("this is not one .pte or .bpte", Position(path))
        ((label, self.compiled),) = target.compiled.items()
        lifted = target.prepared[label].lifted
        self.path, self.program, self._options = path, bytes(lifted.program.content), options
        self.signature = signature_of(path, lifted, method, "--method")
        index = self.signature.index
        self.costs, self.probes = self.compiled.costs(index), probes_of(self.compiled, index)
        self.interface, self.layers = self.compiled.methods[index]

    @property
    def entry(self) -> Entry:
        model, interfaces = self.compiled, [each.interface for each in self.compiled.methods]
        return Entry(
            f"{model.name}.h",
            model.init,
            self.interface.name,
            model.arena.size,
            [Port(each.name, each.is_input, each.size) for each in self.interface.ports],
            len(self.layers),
            [(each.layer, each.offset, each.tensor.nbytes) for each in self.probes],
            [each.name for each in interfaces if each.has_function],
        )

    def sources(self, has_hooks: bool) -> dict[str, str]:
        """Returns the text of each generated file. With hooks, the weights are left out."""
        flags = {**self._options.target_flags, LAYER_HOOKS: has_hooks}
        files = model_files(self.compiled, self._options._replace(target_flags=flags), None)
        return Renderer().render(files[:2] if has_hooks else files)

    def input_bytes(self, values: Values) -> bytes:
        tensors = self.signature.inputs.items()
        return b"".join(in_memory_order(values[name], each).tobytes() for name, each in tensors)

    def outputs_in(self, data: Sequence[bytes]) -> Values:
        pairs = zip(self.signature.outputs.items(), data, strict=True)
        return {name: from_memory(each, tensor) for (name, tensor), each in pairs}

    def cases(self, inputs: Sequence[str], expected: Sequence[str]) -> tuple[list[Case], str]:
        """Takes the files of `--input` and `--expected`. Also returns where the cases are from."""
        signature = self.signature
        bundle = self.path if not inputs else inputs[0] if len(inputs) == 1 else ""
        if bundle and not expected and is_a_bundle(bundle):
            if cases := cases_in_bundle(bundle, signature):
                return cases, Path(bundle).name
            if inputs:
                message = f"it has no test case for the method {quoted(signature.method)}"
                raise fault(message, Position(bundle))
        if not (inputs or expected):
            return seeded_cases(signature), SEEDED
        values = values_in_files(inputs, signature.inputs, "--input")
        if not expected:
            return [Case(each, None) for each in values], ""
        outputs = values_in_files(expected, signature.outputs, "--expected")
        return paired(values, outputs), ", ".join(map(os.path.basename, expected))
