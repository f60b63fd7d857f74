"""The C target: compiles each selected program, or says why it cannot."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from codegen.diagnostics import Diagnostic, Position, Report, Severity, listed, quoted
from codegen.formats.contents import Detail
from codegen.graph.printer import graph_text
from codegen.graph.refusals import CannotCompile
from codegen.graph.values import Storage
from codegen.kernels.lowering import BUILT_IN_OPERATORS
from codegen.lang.limits import deep_recursion
from codegen.model.function import NativeFunction, Operator
from codegen.model.kernels import Call
from codegen.options import Options
from codegen.runtimes import RuntimeOperators, executorch_operators
from codegen.selection.requests import Selection
from codegen.targets.executorch.base import KernelLibraryTarget
from codegen.targets.executorch.c.arena import Arena
from codegen.targets.executorch.c.compiling import CompiledModel
from codegen.targets.executorch.c.index import CIndex
from codegen.targets.executorch.c.model_files import model_files
from codegen.targets.executorch.c.names import GlobalNames, file_names, self_test_file
from codegen.targets.executorch.c.preparing import PreparedProgram, check_calls, prepare
from codegen.targets.executorch.c.spec import STATE
from codegen.targets.executorch.c.support import support_files, support_names
from codegen.targets.executorch.checking.budgets import check_budgets
from codegen.targets.executorch.checking.self_tests import SelfTest, self_tests
from codegen.targets.executorch.method_reports import (
    exported_address,
    planned_address,
    report_without_graph,
)
from codegen.targets.executorch.model_flags import BUDGET_FLAGS, SELF_TEST
from codegen.targets.executorch.model_messages import (
    SHARING_HINT,
    Blockers,
    report_duplicated_buffers,
)
from codegen.targets.executorch.selected_models import (
    later_names,
    named_models,
    programs_in,
    remaining_calls,
)
from codegen.targets.protocol import Build, CMakeSettings, MethodReport, Target
from codegen.targets.source_file import SourceFile


class CompiledOperator(NamedTuple):
    """An operator whose code is generated for each call, so it has no callee and no stack."""

    function: NativeFunction

    def callees(self) -> tuple[()]:
        return ()

    def stack(self) -> tuple[()]:
        return ()


class CTarget(Target[CompiledOperator]):
    has_registry = False
    model_detail = Detail.PROGRAM
    wrong_runtime_hints = KernelLibraryTarget.wrong_runtime_hints
    index: CIndex

    def __init__(self, options: Options, report: Report) -> None:
        super().__init__(options, report, CIndex(options, report))
        self._blockers = Blockers()
        self.prepared: dict[str, PreparedProgram] = {}  # By the model's path.
        self.compiled: dict[str, CompiledModel] = {}
        self._self_tests: dict[str, SelfTest] = {}

    def built_ins(self) -> RuntimeOperators:
        return executorch_operators()

    def lower(self, selection: Selection) -> Selection:
        """Runs the common passes, and leaves out of the selection the calls that they remove."""
        kept = {}
        for path, program in programs_in(selection).items():
            try:
                self.prepared[path] = prepared = prepare(program, self.index.schema)
                kept[path] = remaining_calls(program, prepared.graphs)
            except CannotCompile as refusal:
                self._blockers.refuse(path, refusal)
        return selection.with_calls(kept)

    def bind(self, operator: Operator, calls: Sequence[Call] | None) -> CompiledOperator:
        return CompiledOperator(operator.function)

    def check(self, build: Build[CompiledOperator]) -> None:
        if self.options.sources:
            hint = "write the kernels in Python, or use --target direct"
            self.report.error("--target c cannot call the C++ kernels in --sources", None, hint)
        names = GlobalNames(support_names())
        for name, path in named_models(build.selection, self.options, self.report, "C"):
            if not (program := self.prepared.get(path)):
                continue
            try:
                check_calls(program, {*BUILT_IN_OPERATORS, *self.index.user_kernels})
                shares_state = self._shares_state(path, program)
                with deep_recursion():
                    model = CompiledModel(name, path, program, self.index, shares_state, names)
            except CannotCompile as refusal:
                self._blockers.refuse(path, refusal)
                continue
            self.compiled[path] = model
            for interface, _ in model.methods:
                if interface.name != f"{name}_{interface.method}":
                    message = (
                        f"in C the method {quoted(interface.method)} is {quoted(interface.name)}"
                    )
                    self.report.add("note", message, Position(path))
        self._report_idle_replacements(build.selection)
        if not self._blockers.failed:
            with self._blockers.collecting():
                self._self_tests = self_tests(
                    {p: self.prepared[p].lifted for p in self.compiled}, self.options
                )
        if self.compiled and self.options.has_any(BUDGET_FLAGS):
            self._check_budgets()

    def _check_budgets(self) -> None:
        models = self.compiled.values()
        methods = {
            row.interface.name: model.costs(index)
            for model in models
            for index, row in enumerate(model.methods)
        }
        sizes = sum(each.weights.size for each in models), sum(each.arena.size for each in models)
        check_budgets(self.options, methods, *sizes, self._blockers, self.report)

    def _shares_state(self, path: str, prepared: PreparedProgram) -> bool:
        sharing, choice = prepared.lifted.sharing, self.options.get(STATE)
        if sharing.methods and not (sharing.is_certain or choice):
            methods = listed(map(quoted, sorted(sharing.methods)))
            hint = "pass --state shared for an export with share_mutable_buffers, else separate"
            raise CannotCompile(f"it does not show whether {methods} share state", hint)
        severity: Severity = "error" if choice == "shared" else "warning"
        is_reported = report_duplicated_buffers(path, prepared.lifted, self.report, severity)
        is_separate = not sharing.is_possible and _methods_with_state(prepared) > 1
        if choice == "shared" and is_separate and not is_reported:
            text = "each of its methods has its own state, despite --state shared"
            raise CannotCompile(text, SHARING_HINT)
        return choice != "separate"

    def _report_idle_replacements(self, selection: Selection) -> None:
        """Warns of a kernel for `aten::add.out`, say, if the models call only `add.Scalar_out`."""
        called = {request.name for request in selection.requests}
        for name, kernel in self.index.user_kernels.items():
            others = sorted(each.qualified for each in called if each.bare == name.bare)
            if name.namespace == "aten" and name not in called and others:
                message = f"no model calls {quoted(name.qualified)}, so this kernel is not used"
                self.report.warning(message, kernel.position, f"the models call {listed(others)}")

    def blockers(self) -> Iterable[Diagnostic]:
        return self._blockers

    def methods(self, build: Build[CompiledOperator]) -> Iterator[MethodReport]:
        for path, program in programs_in(build.selection).items():
            model, problem = self.compiled.get(path), self._blockers.refusals.get(path, "")
            for number, method in enumerate(program.methods if model or problem else ()):
                report = report_without_graph(path, method, problem)._replace(runs_passes=True)
                if model:
                    lifted = self.prepared[path].lifted.methods[number]
                    result = model.plans[number]
                    report = report._replace(
                        calls_after_passes=len(model.methods[number].layers),
                        optimised_bytes=Arena([result], shares_state=True).size,
                        temp_bytes=0,
                        costs=model.costs(number),
                        graph=graph_text(lifted.graph, partial(exported_address, lifted)),
                        graph_after_passes=graph_text(
                            result.graph, partial(planned_address, *result)
                        ),
                    )
                yield report

    def files(self, build: Build[CompiledOperator]) -> list[SourceFile]:
        return [
            file
            for path, model in self.compiled.items()
            for file in model_files(model, self.options, self._self_tests.get(path))
        ]

    def files_read(self) -> list[str]:
        tests = self.options.get(SELF_TEST) or ()
        return [*super().files_read(), *map(str, support_files()), *tests]

    def cmake_settings(
        self, files: Sequence[SourceFile], selected_later: Sequence[str] | None
    ) -> CMakeSettings:
        names = [] if selected_later is None else later_names(selected_later, self.options)
        later = [file for name in names for file in file_names(name)]
        later += map(self_test_file, names if SELF_TEST in self.options.target_flags else ())
        script = Path(__file__).with_name("library.cmake")
        return CMakeSettings(scripts=[script], later_outputs=later)


def _methods_with_state(program: PreparedProgram) -> int:
    return sum(any(b.storage is Storage.STATE for b in graph.buffers) for graph in program.graphs)
