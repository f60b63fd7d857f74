"""The direct target: compiles each selected program, or says why it cannot."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from pathlib import PurePath

from typing_extensions import override

from codegen.diagnostics import Note, Position, Report, Severity, listed, quoted
from codegen.model.program import KernelCall, Program
from codegen.options import Options
from codegen.selection.models.contents import Detail
from codegen.targets.direct.analysis import Analysis
from codegen.targets.direct.compiling import CompiledProgram, compile_program
from codegen.targets.direct.files import model_files
from codegen.targets.direct.names import model_name
from codegen.targets.direct.prim_ops import PRIM_OPS
from codegen.targets.direct.refusals import CannotCompile
from codegen.targets.direct.temp_memory import temp_needs
from codegen.targets.files import SourceFile, support_files
from codegen.targets.kernel_libraries.base import KernelLibraryTarget
from codegen.targets.kernel_libraries.binding import RegisteredOperator
from codegen.targets.kernel_libraries.files import kernel_files
from codegen.targets.protocol import Build

_SUPPORT = ("DirectFrame.h", "DirectInstance.h", "DirectPrimOps.h", "DirectDelegates.h")


class DirectTarget(KernelLibraryTarget):
    has_registry = False
    model_detail = Detail.PROGRAM

    def __init__(self, options: Options, report: Report) -> None:
        super().__init__(options, report)
        self._compiled: dict[str, CompiledProgram] = {}  # By the model's path.

    @override
    def check(self, build: Build[RegisteredOperator]) -> None:
        super().check(build)
        options, report = self.options, self.report
        if options.manual_registration:
            report.warning("--manual-registration has no effect: this target registers nothing")
        if (options.shards or 1) > 1 and not options.kernel_sources:
            report.warning("--shards has no effect: each model is one file")
        programs = list(self._programs(build))
        if not programs and not report.failed:
            message = "no .pte file is selected, so --target direct compiles no model"
            report.add(options.unsupported_severity, message, None, "pass one to --select")
        severity: Severity = "warning" if options.only_explains else "error"
        for path, program in programs:
            try:
                self._compiled[path] = self._compile(path, program, build)
            except CannotCompile as refusal:
                message = f"this model cannot be compiled: {refusal.text}"
                report.add(severity, message, Position(path), refusal.way_on)

    def _programs(self, build: Build[RegisteredOperator]) -> Iterator[tuple[str, Program]]:
        first: dict[str, tuple[str, Program]] = {}
        for path, program in ((each.label, each.program) for each in build.selection.inputs):
            if program is None:
                continue
            name = model_name(path)
            if other := first.get(name.lower()):  # Some file systems ignore the case.
                if program.content != other[1].content:
                    message = f"two models would both be called {quoted(name)}"
                    note = Note("this is the other; rename one of them", Position(other[0]))
                    self.report.error(message, Position(path), note)
                continue
            first[name.lower()] = path, program
            if name != PurePath(path).stem:
                self.report.add("note", f"in C++ this model is {quoted(name)}", Position(path))
            yield path, program

    def _compile(
        self, path: str, program: Program, build: Build[RegisteredOperator]
    ) -> CompiledProgram:
        operators = {each.function.name: each for each in build.bindings}
        instructions = (each for method in program.methods for each in method.instructions)
        called = {each.operator for each in instructions if isinstance(each, KernelCall)}
        if missing := sorted({name.qualified for name in called - operators.keys()} - PRIM_OPS):
            way_on = "each needs a kernel in --kernels or --custom-ops; there is no registry"
            raise CannotCompile(f"it has no kernel to call for {listed(missing)}", way_on)
        compiled = compile_program(program, operators, partial(self._temp_bytes, path, build))
        if sharing := [each.class_name for each in compiled.methods if each.arena.shared_size]:
            message = f"{listed(sharing)} seem to share state, and each instance has its own copy"
            hint = "if the export had share_mutable_buffers, call share_state_with"
            self.report.add("note", message, Position(path), hint)
        return compiled

    def _temp_bytes(self, path: str, build: Build[RegisteredOperator], analysis: Analysis) -> int:
        if self.options.temp_bytes is not None:
            return self.options.temp_bytes
        in_python = {kernel.position for kernel in build.python_kernels}
        needs = list(temp_needs(analysis, build.kernel_sources, in_python))
        size = max((need.size for need in needs), default=0)
        if guessed := sorted({need.guessed_for for need in needs} - {""}):
            holds = f"{quoted(analysis.method.name)} holds {size:,} bytes of temporary memory"
            message = f"{holds}, which is a guess for {listed(guessed)}"
            self.report.add("note", message, Position(path), "--temp-bytes sets it")
        return size

    @override
    def files(self, build: Build[RegisteredOperator]) -> list[SourceFile]:
        files = [*kernel_files(build), *support_files("direct", *_SUPPORT)]
        for path, program in self._compiled.items():
            files += model_files(path, program, self.options.weights_section)
        return files
