"""Groups the needed source files into translation units."""

import os
from collections.abc import Mapping, Sequence

from codegen.diagnostics import Report, counted
from codegen.kernel_sources.tree import CppFile
from codegen.model.kernel_sources import CompiledFile, KernelTarget, SourceSettings, UnitPool

_ALONE = "aten-codegen: compile alone"  # A source with this comment is never in a unity build.


def unit_pools(
    compiled: Mapping[CppFile, CompiledFile], settings: SourceSettings, report: Report
) -> list[UnitPool]:
    """Returns a pool for the files under --kernel-sources, and one for each kernel target."""
    pools = []
    if settings.folders:
        units = _grouped({f: row for f, row in compiled.items() if f.target is None}, settings)
        count = settings.unit_count or max(len(units), 1)
        if len(units) > count:
            needed = counted(len(units), "file")
            message = f"these kernels need {needed}, and --shards allows {count}"
            hint = "raise --shards; in a CMake build, run CMake again to recount the files"
            report.error(message, None, hint)
        pools.append(UnitPool("SelectedKernels", (), _padded(units, count)))
    for index, target in enumerate(settings.targets):
        own = {file: row for file, row in compiled.items() if file.target is target}
        pools.append(_pool_of(target, f"SelectedKernels_{index}", own, settings, report))
    return pools


def _pool_of(
    target: KernelTarget,
    stem: str,
    compiled: Mapping[CppFile, CompiledFile],
    settings: SourceSettings,
    report: Report,
) -> UnitPool:
    # CMake gives the n-th unit the flags of the n-th file in `alone`, whether it is needed or not.
    by_path = {os.path.realpath(file.path): file for file in compiled}
    alone = [by_path.get(os.path.realpath(path)) for path in target.alone]
    reserved = [[compiled[file]] if file else [] for file in alone]
    units = _grouped({f: row for f, row in compiled.items() if f not in alone}, settings)
    count = len(units) if target.unit_count is None else target.unit_count - len(reserved)
    if len(units) > count:
        message = f"more sources of {target.name} are needed than when CMake last ran"
        report.error(message, None, "run CMake again to recount the files")
    return UnitPool(stem, reserved, _padded(units, count))


def _grouped(
    compiled: Mapping[CppFile, CompiledFile], settings: SourceSettings
) -> list[Sequence[CompiledFile]]:
    """Gives each file a translation unit of its own, unless --group-sources merges them."""
    size = settings.group_size or 1
    alone = [[row] for file, row in compiled.items() if _ALONE in file.text]
    others = [row for file, row in compiled.items() if _ALONE not in file.text]
    return [*(others[start : start + size] for start in range(0, len(others), size)), *alone]


def _padded(units: list[Sequence[CompiledFile]], count: int) -> list[Sequence[CompiledFile]]:
    return units + [()] * (count - len(units))
