"""Turns the files of `--self-test` into the rows that a self-test's template prints."""

from collections.abc import Mapping, Sequence
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from codegen.diagnostics import Position, counted, fault, quoted
from codegen.graph.lifting.lifter import LiftedProgram
from codegen.graph.values import Tensor
from codegen.lang.c.expressions import C_TYPES, literal
from codegen.options import Options
from codegen.targets.executorch.c_arrays import initialiser_lines
from codegen.targets.executorch.checking.arrays import Array, in_memory_order
from codegen.targets.executorch.checking.cases import (
    Case,
    Signature,
    Values,
    cases_in_bundle,
    described,
    is_a_bundle,
    paired,
    signature_of,
    values_in_files,
)
from codegen.targets.executorch.checking.tolerance import Tolerance, is_all_nan
from codegen.targets.executorch.model_flags import ATOL, RTOL, SELF_TEST, SELF_TEST_METHOD


class ArrayRow(NamedTuple):
    name: str  # Such as `input_0`.
    position: int  # Among the method's inputs, or among its outputs.
    tensor: Tensor
    sizes: tuple[int, ...]  # Those of the tensor, unless its shape is dynamic.
    type: str
    elements: int  # In one step.
    lines: list[str]  # The values of all steps.
    rtol: str  # Empty for ints.
    atol: str


class SelfTest(NamedTuple):
    signature: Signature
    steps: int
    inputs: list[ArrayRow]
    outputs: list[ArrayRow]


def self_tests(models: Mapping[str, LiftedProgram], options: Options) -> dict[str, SelfTest]:
    """Takes and returns values by the path of each model. Raises InputError."""
    files, found = options.get(SELF_TEST), {}
    if files is None:
        for flag in (SELF_TEST_METHOD, RTOL, ATOL):
            if flag in options.target_flags:
                raise fault(f"{flag.name} needs {SELF_TEST.name}")
        return {}
    given, wanted = len(files), options.get(SELF_TEST_METHOD)
    tolerance = Tolerance(options.get(RTOL), options.get(ATOL))
    for path, program in models.items():
        signature = signature_of(path, program, wanted, SELF_TEST_METHOD.name)
        if given:
            cases, files = _cases_in_files(path, signature, files)
        else:
            cases = _bundled_cases(path, signature)
        found[path] = _self_test(path, signature, cases, tolerance)
    if files and models:
        raise fault(
            f"{SELF_TEST.name} has {counted(given, 'file')}, and needs {given - len(files)}"
        )
    return found


def _self_test(
    path: str, signature: Signature, cases: Sequence[Case], tolerance: Tolerance
) -> SelfTest:
    def shapes(values: Values) -> list[tuple[int, ...]]:
        return [each.shape for each in values.values()]

    every = [each.inputs | (each.expected or {}) for each in cases]
    steps = list(takewhile(lambda each: shapes(each) == shapes(every[0]), every))
    steps = steps[: signature.steps]
    for name in signature.outputs:
        if is_all_nan(np.stack([each[name] for each in steps])):
            message = f"every element of the expected {name} is NaN, so a self-test proves nothing"
            raise fault(message, Position(path), "choose another input")
    inputs, outputs = (
        [_row(name, tensor, [each[name] for each in steps], tolerance) for name, tensor in side]
        for side in (signature.inputs.items(), signature.outputs.items())
    )
    return SelfTest(signature, len(steps), inputs, outputs)


def _cases_in_files(
    path: str, signature: Signature, files: tuple[str, ...]
) -> tuple[list[Case], tuple[str, ...]]:
    """Also returns the files that are left for the next model."""
    if files and is_a_bundle(files[0]):
        return _bundled_cases(files[0], signature), files[1:]
    middle, end = len(signature.inputs), len(signature.inputs) + len(signature.outputs)
    if len(files) < end:
        raise _needs_files(path, signature)
    inputs = values_in_files(files[:middle], signature.inputs, SELF_TEST.name)
    expected = values_in_files(files[middle:end], signature.outputs, SELF_TEST.name)
    return paired(inputs, expected), files[end:]


def _bundled_cases(path: str, signature: Signature) -> list[Case]:
    cases = cases_in_bundle(path, signature) if is_a_bundle(path) else []
    if not cases or cases[0].expected is None:
        raise _needs_files(path, signature)
    return cases


def _needs_files(path: str, signature: Signature) -> Exception:
    message = f"{SELF_TEST.name} lacks a test case for the method {quoted(signature.method)}"
    hint = f"pass a file for each of {described(signature.inputs | signature.outputs)}"
    return fault(
        message, Position(path), hint, "`aten-codegen measure --keep DIR` writes such files"
    )


def _row(name: str, tensor: Tensor, steps: Sequence[Array], tolerance: Tolerance) -> ArrayRow:
    array = np.concatenate([in_memory_order(each, tensor) for each in steps])
    type_, (rtol, atol) = C_TYPES[tensor.dtype.torch_name], tolerance.limits(array)
    if array.dtype.kind == "f":
        limits = literal(float(rtol), type_).text, literal(float(atol), type_).text
    else:
        limits = "", f"{min(atol, 2**64 - 1)}u"
    lines = initialiser_lines(array)
    position = int(name.partition("_")[2])
    return ArrayRow(name, position, tensor, steps[0].shape, type_, steps[0].size, lines, *limits)
