"""Decides the dtypes of each operator from its calls, the user's flags and its kernels' sources."""

from collections.abc import Sequence

from codegen.diagnostics import Position, Report, did_you_mean, listed, quoted
from codegen.model.dtypes import KeptDtype
from codegen.model.function import NativeFunction
from codegen.model.kernel_sources import KernelSources
from codegen.model.kernels import Call, LibraryKernel
from codegen.model.schema import OperatorName
from codegen.options import Options
from codegen.selection.dtype_requests import read_dtype_requests, read_operator_patterns
from codegen.targets.executorch.binding import RegisteredOperator
from codegen.targets.executorch.dtypes import kept_dtypes
from codegen.targets.executorch.family_flags import KEEP_DTYPES, NARROW_DTYPES
from codegen.targets.executorch.known_kernels import dtype_rules_of, why_not_swept
from codegen.targets.protocol import Build


class DtypeChoice:
    def __init__(self, options: Options, report: Report) -> None:
        self._report, self._severity = report, options.unsupported_severity
        self._kept = read_dtype_requests(options.get(KEEP_DTYPES), report)
        self._narrowed = read_operator_patterns(options.get(NARROW_DTYPES), report)
        self._why_unpruned: dict[OperatorName, str] = {}

    def for_calls(
        self,
        function: NativeFunction,
        kernels: Sequence[LibraryKernel],
        calls: Sequence[Call] | None,
    ) -> tuple[KeptDtype, ...]:
        """Returns the dtypes that the calls need, if the kernels behave like ExecuTorch's own."""
        return kept_dtypes(function.func, calls, dtype_rules_of(function.name, kernels), self._kept)

    def checked_against(
        self, binding: RegisteredOperator, sources: KernelSources
    ) -> RegisteredOperator:
        """Returns the binding widened to all dtypes, unless known_kernels.py recognises its
        kernels' sources or `--narrow-dtypes` names its operator."""
        name = binding.function.name
        kernels = [k for k in binding.kernels if k.position not in sources.in_python]
        code = sources.of_operator.get(name)
        reason = why_not_swept(name, kernels, code)
        if not reason or self._is_narrowed(name):
            return binding
        binding = binding._replace(is_opaque=code is None or code.calls_unknown_code)
        if binding.keeps_all_dtypes:
            return binding
        self._why_unpruned[name] = reason
        return binding._replace(dtypes=(KeptDtype(None, reason),))

    def _is_narrowed(self, name: OperatorName) -> bool:
        return any(pattern.covers(name) for pattern in self._narrowed)

    def opaque_operators(self, build: Build[RegisteredOperator]) -> list[OperatorName]:
        """Returns the operators that run code whose source we lack, which may call any kernel."""
        sources = build.kernel_sources
        scanned = {
            n for n in sources.self_registered if not sources.of_operator[n].calls_unknown_code
        }
        provided = [n for n in build.provided.requested_in(build.selection) if n not in scanned]
        return [
            *(binding.function.name for binding in build.bindings if binding.is_opaque),
            *(name for name in provided if not self._is_narrowed(name)),
        ]

    def check_flags(self, build: Build[RegisteredOperator]) -> None:
        """Reports an operator that the flags name and the build does not have."""
        names = [*(binding.function.name for binding in build.bindings), *build.selection.removed]
        choices = {name.qualified for name in names}
        with_provided = names + build.provided.requested_in(build.selection)
        checks = (KEEP_DTYPES, self._kept, names), (NARROW_DTYPES, self._narrowed, with_provided)
        for flag, patterns, known in checks:
            for pattern in patterns:
                if pattern.operator and not any(map(pattern.covers, known)):
                    message = f"{quoted(pattern.text)} matches no operator in this build"
                    hint = did_you_mean(pattern.text, choices)
                    self._report.add(self._severity, message, Position(flag.name), hint)

    def explain_unpruned(self, build: Build[RegisteredOperator]) -> None:
        """Tells the user which kernels keep all dtypes, and why, since they enlarge the binary."""
        opaque = [name.qualified for name in self.opaque_operators(build)]
        could_prune = self._why_unpruned or not all(b.keeps_all_dtypes for b in build.bindings)
        if opaque and could_prune:
            message = f"no dtypes are pruned, because {listed(opaque)} may call any other kernel"
            self._report.add("note", message, None, "if it calls none, name it in --narrow-dtypes")
        elif self._why_unpruned:
            self._report.add(
                "note",
                f"all dtypes stay in {listed(name.qualified for name in self._why_unpruned)}",
                None,
                next(iter(self._why_unpruned.values())),
                "if their kernels use only their arguments' dtypes, name them in --narrow-dtypes",
            )
