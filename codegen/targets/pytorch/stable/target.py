"""The stable target: calls ATen, and registers custom operators, through the stable ABI."""

from collections.abc import Sequence

from codegen.diagnostics import Report, Severity, counted, listed, quoted
from codegen.model.function import IMPLICIT_COMPOSITE, Operator
from codegen.model.kernels import Call
from codegen.model.origin import Origin
from codegen.model.schema import OperatorName
from codegen.options import Options, PythonModule
from codegen.runtimes import aten_change, release_text
from codegen.selection.requests import Selection
from codegen.targets.declarations import check_declarations
from codegen.targets.protocol import Build, Reason, Refusal
from codegen.targets.pytorch.base import FOR_EXECUTORCH, PyTorchTarget
from codegen.targets.pytorch.dispatch_table import why_no_kernels
from codegen.targets.pytorch.libtorch_schemas import why_libtorch_refuses
from codegen.targets.pytorch.python_module.module import python_module
from codegen.targets.pytorch.python_module.stable_checks import SPARE_SLOTS, StableChecks
from codegen.targets.pytorch.stable.abi_limits import (
    why_not_callable,
    why_not_implementable,
    workaround,
)
from codegen.targets.pytorch.stable.callers import callers_header
from codegen.targets.pytorch.stable.kernels import StableOperator, kernel_signature, stable_operator
from codegen.targets.pytorch.stable.registration_limits import check_keys, warn_of_lost_tags
from codegen.targets.pytorch.stable.registrations import registration_files
from codegen.targets.pytorch.stable.spec import OLDEST_TORCH
from codegen.targets.source_file import SourceFile, support_files

_SUPPORT = ("StableBoxing.h", "StableLibrary.h", "StableOutputs.h")
_SIZE_METHODS = {"sizes", "size", "numel", "strides", "stride"}
# The keys whose kernels torch.compile traces, each with a hint for a kernel that reads sizes.
_TRACED_KEYS = {
    "Meta": "remove this kernel, and compute the shapes with torch.library.register_fake",
    IMPLICIT_COMPOSITE: "use 'CompositeExplicitAutograd', and torch.library.register_fake",
}


class StableTarget(PyTorchTarget[StableOperator]):
    cmake_script = "stable/library.cmake"
    has_registry = False
    wrong_runtime_hints = {Origin.PROGRAM: FOR_EXECUTORCH}

    def __init__(self, options: Options, report: Report) -> None:
        super().__init__(options, report, registers_every_key=True, reads_every_kernel=True)
        self._oldest = options.get(OLDEST_TORCH)
        self._refused: dict[OperatorName, tuple[Operator, str]] = {}

    def lower(self, selection: Selection) -> Selection:
        """Selects every custom operator: for this target, the user selects only ATen operators."""
        if not self.options.custom_ops:
            return selection
        self.report.extend(self.index.nameless_faults())
        return selection.with_names("--custom-ops", self.index.custom_names())

    def bind(self, operator: Operator, calls: Sequence[Call] | None) -> StableOperator | Refusal:
        schema = operator.function.func
        if not operator.is_custom:
            if problem := why_not_callable(schema, self._oldest):
                self._refused[schema.name] = operator, problem
                return Refusal(Reason.REFUSED, problem, is_reported=True)
            return stable_operator(operator)
        operator = self.user_kernels.checked(operator)
        problem = why_not_implementable(schema, self._oldest) or why_no_kernels(operator)
        if problem := problem or why_libtorch_refuses(schema):
            return Refusal(Reason.REFUSED, problem)
        return stable_operator(operator)

    def check(self, build: Build[StableOperator]) -> None:
        check_declarations((k for each in build.bindings for k in each.callees()), self.report)
        if not build.selection.selector.include_all_operators:
            for operator, problem in self._refused.values():
                self._report_refusal(build, operator, problem)
            self._warn_of_removals(build)
        elif self._refused:
            count = counted(len(self._refused), "operator")
            message = f"{count} cannot be called through the stable ABI"
            self.report.add("note", message, None, "'aten-codegen explain' says why for each")
        operators = [each for each in build.bindings if each.is_custom]
        functional = {f.name.bare for f, _, _ in operators if f.func.kind == "functional"}
        in_python = {schema.name for kernel in build.python_kernels for schema in kernel.schemas}
        for each in operators:
            if not (each.function.derived_from or each.function.name in in_python):
                check_keys(each.function, self.report)
                warn_of_lost_tags(each.function, functional, self.report)
                self._warn_of_fixed_shapes(each)

    def _report_refusal(self, build: Build[StableOperator], operator: Operator, why: str) -> None:
        name = operator.function.name
        requests = build.selection.requests_for(name)
        others = [
            function.name.qualified
            for function in filter(None, map(self.index.function, self.index.overloads(name)))
            if not why_not_callable(function.func, self._oldest)
        ]
        # A warning is enough if the user asked for all overloads at once, and some are callable.
        is_enough = others and all(request.covers_all_overloads for request in requests)
        severity: Severity = "warning" if is_enough else self.options.unsupported_severity
        self.report.add(
            severity,
            f"{quoted(name.qualified)} cannot be generated: {why}",
            requests[0].position if requests else operator.position,
            f"the schema is {operator.function}",
            f"the callable overloads are {listed(others)}" if others else "",
            workaround(name, has_overloads=bool(others)),
        )

    def _warn_of_removals(self, build: Build[StableOperator]) -> None:
        for function in (b.function for b in build.bindings if not b.is_custom):
            if release := aten_change("removed", function.func):
                message = f"torch {release_text(release)} has no {quoted(function.name.qualified)}"
                hint = "importing the generated module will fail on that release"
                self.report.warning(message, function.position, hint)

    def _warn_of_fixed_shapes(self, operator: StableOperator) -> None:
        for key, hint in _TRACED_KEYS.items():
            kernel = operator.kernels.get(key)
            if kernel and kernel.parsed and kernel.parsed.words & _SIZE_METHODS:
                text = f"this {key} kernel reads sizes, so torch.compile treats them as constants"
                self.report.warning(text, kernel.declaration.position, hint)

    def files(self, build: Build[StableOperator]) -> list[SourceFile]:
        called = [each.function for each in build.bindings if not each.is_custom]
        operators = [each for each in build.bindings if each.is_custom]
        kernels = build.python_kernels
        in_python = {schema.name for kernel in kernels for schema in kernel.schemas}
        sources = self.options.sources if self.includes_sources else ()
        config = {"oldest": self._oldest, "spare_slots": SPARE_SLOTS}
        files = [
            callers_header(called, self._oldest),
            SourceFile("StableConfig.h", "stable/StableConfig.h.j2", config),
            *support_files("stable", *_SUPPORT),
            *registration_files(operators, in_python, sources, self.entry_point),
        ]
        if kernels:
            from codegen.targets.python_kernels.entry_points import stable_headers

            files += stable_headers(kernels, kernel_signature)
        checks = StableChecks(self._oldest, [function.func for function in called])
        functions = [operator.function for operator in operators]
        module = self.options.python_module or PythonModule("stable_ops", is_standalone=True)
        return [*files, python_module(module, functions, kernels, checks)]
