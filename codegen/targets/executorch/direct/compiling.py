"""Compiles a program into the tables and steps that the direct target's templates print."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import accumulate
from typing import NamedTuple
from zlib import crc32

from codegen.cpp.literals import comment, escaped, string_literal, utf8
from codegen.diagnostics import quoted
from codegen.model.kernel_sources import KernelSources
from codegen.model.kernels import ValueTag
from codegen.model.program import Extent, Method, Program, ProgramTensor
from codegen.model.schema import OperatorName
from codegen.targets.executorch.binding import RegisteredOperator
from codegen.targets.executorch.direct import memory
from codegen.targets.executorch.direct.analysis import Analysis
from codegen.targets.executorch.direct.arguments import literal
from codegen.targets.executorch.direct.flow import check_flow
from codegen.targets.executorch.direct.memory import Arena, Place, Weights
from codegen.targets.executorch.direct.model_names import class_names
from codegen.targets.executorch.direct.prim_ops import NUMBER_OF_TAG, Number
from codegen.targets.executorch.direct.refusals import CannotCompile, within
from codegen.targets.executorch.direct.state import Sharing, find_sharing
from codegen.targets.executorch.direct.steps import KernelNames, KernelRow, StepRow, StepWriter
from codegen.targets.executorch.direct.temp_memory import TempNeed, temp_need
from codegen.targets.executorch.direct.tensor_table import TensorTable, used_tensors
from codegen.targets.executorch.direct.tensors import check_tensor

_BACKEND_BYTES = 1024  # The memory for loading one delegate. XNNPACK uses about a quarter.
_ZEROS = {Number.INT: "0", Number.DOUBLE: "0.0", Number.BOOL: "false", Number.SCALAR: "0"}


class PortRow(NamedTuple):
    """An input or output of a method. It becomes a `Port` of DirectFrame.h."""

    kind: str
    index: int  # type: ignore[assignment]
    text: str  # Its description in the header's comment.


class InitialValueRow(NamedTuple):
    place: Place
    offset: int
    weights_offset: int
    size: int


class DelegateRow(NamedTuple):
    processed: str  # The C++ initialiser of the backend's name and blob.
    first_spec: int
    spec_count: int


class CompiledMethod(NamedTuple):
    title: str  # The method's name, escaped for a comment.
    name_literal: str
    class_name: str
    arena: Arena
    backend_bytes: int
    tensors: TensorTable
    max_temporary_tensors: int  # The most tensors in one step that are not held.
    numbers: list[str]  # The value of each of the frame's numbers at the start of a run.
    strings: list[str]
    inputs: list[PortRow]
    outputs: list[PortRow]
    has_callers_tensors: bool  # Whether the app must supply the memory of an input or output.
    initial_values: list[InitialValueRow]
    steps: list[StepRow]
    operator_names: list[str]
    name_offsets: list[int]  # Where each step's name starts, in the concatenated names.
    delegates: list[DelegateRow]
    compile_specs: list[str]
    temp_need: TempNeed = TempNeed(0, [])
    temp_bytes: int = 0  # The temporary memory that an instance reserves.
    may_share: bool = False  # Whether the app must choose between shared and separate state.


class CompiledProgram(NamedTuple):
    methods: list[CompiledMethod]
    kernels: list[KernelRow]
    weights: Weights
    named_data: list[str]
    sharing: Sharing
    checksum: str  # The CRC-32 of the .pte.


def compile_program(
    program: Program,
    operators: Mapping[OperatorName, RegisteredOperator],
    sources: KernelSources,
    temp_bytes: int | None,
) -> CompiledProgram:
    """Compiles each method of a program. Raises CannotCompile."""
    analyses = []
    for method in program.methods:
        with within(f"method {quoted(method.name)}"):
            analyses.append(analysis := Analysis(method, operators))
            check_flow(analysis)
            _check_named_data(method, program)
    weights = _weights(program, analyses)
    tensors = (value.tensor for method in program.methods for value in method.values)
    offsets = [tensor.allocation.offset for tensor in tensors if tensor and tensor.allocation]
    sizes = [size for method in program.methods for size in method.buffer_sizes[1:] if size]
    alignment = memory.alignment_of([*offsets, *sizes]) if sizes else memory.MIN_ALIGNMENT
    sharing, kernels, methods = find_sharing(program, analyses), KernelNames(), []
    for analysis, name in zip(analyses, class_names(m.name for m in program.methods), strict=True):
        with within(f"method {quoted(analysis.method.name)}"):
            arena = Arena(analysis.method, alignment, sharing.is_possible)
            compiled = _method(analysis, name, arena, weights, kernels)
            need = temp_need(analysis, sources)
            reserved = need.size if temp_bytes is None else temp_bytes
            may_share = analysis.method.name in sharing.methods
            compiled = compiled._replace(temp_need=need, temp_bytes=reserved, may_share=may_share)
            methods.append(compiled)
            memory.check_size(arena.size + reserved, "its memory is")
    # Any method may own the shared state, so each must initialise the other methods' buffers too.
    shared = [row for each in methods for row in each.initial_values if row.place is Place.SHARED]
    for each in methods:
        if each.arena.shared_size >= max((row.offset + row.size for row in shared), default=0):
            each.initial_values[:] = dict.fromkeys([*each.initial_values, *shared])
    has_delegates = any(method.delegates for method in program.methods)
    named_data = _blobs(program.named_data.items(), weights) if has_delegates else []
    rows, checksum = list(kernels.rows.values()), f"{crc32(program.content):08x}"
    return CompiledProgram(methods, rows, weights, named_data, sharing, checksum)


def _check_named_data(method: Method, program: Program) -> None:
    for delegate in method.delegates:
        if any(key not in program.named_data for key in delegate.named_data_keys):
            text = f"weights of the delegate {quoted(delegate.backend)} are in another file"
            raise CannotCompile(text, "export without tagging them for a .ptd file")


def _with_initial_value(method: Method) -> Iterator[tuple[ProgramTensor, int]]:
    for index, value in enumerate(method.values):
        if value.tensor and value.tensor.allocation and value.tensor.data:
            check_tensor(value.tensor, index)
            yield value.tensor, index


def _weights(program: Program, analyses: Sequence[Analysis]) -> Weights:
    of_tensors: list[Extent] = []
    of_delegates: list[Extent] = []
    specs: list[Extent] = []
    for analysis in analyses:
        method = analysis.method
        with within(f"method {quoted(method.name)}"):
            used = [(analysis.tensor(i), i) for i in used_tensors(analysis)]
            pairs = [*used, *_with_initial_value(method)]
            of_tensors += [memory.data_extent(*pair) for pair in pairs if pair[0].data]
        of_delegates += [delegate.processed for delegate in method.delegates]
        specs += [value for each in method.delegates for _, value in each.compile_specs]
    alignment = memory.alignment_of(extent.start for extent in of_tensors)
    alignments = dict.fromkeys(specs, memory.MIN_ALIGNMENT) | dict.fromkeys(of_tensors, alignment)
    if not of_delegates:
        return Weights(program.content, alignments, padding=0)
    of_delegates += program.named_data.values()
    alignments |= dict.fromkeys(of_delegates, memory.MAX_ALIGNMENT)
    # XNNPACK reads a little beyond the end of its data.
    return Weights(program.content, alignments, padding=memory.MAX_ALIGNMENT)


def _blobs(named: Iterable[tuple[str, Extent]], weights: Weights) -> list[str]:
    """Returns the C++ initialiser of a `Blob` for each named extent."""
    return [f"{string_literal(name)}, {weights.offset_of(e)}, {e.size}" for name, e in named]


def _method(
    analysis: Analysis, class_name: str, arena: Arena, weights: Weights, kernels: KernelNames
) -> CompiledMethod:
    method, tensors = analysis.method, TensorTable(analysis, arena, weights)
    in_ports = filter(analysis.number, (*method.inputs, *method.outputs))
    numbers = {i: n for n, i in enumerate(dict.fromkeys([*analysis.variables, *in_ports]))}
    strings: list[str] = []
    inputs, outputs = (
        [_port(analysis, index, tensors, numbers, strings) for index in indices]
        for indices in (method.inputs, method.outputs)
    )
    # An output that repeats an input or an earlier output shares its data, so it takes no buffer.
    first = {index: f"input {place}" for place, index in enumerate(method.inputs)}
    for place, index in enumerate(method.outputs):
        if index in first and analysis.is_tensor(index):
            outputs[place] = PortRow("Tensor", outputs[place].index, f"the same as {first[index]}")
        first.setdefault(index, f"output {place}")
    names = list(dict.fromkeys(utf8(step.name) for step in analysis.steps))
    starts = dict(zip(names, accumulate([0, *(len(name) + 1 for name in names)]), strict=False))
    processed = _blobs(((each.backend, each.processed) for each in method.delegates), weights)
    spec_counts = [len(each.compile_specs) for each in method.delegates]
    return CompiledMethod(
        title=comment(quoted(method.name)),
        name_literal=string_literal(method.name),
        class_name=class_name,
        arena=arena,
        backend_bytes=_BACKEND_BYTES * len(method.delegates),
        tensors=tensors,
        max_temporary_tensors=max(map(tensors.count_temporary, analysis.steps), default=0),
        numbers=[_initial_number(analysis, index) for index in numbers],
        strings=strings,
        inputs=inputs,
        outputs=outputs,
        has_callers_tensors=any(port.kind == "CallersTensor" for port in (*inputs, *outputs)),
        initial_values=[
            InitialValueRow(
                *arena.locate(*pair), weights.locate(*pair).offset, memory.data_extent(*pair).size
            )
            for pair in _with_initial_value(method)
        ],
        steps=list(StepWriter(analysis, tensors, numbers, kernels).rows()),
        operator_names=list(map(escaped, names)),
        name_offsets=[starts[utf8(step.name)] for step in analysis.steps],
        delegates=list(map(DelegateRow, processed, accumulate([0, *spec_counts]), spec_counts)),
        compile_specs=_blobs((s for each in method.delegates for s in each.compile_specs), weights),
    )


def _initial_number(analysis: Analysis, index: int) -> str:
    value, number = analysis.values[index], analysis.number(index)
    assert number
    return literal(value.number) if NUMBER_OF_TAG.get(value.tag) is number else _ZEROS[number]


def _port(
    analysis: Analysis,
    index: int,
    tensors: TensorTable,
    numbers: Mapping[int, int],
    strings: list[str],
) -> PortRow:
    value = analysis.values[index]
    if value.tensor:
        kind = "CallersTensor" if tensors.is_left_to_caller(index) else "Tensor"
        return PortRow(kind, tensors.row_of[index], tensors.describe(index))
    if number := analysis.number(index):
        constant = "" if index in analysis.variables else f", always {value.number}"
        return PortRow("Number", numbers[index], number.value + constant)
    if value.tag is ValueTag.STRING:
        strings.append(", ".join(f"'\\{byte:o}'" for byte in value.text))
        return PortRow("String", len(strings) - 1, "a string")
    if value.tag is ValueTag.NONE:
        return PortRow("None", 0, "None")
    raise CannotCompile("an input or output is a list", "take or return its items one by one")
