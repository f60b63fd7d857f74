"""Turns a program's planned graphs into tables and steps (a C++ function per node)."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import accumulate
from pathlib import PurePath
from typing import NamedTuple
from zlib import crc32

from codegen.cpp.literals import comment, escaped, string_literal, utf8
from codegen.diagnostics import listed, quoted
from codegen.graph.lifting.lifter import MAX_ALIGNMENT, MIN_WEIGHT_ALIGNMENT, LiftedMethod
from codegen.graph.memory.layout import Layout
from codegen.graph.nodes import Graph, Kind, Node
from codegen.graph.passes.optimising import PlannedGraph
from codegen.graph.refusals import CannotCompile, within
from codegen.graph.values import Buffer, Place, Storage, Tensor
from codegen.graph.verifier import describe
from codegen.model.costs import MethodCosts
from codegen.model.kernel_sources import KernelSources
from codegen.model.program import Extent, Program
from codegen.model.schema import OperatorName
from codegen.options import Options
from codegen.targets.executorch.binding import Callee, RegisteredOperator
from codegen.targets.executorch.direct.constant_methods import constant_rows, is_constant
from codegen.targets.executorch.direct.lowering import LoweredProgram
from codegen.targets.executorch.direct.ports import Ports
from codegen.targets.executorch.direct.spec import TEMP_BYTES
from codegen.targets.executorch.direct.steps import KernelRows, StepWriter
from codegen.targets.executorch.direct.tensor_table import TensorTable
from codegen.targets.executorch.direct.weights import Weights
from codegen.targets.executorch.graphs import callees_of
from codegen.targets.executorch.method_checks import check_arguments, check_size, missing_kernels
from codegen.targets.executorch.method_reports import planned_costs
from codegen.targets.executorch.model_flags import LAYER_HOOKS
from codegen.targets.executorch.model_names import class_names
from codegen.targets.executorch.temp_memory import temp_need

_BACKEND_BYTES = 1024  # The memory reserved for loading one delegate. XNNPACK uses about 250.


class InitialValueRow(NamedTuple):
    place: str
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
        lowered: LoweredProgram,
        operators: Mapping[OperatorName, RegisteredOperator],
        sources: KernelSources,
        options: Options,
    ) -> None:
        self.name, self.path, self.lifted = name, path, lowered.lifted
        self.program = program = lowered.lifted.program
        self.source = comment(quoted(PurePath(path).name))  # The file's name, for comments.
        graphs = [each.graph for each in lowered.methods]
        if missing := missing_kernels(graphs, operators):
            hint = "each needs a kernel in --kernels or --custom-ops; none is looked up at run time"
            raise CannotCompile(f"it has no kernel to call for {listed(missing)}", hint)
        self.operators, self.sources = operators, sources
        self.given_temp_bytes, self.has_hooks = options.get(TEMP_BYTES), options.get(LAYER_HOOKS)
        # Symbols include the checksum, so that two models with the same name do not clash. The
        # same file has another layout if its inputs may be overwritten.
        reuses_inputs = not all(graph.keeps_inputs for graph in graphs)
        self.checksum = f"{crc32(program.content, reuses_inputs):08x}"
        self.weights_symbol = f"aten_codegen_weights_{name}_{self.checksum}"

        self.has_delegates = any(graph.delegates for graph in graphs)
        self._blobs = _blob_buffers(program)
        parts = [part for graph in graphs for part in _constant_parts(graph)]
        parts += [(Place(buffer), buffer.size) for buffer in self._blobs.values()]
        # XNNPACK reads a little beyond the end of its data.
        self.weights = Weights(parts, padding=MAX_ALIGNMENT if self.has_delegates else 0)
        self.weight_bytes = len(self.weights.data)
        self.named_data = self.blobs(program.named_data.items()) if self.has_delegates else []

        self.constants = constant_rows(filter(is_constant, graphs))
        pairs = zip(self.lifted.methods, lowered.methods, strict=True)
        with_code = [(lifted, each) for lifted, each in pairs if not is_constant(each.graph)]
        names = class_names(each.graph.name for _, each in with_code)
        self.kernel_rows: KernelRows = {}
        self.methods: list[CompiledMethod] = []
        for (lifted, planned), class_name in zip(with_code, names, strict=True):
            with within(f"method {quoted(planned.graph.name)}"):
                self.methods.append(CompiledMethod(self, lifted, planned, class_name))
        _share_initial_values(self.methods)
        self.kernels = list(self.kernel_rows.values())

    def blobs(self, named: Iterable[tuple[str, Extent]]) -> list[str]:
        """Returns the C++ initialiser of a `Blob` for each name and its data."""
        rows = (
            (n, self.weights.offset_of(Place(self._blobs[e]), e.size), e.size) for n, e in named
        )
        return [f"{string_literal(name)}, {offset}, {size}" for name, offset, size in rows]


class CompiledMethod:
    def __init__(
        self, model: CompiledProgram, lifted: LiftedMethod, planned: PlannedGraph, class_name: str
    ) -> None:
        (graph, plan), weights = planned, model.weights
        self.name, self.class_name = graph.name, class_name
        self.title, self.name_literal = comment(quoted(graph.name)), string_literal(graph.name)
        self._planned, self.layout = planned, Layout(model.lifted, lifted, plan)
        self.tensors = tensors = TensorTable(graph, plan, weights)
        self.max_temporary_tensors = max(map(tensors.count_temporary, graph.nodes), default=0)
        self.ports = Ports(graph, tensors)
        self.initial_values = [
            InitialValueRow(*tensors.locate(t), weights.offset_of(Place(data), t.nbytes), t.nbytes)
            for t, data in _initial_values(graph)
        ]

        callees = _checked_callees(graph, model.operators)
        self.qualified_name = f"{model.name}::{class_name}"
        hook_name = self.qualified_name if model.has_hooks else None
        writer = StepWriter(graph, callees, tensors, self.ports.slots, model.kernel_rows, hook_name)
        self.steps = list(writer.rows())
        step_names = [utf8(graph.node_name(node)) for node in graph.nodes if node.has_code]
        names = list(dict.fromkeys(step_names))
        starts = dict(zip(names, accumulate([0, *(len(name) + 1 for name in names)]), strict=False))
        self.operator_names = list(map(escaped, names))
        # For each step, the offset of its operator's name in the C++ array `kOperatorNames`.
        self.name_offsets = [starts[name] for name in step_names]

        self.delegates: list[DelegateRow] = []
        self.compile_specs: list[str] = []
        for each in graph.delegates:
            (blob,) = model.blobs([(each.backend, each.processed)])
            specs = model.blobs(each.compile_specs)
            self.delegates.append(DelegateRow(blob, len(self.compile_specs), len(specs)))
            self.compile_specs += specs
        self.backend_bytes = _BACKEND_BYTES * len(graph.delegates)

        self.temp_need, given = temp_need(graph, callees, model.sources), model.given_temp_bytes
        self.temp_bytes = self.temp_need.size if given is None else given
        check_size(self.layout.total_bytes + self.temp_bytes, "its memory is")
        # Whether it may share mutable buffers with another method. If so, the app must call
        # share_state_with or keep_own_state before running it.
        self.may_share = graph.name in model.lifted.sharing.methods
        self._namespace = f"of_{model.name}::method_{len(model.methods)}"

    def costs(self) -> MethodCosts:
        return planned_costs(*self._planned, self.layout)

    def with_functions(self, costs: MethodCosts) -> MethodCosts:
        """Gives each call the name of its generated function, by which a link map lists it."""
        named = (
            r._replace(functions=[f"{self._namespace}::step_{r.number}"]) for r in costs.layers
        )
        return costs._replace(layers=list(named))


def _checked_callees(
    graph: Graph, operators: Mapping[OperatorName, RegisteredOperator]
) -> dict[Node, Callee]:
    callees = callees_of(graph, operators)
    for node in graph.nodes:
        if node.kind is Kind.KERNEL:
            with within(describe(graph, node)):
                if node not in callees:
                    hint = "a kernel with 'arg_meta: null' serves every call"
                    raise CannotCompile("no kernel serves its dtypes and dim orders", hint)
                # The kernel's C++ declaration may have narrowed the schema since the first check.
                check_arguments(node, callees[node].schema)
    return callees


def _share_initial_values(methods: Sequence[CompiledMethod]) -> None:
    """Gives each method the initial values of every method's shared mutable buffers, because the
    app may pick any method's instance to hold the shared state."""
    shared = [row for each in methods for row in each.initial_values if row.place == "kShared"]
    for each in methods:
        if each.layout.shared_bytes:
            each.initial_values = list(dict.fromkeys([*each.initial_values, *shared]))


