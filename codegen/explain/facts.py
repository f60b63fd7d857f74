"""Collects the facts that `explain` shows as plain data, which `--json` prints unchanged."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import TypedDict, cast

from codegen.explain.link_parts import LinkFacts, link_facts
from codegen.formats.link_maps import Piece
from codegen.model.costs import MethodCosts, Role
from codegen.model.schema import OperatorName
from codegen.output.render import Renderer
from codegen.planning.plan import Plan
from codegen.targets.protocol import MethodReport, PrunedBinding, Reason
from codegen.targets.source_file import OperatorRow, SourceFile


class RequestFacts(TypedDict):
    position: str
    name: str
    is_root: bool
    provenance: list[str]  # The request's `debug_info`, such as the model that it came from.


class OperatorFacts(TypedDict):
    name: str
    selected: bool
    reason: Reason
    detail: str
    schema: str | None
    defined_at: str | None
    derived_from: str | None
    requested_by: list[RequestFacts]
    kernel_library: str | None
    losing_libraries: list[str]  # Positions of the entries that `kernel_library` overrides.
    files: list[str]
    calls: list[str]
    stack: list[dict[str, str]]  # Each slot of the stack that the wrapper is called with.
    dtypes: list[dict[str, str]]
    sources: list[str]
    helper_sources: list[str]
    code: list[dict[str, str]]


class InputFacts(TypedDict):
    input: str
    kind: str
    names: int  # How many operator names the input lists.
    operators: int  # How many generated operators the input selects.
    alone: int  # How many generated operators only this input selects.


class LayerFacts(TypedDict):
    number: int
    name: str
    inputs: Sequence[str]
    outputs: Sequence[str]
    multiply_adds: int | None
    weight_bytes: int
    live_bytes: int
    functions: Sequence[str]


class TensorFacts(TypedDict):
    name: str
    shape: str
    role: Role
    offset: int
    bytes: int
    first_layer: int
    last_layer: int


class CostFacts(TypedDict):
    layers: list[LayerFacts]
    tensors: list[TensorFacts]
    peak_layer: int | None  # The number of the layer during which the most of the arena is in use.
    tensors_at_peak: list[TensorFacts]


class MethodFacts(CostFacts):
    model: str
    method: str
    runs_passes: bool  # Whether the target runs the graph after the passes, in our memory plan.
    calls: int
    calls_after_passes: int | None
    planned_bytes: int | None  # One of the next two, whichever the target uses.
    exported_bytes: int
    optimised_bytes: int | None
    temp_bytes: int | None
    unknown_temp_users: Sequence[str]
    graph: str
    graph_after_passes: str
    problem: str


class Summary(TypedDict):
    target: str
    operators: int
    includes_all: bool
    inputs: list[InputFacts]
    provided_by_runtime: list[str]
    provided_by_other_code: list[str]
    backends: list[str]
    missing: list[str]
    files: dict[str, dict[str, int]]
    kernel_sources: list[str]
    methods: list[MethodFacts]
    link_map: LinkFacts | None


class Explainer:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._renderer = Renderer()
        self._code: dict[OperatorName, list[tuple[SourceFile, str, OperatorRow]]] = {}
        for file in plan.files:
            for macro, rows in file.macros.items():
                for row in rows:
                    self._code.setdefault(row.operator, []).append((file, macro, row))

    def operator(self, name: OperatorName) -> OperatorFacts:
        decision = self._plan.decisions[name]
        function, binding = decision.function, decision.binding
        source = function.derived_from if function else None
        sources = self._plan.kernel_sources.of_operator.get(name)
        stack = binding.stack() if binding else ()
        libraries = [str(position) for position in decision.library_entries]
        code = [
            {"file": file.name, "text": self._renderer.call_macro(file, macro, [row]).lstrip("\n")}
            for file, macro, row in self._code.get(name, ())
            if binding
        ]
        return OperatorFacts(
            name=name.qualified,
            selected=binding is not None,
            reason=decision.reason,
            detail=decision.detail,
            schema=str(function) if function else None,
            defined_at=str(function.position) if function else None,
            derived_from=source.qualified if source else None,
            requested_by=[
                RequestFacts(
                    position=str(request.position),
                    name=request.name.qualified,
                    is_root=request.entry.is_root_operator,
                    provenance=list(request.entry.debug_info),
                )
                for request in decision.requests
            ],
            kernel_library=libraries[0] if libraries else None,
            losing_libraries=libraries[1:],
            files=list(dict.fromkeys(snippet["file"] for snippet in code)),
            calls=list(dict.fromkeys(map(str, binding.callees()))) if binding else [],
            stack=[{"name": slot.name, "type": slot.type, "holds": slot.holds} for slot in stack],
            dtypes=_dtypes(binding),
            sources=list(sources.files) if sources else [],
            helper_sources=list(sources.helpers) if sources else [],
            code=code,
        )

    def summary(self, link_map: Sequence[Piece] | None = None) -> Summary:
        plan = self._plan
        names = [binding.function.name.qualified for binding in plan.bindings]
        inputs = plan.selection.inputs
        wanted = [list(filter(each.selector.is_root_operator, names)) for each in inputs]
        inputs_by_operator = Counter(name for group in wanted for name in group)
        sources = [
            file for file in plan.files if file.name.endswith((".c", ".cpp")) and file.macros
        ]
        texts = self._renderer.render(sources)
        return Summary(
            target=plan.target,
            operators=len(names),
            includes_all=plan.selection.selector.include_all_operators,
            inputs=[
                InputFacts(
                    input=each.label,
                    kind=each.kind,
                    names=len(each.selector.operators),
                    operators=len(group),
                    alone=sum(inputs_by_operator[name] == 1 for name in group),
                )
                for each, group in zip(inputs, wanted, strict=True)
            ],
            provided_by_runtime=_sorted(plan.built_in),
            provided_by_other_code=_sorted(plan.provided),
            backends=plan.selection.backends,
            missing=_sorted(plan.missing),
            files={
                file.name: {
                    "operators": len({r.operator for rows in file.macros.values() for r in rows}),
                    "bytes": len(texts[file.name].encode()),
                }
                for file in sources
            },
            kernel_sources=plan.kernel_sources.needed,
            methods=list(map(_method, plan.methods)),
            link_map=None if link_map is None else link_facts(link_map, plan),
        )


def _method(report: MethodReport) -> MethodFacts:
    planned = report.optimised_bytes if report.runs_passes else report.exported_bytes
    fields = {name: each for name, each in report._asdict().items() if name != "costs"}
    return cast(MethodFacts, {**fields, "planned_bytes": planned, **cost_facts(report.costs)})


def cost_facts(costs: MethodCosts) -> CostFacts:
    return CostFacts(
        layers=[cast(LayerFacts, each._asdict()) for each in costs.layers],
        tensors=[cast(TensorFacts, each._asdict()) for each in costs.tensors],
        peak_layer=costs.peak.number if costs.peak else None,
        tensors_at_peak=[cast(TensorFacts, each._asdict()) for each in costs.tensors_at_peak],
    )


def _dtypes(binding: object) -> list[dict[str, str]]:
    if not isinstance(binding, PrunedBinding):
        return []
    return [
        {"dtype": "all" if kept.dtype is None else kept.dtype.name, "reason": kept.reason}
        for kept in binding.dtypes
    ]


def _sorted(names: Iterable[OperatorName]) -> list[str]:
    return sorted({name.qualified for name in names})
