"""Checks an operator that the user implements, and reads its kernels' signatures from the C++."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from codegen.diagnostics import closest, quoted
from codegen.model.dispatch_keys import DISPATCH_KEYS
from codegen.model.function import CPU_DISPATCH_KEYS, NativeFunction, Operator
from codegen.model.kernel_sources import SourceSettings
from codegen.model.schema import OperatorName
from codegen.model.types import BaseType

if TYPE_CHECKING:
    from codegen.kernel_sources.index import SourceIndex
    from codegen.kernel_sources.signatures import KernelSignatures
    from codegen.targets.protocol import Target


class UserKernels:
    """Checks the user's C++ kernels for one target.

    With `registers_every_key`, the target registers all dispatch keys, and not only CPU.
    `reads_every_kernel` is explained in kernel_sources/signatures.py.
    """

    def __init__(
        self,
        target: Target[Any],
        settings: SourceSettings,
        registers_every_key: bool = False,
        reads_every_kernel: bool = False,
    ) -> None:
        self._index, self._report = target.index, target.report
        self._is_validating = target.options.check_every_entry
        self._registers_every_key = registers_every_key
        self._signatures: KernelSignatures | None = None
        self.source_index: SourceIndex | None = None  # The user's C++ files, if the run has any.
        if settings.listed or settings.is_searching or settings.includes_listed:
            from codegen.kernel_sources import signatures  # The scanner is slow to import.

            self._signatures = signatures.KernelSignatures(settings, reads_every_kernel)
            self.source_index = self._signatures.index

    @property
    def files_read(self) -> list[str]:
        """The C++ files read, for the depfile. With --kernel-sources this is empty, because the
        depfile gets them from `Plan.kernel_sources`.
        """
        index = self.source_index
        return index.tree.searched if index and not index.settings.is_searching else []

    def with_signatures(self, operator: Operator) -> Operator:
        return self._signatures.with_signatures(operator) if self._signatures else operator

    def checked(self, operator: Operator) -> Operator:
        """Reports bad dispatch keys and kernels, and returns the operator with C++ signatures."""
        self._check_dispatch_keys(operator.function)
        self._check_named_tensors(operator.function)
        operator = self.with_signatures(operator)
        if self._signatures:
            self._signatures.check(operator.function, self._report)
        elif not self._is_validating:
            self._refuse_named_files(operator.function)
        return operator

    def _check_dispatch_keys(self, function: NativeFunction) -> None:
        has_cpu_kernel = any(row.dispatch_key in CPU_DISPATCH_KEYS for row in function.dispatch)
        for row in (row for row in function.dispatch if row.dispatch_key not in DISPATCH_KEYS):
            message = f"unknown dispatch key {quoted(row.dispatch_key)}"
            # Only a likely typo can be an error: any other key may come from a newer PyTorch.
            if similar := closest(row.dispatch_key, DISPATCH_KEYS, cutoff=0.75):
                is_harmless = has_cpu_kernel and not self._registers_every_key
                hint = f"did you mean {quoted(similar[0])}?"
                self._report.add("warning" if is_harmless else "error", message, row.position, hint)
            elif self._registers_every_key:
                hint = "an out-of-tree device uses 'PrivateUse1'"
                self._report.warning(message, row.position, hint)

    def _check_named_tensors(self, function: NativeFunction) -> None:
        for row in function.dispatch:
            is_named = row.dispatch_key == "Named" and self._registers_every_key
            if is_named and self._lacks_named_tensors():
                message = "this release of PyTorch has no dispatch key 'Named'"
                self._report.error(message, row.position)
        items = (*function.func.arguments, *function.func.returns)
        has_dimname = any(item.type.base is BaseType.DIMNAME for item in items)
        if has_dimname and self._lacks_named_tensors():
            message = "this release of PyTorch has no named tensors, and so no 'Dimname'"
            self._report.error(message, function.position, "use 'str' instead")

    def _lacks_named_tensors(self) -> bool:
        marker = OperatorName("aten", "refine_names")
        return self._index.release() is not None and not self._index.aten.overloads(marker)

    def _refuse_named_files(self, function: NativeFunction) -> None:
        """Reports a kernel written as `file.cpp::name` in a run that was given no C++ files."""
        for row in function.dispatch:
            if row.file:
                hint = f'pass it with --sources, or write only "{row.kernel}"'
                self._report.error(f"no source is named {quoted(row.file)}", row.position, hint)
