"""Compiles a program into tables and steps (a C++ function per instruction) for the templates."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import accumulate
from pathlib import PurePath
from typing import NamedTuple
from zlib import crc32

from codegen.cpp.literals import comment, escaped, string_literal, utf8
from codegen.diagnostics import listed, quoted
from codegen.model.kernel_sources import KernelSources
from codegen.model.kernels import ValueTag
from codegen.model.program import Extent, KernelCall, Method, Program, ProgramTensor
from codegen.model.schema import OperatorName
from codegen.targets.executorch.binding import RegisteredOperator
from codegen.targets.executorch.direct import memory
from codegen.targets.executorch.direct.analysis import Analysis
from codegen.targets.executorch.direct.arguments import literal
from codegen.targets.executorch.direct.flow import check_flow
from codegen.targets.executorch.direct.memory import Arena, Place, Weights
from codegen.targets.executorch.direct.model_names import class_names
from codegen.targets.executorch.direct.prim_ops import NUMBER_OF_TAG, PRIM_OPS, Number
from codegen.targets.executorch.direct.refusals import CannotCompile, within
from codegen.targets.executorch.direct.state import find_sharing
from codegen.targets.executorch.direct.steps import KernelRows, StepWriter
from codegen.targets.executorch.direct.temp_memory import temp_need
from codegen.targets.executorch.direct.tensor_table import TensorTable, used_tensors
from codegen.targets.executorch.direct.tensors import byte_count, check_tensor

_BACKEND_BYTES = 1024  # The memory reserved for loading one delegate. XNNPACK uses about 250.
_ZEROS = {Number.INT: "0", Number.DOUBLE: "0.0", Number.BOOL: "false", Number.SCALAR: "0"}


class PortRow(NamedTuple):
    """An input or output of a method. It becomes a `Port` of DirectFrame.h."""

    kind: str  # "CallersTensor" is a tensor whose memory the app must supply.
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


class CompiledProgram:
    """A model with all its methods compiled. The constructor may raise CannotCompile."""

    def __init__(
        self,
        name: str,
        path: str,
        program: Program,
        operators: Mapping[OperatorName, RegisteredOperator],
        sources: KernelSources,
        temp_bytes: int | None,
    ) -> None:
        self.name, self.path, self.program = name, path, program
        self.source = comment(quoted(PurePath(path).name))  # The file's name, for comments.
        # Symbols include the checksum, so that two models with the same name do not clash.
        self.checksum = f"{crc32(program.content):08x}"
        self.weights_symbol = f"aten_codegen_weights_{name}_{self.checksum}"
        _check_kernels(program, operators)
        analyses = []
        for method in program.methods:
            with within(f"method {quoted(method.name)}"):
                analyses.append(analysis := Analysis(method, operators))
                check_flow(analysis)
                _check_named_data(method, program)
        self.weights = weights = _weights(program, analyses)
        self.weight_bytes = len(weights.data)
        self.sharing = find_sharing(program, analyses)
        self.alignment = _arena_alignment(program)
        self.sources, self.given_temp_bytes = sources, temp_bytes
        self.kernel_rows: KernelRows = {}
        self.methods: list[CompiledMethod] = []
        names = class_names(method.name for method in program.methods)
        for analysis, class_name in zip(analyses, names, strict=True):
            with within(f"method {quoted(analysis.method.name)}"):
                self.methods.append(CompiledMethod(self, analysis, class_name))
        _share_initial_values(self.methods)
        self.kernels = list(self.kernel_rows.values())
        self.has_delegates = any(method.delegates for method in program.methods)
        self.named_data = _blobs(program.named_data.items(), weights) if self.has_delegates else []


class CompiledMethod:
    def __init__(self, model: CompiledProgram, analysis: Analysis, class_name: str) -> None:
        method, weights = analysis.method, model.weights
        self._analysis, self.class_name = analysis, class_name
        self.arena = arena = Arena(method, model.alignment, model.sharing.is_possible)
        self.title, self.name_literal = comment(quoted(method.name)), string_literal(method.name)
        self.tensors = tensors = TensorTable(analysis, arena, weights)
        self.max_temporary_tensors = max(map(tensors.count_temporary, analysis.steps), default=0)
        self.numbers = [_initial_number(analysis, index) for index in analysis.slots]

        self.strings: list[str] = []  # The characters of each input or output that is a string.
        self.inputs = list(map(self._port, method.inputs))
        self.outputs = list(map(self._port, method.outputs))
        # An output that repeats an input or an earlier output shares its data, and takes no buffer.
        first = {index: f"input {place}" for place, index in enumerate(method.inputs)}
        for place, index in enumerate(method.outputs):
            if index in first and analysis.is_tensor(index):
                text = f"the same as {first[index]}"
                self.outputs[place] = PortRow("Tensor", tensors.row_of[index], text)
            first.setdefault(index, f"output {place}")
        ports = self.inputs + self.outputs
        self.has_callers_tensors = any(port.kind == "CallersTensor" for port in ports)
        self.initial_values = [
            InitialValueRow(*arena.locate(t, i), weights.locate(t, i).offset, byte_count(t))
            for t, i in _with_initial_value(method)
        ]

        self.steps = list(StepWriter(analysis, tensors, model.kernel_rows).rows())
        names = list(dict.fromkeys(utf8(step.name) for step in analysis.steps))
        starts = dict(zip(names, accumulate([0, *(len(name) + 1 for name in names)]), strict=False))
        self.operator_names = list(map(escaped, names))
        # For each step, the offset of its operator's name in the C++ array `kOperatorNames`.
        self.name_offsets = [starts[utf8(step.name)] for step in analysis.steps]

        self.delegates: list[DelegateRow] = []
        self.compile_specs: list[str] = []
        for each in method.delegates:
            (blob,) = _blobs([(each.backend, each.processed)], weights)
            specs = _blobs(each.compile_specs, weights)
            self.delegates.append(DelegateRow(blob, len(self.compile_specs), len(specs)))
            self.compile_specs += specs
        self.backend_bytes = _BACKEND_BYTES * len(method.delegates)

        self.temp_need, given = temp_need(analysis, model.sources), model.given_temp_bytes
        self.temp_bytes = self.temp_need.size if given is None else given
        memory.check_size(arena.size + self.temp_bytes, "its memory is")
        # Whether it may share mutable buffers with another method. If so, the app must call
        # share_state_with or keep_own_state before running it.
        self.may_share = method.name in model.sharing.methods

    def _port(self, index: int) -> PortRow:
        analysis, tensors, value = self._analysis, self.tensors, self._analysis.values[index]
        if value.tensor:
            kind = "CallersTensor" if tensors.is_left_to_caller(index) else "Tensor"
            return PortRow(kind, tensors.row_of[index], tensors.describe(index))
        if number := analysis.number(index):
            constant = "" if index in analysis.variables else f", always {value.number}"
            return PortRow("Number", analysis.slots[index], number.value + constant)
        if value.tag is ValueTag.STRING:
            self.strings.append(", ".join(f"'\\{byte:o}'" for byte in value.text))
            return PortRow("String", len(self.strings) - 1, "a string")
        if value.tag is ValueTag.NONE:
            return PortRow("None", 0, "None")
        raise CannotCompile("an input or output is a list", "take or return its items one by one")


def _arena_alignment(program: Program) -> int:
    tensors = (value.tensor for method in program.methods for value in method.values)
    offsets = [tensor.allocation.offset for tensor in tensors if tensor and tensor.allocation]
    sizes = [size for method in program.methods for size in method.buffer_sizes[1:] if size]
    return memory.alignment_of([*offsets, *sizes]) if sizes else memory.MIN_ALIGNMENT


def _share_initial_values(methods: Sequence[CompiledMethod]) -> None:
    """Gives each method the initial values of every method's shared mutable buffers, because the
    app may pick any method's arena to hold the shared state."""
    shared = [row for each in methods for row in each.initial_values if row.place is Place.SHARED]
    for each in methods:
        if each.arena.shared_size >= max((row.offset + row.size for row in shared), default=0):
            each.initial_values = list(dict.fromkeys([*each.initial_values, *shared]))


def _check_kernels(program: Program, operators: Iterable[OperatorName]) -> None:
    instructions = (each for method in program.methods for each in method.instructions)
    called = {each.operator for each in instructions if isinstance(each, KernelCall)}
    if missing := sorted({name.qualified for name in called.difference(operators)} - PRIM_OPS):
        hint = "each needs a kernel in --kernels or --custom-ops; none is looked up at run time"
        raise CannotCompile(f"it has no kernel to call for {listed(missing)}", hint)


def _check_named_data(method: Method, program: Program) -> None:
    for delegate in method.delegates:
        if any(key not in program.named_data for key in delegate.named_data_keys):
            text = f"weights of the delegate {quoted(delegate.backend)} are in another file"
            raise CannotCompile(text, "export with the weights in the .pte, not in a .ptd file")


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
    return [f"{string_literal(name)}, {weights.offset_of(e)}, {e.size}" for name, e in named]


def _initial_number(analysis: Analysis, index: int) -> str:
    value, number = analysis.values[index], analysis.number(index)
    assert number
    return literal(value.number) if NUMBER_OF_TAG.get(value.tag) is number else _ZEROS[number]
