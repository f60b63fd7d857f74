"""Collects a method's test cases: from files of tensors, from a .bpte, or from seeded data."""

import os
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from codegen.diagnostics import Position, counted, fault, listed, opened, quoted
from codegen.formats.bundled_cases import IDENTIFIER, BundledTensor, bundled_cases
from codegen.formats.contents import DamagedModel
from codegen.formats.flatbuffer import mapped
from codegen.graph.lifting.lifter import LiftedProgram
from codegen.graph.values import Operand, Storage, Tensor, tensors_in
from codegen.kernels.dtypes import DTYPE_NAMES
from codegen.targets.executorch.checking.arrays import (
    Array,
    fitted,
    from_memory,
    numpy_dtype,
    read_arrays,
)

_STEPS_WITH_STATE = 3
Values = dict[str, Array]  # By the name of an input or output, such as `input_0`.


class Case(NamedTuple):
    inputs: Values
    expected: Values | None


class Signature(NamedTuple):
    """The inputs and outputs of a method that are tensors."""

    index: int  # type: ignore[assignment]
    method: str
    inputs: dict[str, Tensor]
    outputs: dict[str, Tensor]
    has_state: bool  # If so, the test cases are steps, which run in turn from the initial state.

    @property
    def steps(self) -> int:
        """How many test cases seeded data has, and the most that a self-test has."""
        return _STEPS_WITH_STATE if self.has_state else 1


def signature_of(path: str, program: LiftedProgram, wanted: str | None, flag: str) -> Signature:
    """Returns that of the method `wanted`, or else of `forward`, or of the only one with code."""
    graphs = [each.graph for each in program.methods]
    usable = {each.name: n for n, each in enumerate(graphs) if tensors_in(each.outputs)}
    with_code = [name for name, index in usable.items() if graphs[index].nodes] or list(usable)
    name = wanted if wanted is not None else with_code[0] if len(with_code) == 1 else "forward"
    if name not in usable:
        hint = usable and f"pass {flag} with one of {listed(map(quoted, usable))}"
        raise fault(f"it has no method {quoted(name)} with a result", Position(path), hint or "")
    graph = graphs[usable[name]]
    inputs, outputs = _named("input", graph.inputs), _named("output", graph.outputs)
    for port, tensor in (inputs | outputs).items():
        if tensor.dtype not in DTYPE_NAMES:
            message = f"{port} of {quoted(name)} is {tensor.short_text}, a dtype that is not tested"
            raise fault(message, Position(path))
    has_state = any(each.storage in (Storage.STATE, Storage.SHARED) for each in graph.buffers)
    return Signature(usable[name], name, inputs, outputs, has_state)


def _named(side: str, operands: Sequence[Operand]) -> dict[str, Tensor]:
    return {f"{side}_{n}": each for n, each in enumerate(operands) if isinstance(each, Tensor)}


def described(tensors: Mapping[str, Tensor]) -> str:
    return listed(f"{name} ({each.short_text})" for name, each in tensors.items()) or "none"


def values_in_files(paths: Sequence[str], tensors: Mapping[str, Tensor], flag: str) -> list[Values]:
    """Takes a file for each tensor, and returns the values of each test case."""
    if len(paths) != len(tensors):
        message = f"{flag} has {counted(len(paths), 'file')}, and needs {len(tensors)}"
        raise fault(message, None, f"it takes a file for each tensor: {described(tensors)}")
    columns = [read_arrays(path, *each) for path, each in zip(paths, tensors.items(), strict=True)]
    for path, column in zip(paths, columns, strict=True):
        if len(column) != len(columns[0]):
            message = f"this file has {counted(len(column), 'test case')}"
            raise fault(f"{message}, and {quoted(paths[0])} has {len(columns[0])}", Position(path))
    return [dict(zip(tensors, row, strict=True)) for row in zip(*columns, strict=True)] or [{}]


def paired(inputs: Sequence[Values], expected: Sequence[Values]) -> list[Case]:
    inputs = [{}] * len(expected) if inputs == [{}] else inputs  # The method takes no tensor.
    if len(inputs) != len(expected):
        message = f"the inputs are for {counted(len(inputs), 'test case')}"
        raise fault(f"{message}, and the expected outputs for {len(expected)}")
    return list(map(Case, inputs, expected))


def is_a_bundle(path: str) -> bool:
    if not os.path.isfile(path):
        return False
    with opened(path) as stream:
        return stream.read(8)[4:7] == IDENTIFIER[:3]


def cases_in_bundle(path: str, signature: Signature) -> list[Case]:
    position = Position(path)

    def values(given: Sequence[BundledTensor], tensors: Mapping[str, Tensor]) -> Values:
        if len(given) != len(tensors):
            message = f"a test case has {counted(len(given), 'tensor')} for {described(tensors)}"
            raise fault(message, position)
        return {
            name: array(each, name, tensors[name])
            for each, name in zip(given, tensors, strict=True)
        }

    def array(given: BundledTensor, name: str, tensor: Tensor) -> Array:
        own = Tensor(name, tensor.dtype, given.sizes, given.dim_order)
        if given.dtype != tensor.dtype or len(given.data) != own.nbytes:
            message = f"a test case has the wrong dtype or size for {name}, {tensor.short_text}"
            raise fault(message, position, "bundle a .clone() of a tensor that is a view")
        return fitted(from_memory(given.data, own), name, tensor, position)[0]

    with opened(path) as stream:
        bundle = mapped(stream)
    if bytes(bundle.data[4:8]) != IDENTIFIER:
        raise fault("its test cases have an old or unknown format", position, "bundle it again")
    try:
        found = bundled_cases(bundle, signature.method)
    except DamagedModel as reason:
        raise fault(f"this model is truncated or damaged: {reason}", position) from None
    return [
        Case(
            values(inputs, signature.inputs),
            values(outputs, signature.outputs) if outputs else None,
        )
        for inputs, outputs in found
    ]


def seeded_cases(signature: Signature) -> list[Case]:
    random, inputs = np.random.default_rng(0), signature.inputs.items()
    steps = range(signature.steps)
    return [Case({name: _seeded(each, random) for name, each in inputs}, None) for _ in steps]


def _seeded(tensor: Tensor, random: np.random.Generator) -> Array:
    """Ints of more than 16 bits are only 0 or 1, because they are usually indices or masks."""
    dtype = numpy_dtype(tensor)
    if dtype.kind == "f":
        return np.asarray(random.standard_normal(tensor.sizes), dtype)
    is_narrow = dtype.kind != "b" and dtype.itemsize <= 2
    low, high = (np.iinfo(dtype).min, np.iinfo(dtype).max) if is_narrow else (0, 1)
    return np.asarray(random.integers(low, high + 1, tensor.sizes), dtype)
