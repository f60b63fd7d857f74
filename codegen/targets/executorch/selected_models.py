"""Finds and names the models that a target compiles."""

import os
from collections.abc import Iterable, Sequence
from pathlib import PurePath

from codegen.diagnostics import Note, Position, Report, fault, quoted
from codegen.graph.nodes import Graph
from codegen.model.calls import describe_calls
from codegen.model.kernels import Call
from codegen.model.program import KernelCall, Program
from codegen.model.schema import OperatorName
from codegen.options import Options
from codegen.selection.requests import Selection
from codegen.targets.executorch.model_flags import MODEL_NAMES
from codegen.targets.executorch.model_names import model_name

_NAMES_FLAG = Position("--model-names")


def programs_in(selection: Selection) -> dict[str, Program]:
    return {each.label: each.program for each in selection.inputs if each.program}


def named_models(
    selection: Selection, options: Options, report: Report, language: str
) -> list[tuple[str, str]]:
    """Returns the name in the code and the path of each distinct selected model."""
    programs = programs_in(selection)
    given = _given_names({os.path.realpath(path) for path in programs}, options, report, language)
    first: dict[str, str] = {}  # The path of the first model with each name.
    models = []
    for path, program in programs.items():
        name = given.get(os.path.realpath(path)) or model_name(path)
        if other := first.get(name.lower()):  # Some file systems ignore the case.
            if program.content != programs[other].content:
                message = f"two models would both be called {quoted(name)}"
                hint = "name one of them with --model-names NAME=MODEL"
                note = Note("this is the other model", Position(other))
                report.error(message, Position(path), note, hint)
            continue
        first[name.lower()] = path
        if name not in (PurePath(path).stem, *given.values()):
            report.add("note", f"in {language} this model is {quoted(name)}", Position(path))
        models.append((name, path))
    if not models and not report.failed:
        message = f"no .pte file is selected, so --target {options.target} compiles no model"
        report.add(options.unsupported_severity, message, None, "pass one to --select")
    return models


def _given_names(
    selected: set[str], options: Options, report: Report, language: str
) -> dict[str, str]:
    """Returns the names from `--model-names`, by the real path of each model."""
    names: dict[str, str] = {}
    for name, path in options.get(MODEL_NAMES):
        real, usable = os.path.realpath(path), model_name(f"{name}.pte")
        if usable != name:
            message = f"a model cannot be called {quoted(name)} in {language}"
            report.error(message, _NAMES_FLAG, f"{quoted(usable)} would work")
        elif names.setdefault(real, name) != name:
            report.error(f"{quoted(path)} is given two names", _NAMES_FLAG)
        elif selected and real not in selected:
            report.error(f"{quoted(path)} is not a selected model", _NAMES_FLAG)
    return names


def later_names(selected_later: Sequence[str], options: Options) -> list[str]:
    """Returns the names of the models, if CMake has yet to build an input."""
    names = {path: model_name(path) for path in selected_later if path.endswith(".pte")}
    names |= {path: name for name, path in options.get(MODEL_NAMES)}
    if not names:
        raise fault("if the build generates an input, each selected model must be named *.pte")
    return list(names.values())


def remaining_calls(
    program: Program, graphs: Iterable[Graph]
) -> dict[OperatorName, tuple[Call, ...]]:
    """Returns the distinct calls of each operator that the passes have left in the graphs."""
    found: dict[OperatorName, dict[Call, None]] = {}
    for method, graph in zip(program.methods, graphs, strict=True):
        kept = {node.instruction for node in graph.nodes}
        indices = (i for i, each in enumerate(method.instructions) if type(each) is KernelCall)
        calls = describe_calls(method.name, method.instructions, method.values.__getitem__)
        for index, (operator, call) in zip(indices, calls, strict=True):
            if index in kept:
                found.setdefault(operator, {})[call] = None
    return {operator: tuple(calls) for operator, calls in found.items()}
