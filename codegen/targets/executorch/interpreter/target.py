"""The ExecuTorch target: registers kernels with the interpreter."""

from collections.abc import Iterable, Set
from pathlib import Path

from codegen.diagnostics import Note, Position, quoted
from codegen.model.capabilities import Capabilities
from codegen.model.schema import OperatorName
from codegen.selection.requests import SelectionInput
from codegen.selection.spellings import suggestion
from codegen.targets.executorch.base import KernelLibraryTarget
from codegen.targets.executorch.binding import RegisteredOperator
from codegen.targets.executorch.interpreter.runtime_headers import (
    NESTED_REGISTRY_HEADER,
    needed_prim_ops,
    runtime_headers,
    why_not_sized,
)
from codegen.targets.executorch.interpreter.spec import OTHERS_MAY_PROVIDE, UNPRUNED
from codegen.targets.executorch.interpreter.wrappers import deferred_registrar, wrapper_files
from codegen.targets.executorch.kernel_files import kernel_files
from codegen.targets.protocol import Build, MethodReport
from codegen.targets.shared_flags import MANUAL_REGISTRATION
from codegen.targets.source_file import SourceFile


class ExecuTorchTarget(KernelLibraryTarget):
    cmake_script = Path(__file__).with_name("library.cmake")
    # With --others-may-provide: the operators that the models need from other libraries, which
    # are checked when a program is linked, and those that only lists ask for, which are not.
    _from_others: Set[str] = frozenset()
    _unchecked: Set[str] = frozenset()

    def complete(self, build: Build[RegisteredOperator]) -> None:
        super().complete(build)
        if not self.options.get(OTHERS_MAY_PROVIDE):
            return
        selection = build.selection
        needed = self.index.needed_by_models(selection)
        roots = (request for request in selection.requests if request.entry.is_root_operator)
        others = {r.name: r.position for r in roots if self._is_unknown(build, r.name)}
        build.provided.add(others)
        for name in sorted(others.keys() - needed):
            message = f"no kernel for {quoted(name.qualified)} in this library"
            hint = suggestion(name, self.index.overloads(name), self.index.bare_names)
            self.report.warning(message, others[name], hint, f"searched {self.index.searched}")
        self._unchecked = {name.qualified for name in others.keys() - needed}
        prim_ops = {name.qualified for name in needed} & self.built_ins().overloads
        self._from_others = prim_ops.union(name.qualified for name in needed & others.keys())

    def capabilities(self, build: Build[RegisteredOperator]) -> Capabilities:
        found, unpruned = super().capabilities(build), self.options.get(UNPRUNED)
        prim_ops = list(map(OperatorName.split, self.built_ins().overloads))
        if "prim_ops" not in unpruned:
            prim_ops = needed_prim_ops(build.selection, prim_ops)
        if "dtypes" in unpruned:
            limits = {name: each._replace(dtypes=None) for name, each in found.limits.items()}
            found = found._replace(limits=limits)
        operators = set(found.operators) - self._unchecked
        return found._replace(operators=operators, prim_ops=[name.qualified for name in prim_ops])

    def check(self, build: Build[RegisteredOperator]) -> None:
        super().check(build)
        options, report = self.options, self.report
        for model in build.selection.inputs:
            if model.has_inline_weights:
                report.add(
                    options.model_severity,
                    "this model has its weights in 'constant_buffer', a layout that ExecuTorch's "
                    "CMake build does not load",
                    Position(model.label),
                    "export it again, or use --target direct",
                )
            if _plan_may_be_wrong(model):
                from codegen.targets.executorch.interpreter.programs import check_memory_plan

                check_memory_plan(model, self.index, report)
        included = set(build.kernel_sources.needed)
        for name, paths in _registered_by_sources(build).items():
            # The generated code can skip an operator that is registered already, but only if a
            # single file may register it and a generated file #includes that file.
            if not options.get(MANUAL_REGISTRATION) and (paths[1:] or paths[0] not in included):
                report.add(
                    options.model_severity,
                    f"this file may register {quoted(name.qualified)} too, aborting the app",
                    Position(paths[0]),
                    *(Note("this file may also register it", Position(path)) for path in paths[1:]),
                    "if it does, name the operator in --provided",
                )
        if reason := why_not_sized(build):
            message = f"the registry keeps its default size: {reason.message}"
            report.add("note", message, reason.position)

    def methods(self, build: Build[RegisteredOperator]) -> Iterable[MethodReport]:
        from codegen.targets.executorch.interpreter.programs import describe_methods

        return describe_methods(build, self.index, self.report)

    def files(self, build: Build[RegisteredOperator]) -> list[SourceFile]:
        registered = _registered_by_sources(build)
        calls_after: dict[str, list[str]] = {}
        if not self.options.get(MANUAL_REGISTRATION):
            included = set(build.kernel_sources.needed)
            registered = {name: paths for name, paths in registered.items() if paths[0] in included}
            for name, paths in registered.items():
                calls_after.setdefault(paths[0], []).append(deferred_registrar(name))
        files = [
            *wrapper_files(build, self.options, registered.keys()),
            *kernel_files(build, self.dtypes.opaque_operators(build), calls_after),
            *runtime_headers(build),
        ]
        if self.options.get(OTHERS_MAY_PROVIDE):  # For cmake/check_operators.py.
            names = "".join(f"{name}\n" for name in sorted(self._from_others))
            files.append(SourceFile("operators_from_others.txt", "", data=names.encode()))
        else:  # In the other case, ExecuTorch's gen_selected_max_kernel_num may write this file.
            files.append(NESTED_REGISTRY_HEADER)
        return files


def _plan_may_be_wrong(model: SelectionInput) -> bool:
    """Whether a program has a `cond`, a loop, a call from `run_reinplace_pass`, or dim orders."""
    names = {request.name.name for request in model.requests} if model.read_program else set()
    is_in_place = any(name.endswith("_") for name in names - {"copy_"})
    calls = (call for request in model.requests for call in request.calls or ())
    orders = {meta.dim_order for call in calls for meta in call.key} if names else set()
    is_reordered = any(list(order) != sorted(order) for order in orders)
    return model.has_moves or is_in_place or is_reordered or "et_copy_index" in names


def _registered_by_sources(build: Build[RegisteredOperator]) -> dict[OperatorName, list[str]]:
    """Maps each selected operator to the user's C++ files that may register it a second time."""
    ours = {b.function.name for b in build.bindings if any(k.key is None for k in b.kernels)}
    found: dict[OperatorName, list[str]] = {}
    for path, registrations in build.kernel_sources.registrations.items():
        for name in sorted(registrations.operators & ours):
            found.setdefault(name, []).append(path)
    return found
