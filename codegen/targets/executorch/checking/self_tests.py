"""Turns the files of `--self-test` into the rows that a self-test's template prints."""

from collections.abc import Mapping
from typing import NamedTuple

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
    cases_in_bundle,
    described,
    is_a_bundle,
    paired,
    signature_of,
    values_in_files,
)
from codegen.targets.executorch.checking.tolerance import Tolerance
from codegen.targets.executorch.model_flags import ATOL, RTOL, SELF_TEST, SELF_TEST_METHOD


class ArrayRow(NamedTuple):
    name: str  # Such as `input_0`.
    position: int  # Among the method's inputs, or among its outputs.
    tensor: Tensor
    sizes: tuple[int, ...]  # Those of the tensor, unless its shape is dynamic.
    type: str
    elements: int
    lines: list[str]
    rtol: str  # Empty for ints.
    atol: str


class SelfTest(NamedTuple):
    signature: Signature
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
            case, files = _case_in_files(path, signature, files)
        else:
            case = _bundled_case(path, signature)
        assert case.expected is not None
        found[path] = SelfTest(
            signature,
            [_row(n, t, case.inputs[n], tolerance) for n, t in signature.inputs.items()],
            [_row(n, t, case.expected[n], tolerance) for n, t in signature.outputs.items()],
        )
    if files and models:
        raise fault(
            f"{SELF_TEST.name} has {counted(given, 'file')}, and needs {given - len(files)}"
        )
    return found


def _case_in_files(
    path: str, signature: Signature, files: tuple[str, ...]
) -> tuple[Case, tuple[str, ...]]:
    """Also returns the files that are left for the next model."""
    if files and is_a_bundle(files[0]):
        return _bundled_case(files[0], signature), files[1:]
    middle, end = len(signature.inputs), len(signature.inputs) + len(signature.outputs)
    if len(files) < end:
        raise _needs_files(path, signature)
    inputs = values_in_files(files[:middle], signature.inputs, SELF_TEST.name)
    expected = values_in_files(files[middle:end], signature.outputs, SELF_TEST.name)
    return paired(inputs, expected)[0], files[end:]


def _bundled_case(path: str, signature: Signature) -> Case:
    for case in cases_in_bundle(path, signature) if is_a_bundle(path) else ():
        if case.expected is not None:
            return case
    raise _needs_files(path, signature)


def _needs_files(path: str, signature: Signature) -> Exception:
    message = f"{SELF_TEST.name} lacks a test case for the method {quoted(signature.method)}"
    hint = f"pass a file for each of {described(signature.inputs | signature.outputs)}"
    return fault(
        message, Position(path), hint, "`aten-codegen measure --keep DIR` writes such files"
    )


def _row(name: str, tensor: Tensor, array: Array, tolerance: Tolerance) -> ArrayRow:
    type_, (rtol, atol) = C_TYPES[tensor.dtype.torch_name], tolerance.limits(array)
    if array.dtype.kind == "f":
        limits = literal(float(rtol), type_).text, literal(float(atol), type_).text
    else:
        limits = "", f"{min(atol, 2**64 - 1)}u"
    lines = initialiser_lines(in_memory_order(array, tensor))
    position = int(name.partition("_")[2])
    return ArrayRow(name, position, tensor, array.shape, type_, array.size, lines, *limits)
