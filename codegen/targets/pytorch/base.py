"""The base class of the targets that run inside PyTorch."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from codegen.diagnostics import Report
from codegen.model.function import Operator
from codegen.model.kernel_sources import SourceSettings
from codegen.operators.schema_index import SchemaIndex
from codegen.options import Options
from codegen.targets.protocol import BindingT, CMakeSettings, Target
from codegen.targets.shared_flags import MANUAL_REGISTRATION
from codegen.targets.source_file import SourceFile
from codegen.targets.user_kernels import UserKernels

FOR_EXECUTORCH = "for ExecuTorch, pass --target executorch and --kernels"


class PyTorchTarget(Target[BindingT]):
    """A target whose operators come from schema files.

    `only_custom` is passed on to `SchemaIndex`, and `kernel_options` to `UserKernels`.
    """

    index: SchemaIndex
    cmake_script = "cxx20.cmake"  # Relative to this folder.

    def __init__(
        self, options: Options, report: Report, only_custom: bool = False, **kernel_options: bool
    ) -> None:
        super().__init__(options, report, SchemaIndex(options, report, only_custom))
        # True for `codegen.load` and wheels, which #include each user source in a generated file.
        self.includes_sources = options.python_module is not None
        self.entry_point = options.get(MANUAL_REGISTRATION)
        settings = SourceSettings(options.sources, self.includes_sources)
        self.user_kernels = UserKernels(self, settings, **kernel_options)

    @cached_property
    def custom_operators(self) -> list[Operator]:
        """Every usable custom operator, whether it is selected or not."""
        return list(map(self.user_kernels.with_signatures, self.index.custom_operators()))

    def files_read(self) -> list[str]:
        return [*super().files_read(), *self.user_kernels.files_read]

    def cmake_settings(
        self, files: Sequence[SourceFile], selected_later: Sequence[str] | None
    ) -> CMakeSettings:
        scripts = [Path(__file__).parent / name for name in ("library.cmake", self.cmake_script)]
        return CMakeSettings("ATen", "torch", scripts)
