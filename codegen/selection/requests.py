"""The operators that each input (a list, selector or model) asks for, and their union."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple

from codegen.diagnostics import Position
from codegen.model.kernels import Call, LiteCall
from codegen.model.origin import Origin
from codegen.model.schema import OperatorName
from codegen.selection.operator_selector import ONE_OVERLOAD, OperatorSelector, SelectedOperator

if TYPE_CHECKING:  # A run that reads no model need not spend time on this import.
    from codegen.model.program import Program

TRACE_NOTE = "traced in "  # The prefix of each `debug_info` that `codegen.trace` writes.
EXACT_NOTE = "aten-codegen: exact"  # In a list, this comment limits a name to its default overload.
InputKind = Literal["list", "selector", "model"]


class Request(NamedTuple):
    """One mention of an operator in an input."""

    name: OperatorName
    position: Position
    entry: SelectedOperator
    calls: tuple[Call, ...] | None = None  # A model's calls to the operator, or None if unknown.
    lite_calls: tuple[LiteCall, ...] = ()  # The calls in a lite interpreter model.

    @property
    def covers_all_overloads(self) -> bool:
        return self.entry.include_all_overloads and not self.name.overload

    def covers(self, name: OperatorName) -> bool:
        return name == self.name or (self.covers_all_overloads and name[:2] == self.name[:2])


class SelectionInput(NamedTuple):
    """One input of a selection: a file, or the names given to a flag."""

    label: str  # The path or the flag.
    kind: InputKind
    requests: tuple[Request, ...]
    selector: OperatorSelector
    origin: Origin | None = None
    delegates: tuple[str, ...] = ()  # The backends that run parts of a model on their own.
    program: Program | None = None  # A whole .pte program, if the target needs more than its calls.
    read_program: Callable[[], Program] | None = None  # Decodes it later; may raise DamagedModel.
    has_moves: bool = False  # Whether a .pte has the move instructions of a `cond`.
    has_inline_weights: bool = False  # Whether a .pte uses the old `constant_buffer` layout.

    @property
    def is_from_a_model(self) -> bool:
        """Whether this is a model, or a selector with the kernel keys of a model's calls."""
        calls = (call for request in self.requests for call in request.calls or ())
        return self.kind == "model" or any(not call.has_only_dtypes for call in calls)

    @staticmethod
    def of(
        label: str,
        kind: InputKind,
        requests: Iterable[Request],
        rest: OperatorSelector | None = None,
    ) -> SelectionInput:
        """Creates an input from requests. `rest` has the selector fields other than `operators`."""
        if rest is None:  # Keep all dtypes, custom classes and build features.
            rest = OperatorSelector(include_all_non_op_selectives=True)
        requests = tuple(requests)
        operators: dict[str, SelectedOperator] = {}
        for request in requests:
            key, entry = request.name.qualified, request.entry
            operators[key] = operators[key].merged(entry) if key in operators else entry
        return SelectionInput(label, kind, requests, rest._replace(operators=operators))


class Selection(NamedTuple):
    inputs: tuple[SelectionInput, ...]
    selector: OperatorSelector
    requests_by_bare_name: Mapping[str, Sequence[Request]] = {}
    # The operators whose calls a target has all removed from a model, each with that model's path.
    removed: Mapping[OperatorName, str] = {}

    @staticmethod
    def unite(inputs: Sequence[SelectionInput]) -> Selection:
        merged = OperatorSelector().merged(*(each.selector for each in inputs))
        # In a selector, a non-root entry `aten::add.out` takes precedence over a root `aten::add`.
        # But a plain list that names `aten::add` asks for every overload, so make them all roots.
        listed = {
            request.name.bare
            for each in inputs
            for request in each.requests
            if each.kind == "list" and request.covers_all_overloads
        }
        operators = dict(merged.operators)
        for name, entry in operators.items():
            if not entry.is_root_operator and name.partition(".")[0] in listed:
                operators[name] = entry._replace(is_root_operator=True)
        by_bare_name: dict[str, list[Request]] = {}
        for request in (request for each in inputs for request in each.requests):
            by_bare_name.setdefault(request.name.bare, []).append(request)
        return Selection(tuple(inputs), merged._replace(operators=operators), by_bare_name)

    def with_names(self, label: str, names: Mapping[OperatorName, Position]) -> Selection:
        """Returns this selection plus an input that selects exactly the given overloads."""
        requests = (Request(name, position, ONE_OVERLOAD) for name, position in names.items())
        return Selection.unite([*self.inputs, SelectionInput.of(label, "list", requests)])

    def with_calls(self, kept: Mapping[str, Mapping[OperatorName, tuple[Call, ...]]]) -> Selection:
        """Returns this selection with only the given calls left in the models at these paths."""
        inputs = []
        removed: dict[OperatorName, str] = {}
        for each in self.inputs:
            if (calls := kept.get(each.label)) is not None:
                removed |= {r.name: each.label for r in each.requests if r.name not in calls}
                left = (r._replace(calls=calls[r.name]) for r in each.requests if r.name in calls)
                rest = SelectionInput.of(each.label, each.kind, left, each.selector)
                each = each._replace(requests=rest.requests, selector=rest.selector)
            inputs.append(each)
        return Selection.unite(inputs)._replace(removed=removed)

    @property
    def requests(self) -> list[Request]:
        return [request for each in self.inputs for request in each.requests]

    @property
    def backends(self) -> list[str]:
        """The names of the backends that the selected ExecuTorch programs delegate to."""
        programs = (each for each in self.inputs if each.origin is Origin.PROGRAM)
        return sorted({name for program in programs for name in program.delegates})

    def needed_by_models(self, reads_kernel_keys: bool) -> set[OperatorName]:
        """Returns the operators that models call.

        With `reads_kernel_keys`, adds the operators for which a selector has kernel keys.
        """
        return {
            request.name
            for each in self.inputs
            if each.kind == "model" or (reads_kernel_keys and each.is_from_a_model)
            for request in each.requests
            if request.entry.is_root_operator and (each.kind == "model" or request.calls)
        }

    def requests_for(self, name: OperatorName) -> tuple[Request, ...]:
        if not self.requests_by_bare_name:
            return ()
        return tuple(r for r in self.requests_by_bare_name.get(name.bare, ()) if r.covers(name))

    def calls_of(self, name: OperatorName) -> list[Call] | None:
        """Returns every call to an operator, or None if some input does not list its calls."""
        if self.selector.include_all_operators:
            return None
        known = [r.calls for r in self.requests_for(name) if r.entry.is_root_operator]
        return [call for calls in known for call in calls or ()] if known and all(known) else None

    def wants(self, name: OperatorName) -> bool:
        """Returns whether the operator is selected as a root, and so needs a wrapper."""
        return self.selector.include_all_operators or self.selector.is_root_operator(name.qualified)


EVERYTHING = Selection((), OperatorSelector(include_all_operators=True))