def _initial_values(graph: Graph) -> Iterator[tuple[Tensor, Buffer]]:
    """Yields the initial values of the state that this method uses, or that another one may."""
    used = set(graph.buffers)
    for tensor, data in graph.initial_values.items():
        buffer = graph.places[tensor].buffer
        if tensor.nbytes and (buffer in used or buffer.storage is Storage.SHARED):
            yield tensor, data


def _constant_parts(graph: Graph) -> Iterator[tuple[Place, int]]:
    for tensor in graph.tensors:
        if graph.storage(tensor) is Storage.CONSTANT:
            yield graph.places[tensor], tensor.nbytes
    yield from ((Place(data), tensor.nbytes) for tensor, data in _initial_values(graph))


def _blob_buffers(program: Program) -> dict[Extent, Buffer]:
    """Returns a buffer for each range of the file that the delegates read."""
    delegates = [each for method in program.methods for each in method.delegates]
    alignments = {
        extent: MIN_WEIGHT_ALIGNMENT for each in delegates for _, extent in each.compile_specs
    }
    if delegates:
        blobs = [*(each.processed for each in delegates), *program.named_data.values()]
        alignments |= dict.fromkeys(blobs, MAX_ALIGNMENT)
    return {
        e: Buffer(Storage.CONSTANT, e.size, alignment, data=program.content[e.start :][: e.size])
        for e, alignment in alignments.items()
    }
