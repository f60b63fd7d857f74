"""The direct target: compiles each selected program, or says why it cannot."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from codegen.diagnostics import Diagnostic, Position, Report, listed, quoted
from codegen.formats.contents import Detail
from codegen.graph.refusals import CannotCompile
from codegen.options import Options
from codegen.selection.requests import Selection
from codegen.targets.executorch.base import KernelLibraryTarget
from codegen.targets.executorch.binding import RegisteredOperator
from codegen.targets.executorch.checking.budgets import check_budgets
from codegen.targets.executorch.direct.compiling import CompiledProgram
from codegen.targets.executorch.direct.lowering import LoweredProgram, lower_program
from codegen.targets.executorch.direct.model_files import (
    model_files,
    self_test_file,
    self_test_name,
)
from codegen.targets.executorch.direct.spec import REUSE_INPUTS, TEMP_BYTES
from codegen.targets.executorch.graphs import schemas_in
from codegen.targets.executorch.kernel_files import kernel_files
from codegen.targets.executorch.method_reports import (
    method_reports,
    report_without_graph,
)
from codegen.targets.executorch.model_flags import (
    BUDGET_FLAGS,
    SELF_TEST,
    SELF_TEST_FLAGS,
    WEIGHTS_SECTION,
)
from codegen.targets.executorch.model_messages import Blockers, report_duplicated_buffers
from codegen.targets.executorch.model_names import in_camel_case, source_names
from codegen.targets.executorch.selected_models import later_names, named_models, programs_in
from codegen.targets.protocol import Build, CMakeSettings, MethodReport
from codegen.targets.source_file import SourceFile, support_files

if TYPE_CHECKING:
    from codegen.targets.executorch.checking.self_tests import SelfTest

_SUPPORT = [
    f"Direct{part}.h"
    for part in ("Frame", "Inputs", "Instance", "Platform", "PrimOps", "Delegates")
]


class DirectTarget(KernelLibraryTarget):
    cmake_script = Path(__file__).with_name("library.cmake")
    has_registry = False
    model_detail = Detail.PROGRAM

    def __init__(self, options: Options, report: Report) -> None:
        super().__init__(options, report)
        self._blockers = Blockers()
        self._lowered: dict[str, LoweredProgram] = {}  # By the model's path.
        self._compiled: list[CompiledProgram] = []
        self._self_tests: dict[str, SelfTest] = {}

    def lower(self, selection: Selection) -> Selection:
        """Runs the passes, and leaves out of the selection the calls that they remove."""
        schemas, keeps_inputs = schemas_in(self.index), not self.options.get(REUSE_INPUTS)
        for path, program in programs_in(selection).items():
            try:
                self._lowered[path] = lower_program(program, schemas, keeps_inputs)
            except CannotCompile as refusal:
                self._blockers.refuse(path, refusal)
        return selection.with_calls({path: each.calls() for path, each in self._lowered.items()})

    def check(self, build: Build[RegisteredOperator]) -> None:
        super().check(build)
        options, report = self.options, self.report
        models = named_models(build.selection, options, report, "C++")
        operators = {each.function.name: each for each in build.bindings}
        for name, path in models:
            if not (lowered := self._lowered.get(path)):
                continue
            try:
                model = CompiledProgram(
                    name, path, lowered, operators, build.kernel_sources, options
                )
            except CannotCompile as refusal:
                self._blockers.refuse(path, refusal)
                continue
            self._compiled.append(model)
            self._report_temp_memory(model)
            self._report_state(model)
            self._report_renamed_methods(model)
        if options.has_any(SELF_TEST_FLAGS) and not self._blockers.failed:
            from codegen.targets.executorch.checking.self_tests import self_tests  # It needs NumPy.

            with self._blockers.collecting():
                self._self_tests = self_tests({m.path: m.lifted for m in self._compiled}, options)
        if self._compiled and options.has_any(BUDGET_FLAGS):
            self._check_budgets()

    def _check_budgets(self) -> None:
        methods = [each for model in self._compiled for each in model.methods]
        costs = {each.qualified_name: each.costs() for each in methods}
        weight_bytes = sum(model.weight_bytes for model in self._compiled)
        arena_bytes = sum(each.layout.total_bytes + each.temp_bytes for each in methods)
        check_budgets(self.options, costs, weight_bytes, arena_bytes, self._blockers, self.report)

    def blockers(self) -> Iterable[Diagnostic]:
        return self._blockers

    def methods(self, build: Build[RegisteredOperator]) -> Iterator[MethodReport]:
        for path, program in programs_in(build.selection).items():
            if lowered := self._lowered.get(path):
                model = next((each for each in self._compiled if each.path == path), None)
                compiled = {each.name: each for each in model.methods} if model else {}
                for report in method_reports(path, *lowered, build, runs_passes=True):
                    own, costs = compiled.get(report.method), report.costs
                    yield report._replace(costs=own.with_functions(costs) if own else costs)
            else:
                for method in program.methods:
                    report = report_without_graph(path, method, self._blockers.refusals[path])
                    yield report._replace(runs_passes=True)

    def _report_temp_memory(self, model: CompiledProgram) -> None:
        unknown = sorted({name for each in model.methods for name in each.temp_need.unknown})
        most = max((each.temp_need.size for each in model.methods), default=0)
        if unknown and self.options.get(TEMP_BYTES) is None:
            self._blockers.error(
                f"the temporary memory needed by {listed(unknown)} is not known",
                Position(model.path),
                "pass --temp-bytes with the most bytes that any one call allocates, which may be 0",
                f"other calls need {most:,} bytes" if most else "",
            )
        elif any(each.temp_bytes < each.temp_need.size for each in model.methods):
            message = f"a call needs {most:,} bytes of temporary memory, more than --temp-bytes"
            hint = "call execute(temp) with a larger buffer; a plain execute() will not compile"
            self.report.add("note", message, Position(model.path), hint)

    def _report_state(self, model: CompiledProgram) -> None:
        if classes := [each.class_name for each in model.methods if each.may_share]:
            verb = "share state" if model.lifted.sharing.is_certain else "may share state"
            hint = "call share_state_with or keep_own_state on each instance before running it"
            self.report.add("note", f"{listed(classes)} {verb}", Position(model.path), hint)
        report_duplicated_buffers(model.path, model.lifted, self.report, "warning")

    def _report_renamed_methods(self, model: CompiledProgram) -> None:
        names = [(each.name, each.class_name, "") for each in model.methods]
        names += [(each.method, each.name, "k") for each in model.constants]
        for method, name, prefix in names:
            if name != prefix + in_camel_case(method):
                message = f"in C++ the method {quoted(method)} is {quoted(name)}"
                self.report.add("note", message, Position(model.path))

    def files(self, build: Build[RegisteredOperator]) -> list[SourceFile]:
        files = kernel_files(build, self.dtypes.opaque_operators(build))
        files += support_files("direct", *_SUPPORT)
        is_strict = self.options.model_severity == "error"
        for model in self._compiled:
            files += model_files(model, self.options.get(WEIGHTS_SECTION), is_strict)
            if test := self._self_tests.get(model.path):
                files.append(self_test_file(model, test))
        return files

    def files_read(self) -> list[str]:
        return [*super().files_read(), *(self.options.get(SELF_TEST) or ())]

    def cmake_settings(
        self, files: Sequence[SourceFile], selected_later: Sequence[str] | None
    ) -> CMakeSettings:
        settings = super().cmake_settings(files, selected_later)
        if selected_later is None:
            return settings
        names = later_names(selected_later, self.options)
        later = [file for name in names for file in source_names(name)]
        later += map(self_test_name, names if SELF_TEST in self.options.target_flags else ())
        return settings._replace(later_outputs=later)
