"""Lists the files that are generated for one compiled model."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import PurePath
from typing import NamedTuple
from zlib import crc32

from codegen.cpp.literals import comment
from codegen.diagnostics import quoted
from codegen.targets.executorch.direct.compiling import CompiledMethod, CompiledProgram
from codegen.targets.executorch.direct.model_names import source_names
from codegen.targets.executorch.direct.steps import KernelRow
from codegen.targets.source_file import SourceFile

_MAX_ARRAY_BYTES = 1 << 20  # Smaller weights are a C array. Larger weights use `.incbin`.
_BYTES_IN_A_LINE = 32


class _Model(NamedTuple):
    name: str
    source: str  # The .pte's file name, for comments.
    checksum: str  # Part of each symbol, so that the linker keeps two models of one name apart.
    weights_symbol: str
    weight_bytes: int
    has_delegates: bool
    methods: list[CompiledMethod]
    kernels: list[KernelRow]
    named_data: list[str]


def model_files(
    name: str,
    path: str,
    program: CompiledProgram,
    section: str | None,
    checks: Mapping[str, object],
) -> list[SourceFile]:
    """Returns a model's header, code and weights. `checks` has the variables of core_checks.j2."""
    data = program.weights.data
    model = _Model(
        name,
        comment(quoted(PurePath(path).name)),
        program.checksum,
        f"aten_codegen_weights_{name}_{program.checksum}",
        len(data),
        any(method.delegates for method in program.methods),
        program.methods,
        program.kernels,
        program.named_data,
    )
    # `.incbin` searches the working folder first. The checksum stops it finding other weights.
    is_large, data_file = len(data) > _MAX_ARRAY_BYTES, f"{name}.weights.{crc32(data):08x}.bin"
    weights = {
        "source": model.source,
        "symbol": model.weights_symbol,
        "section": section,
        "alignment": program.weights.alignment,
        "lines": [] if is_large else _lines(data or b"\0"),
        "size": len(data),
        "data_file": data_file,
    }
    calls = [step for each in program.methods for step in each.steps if step.operator.name]
    # `explain` shows the first call to each operator.
    first_calls = list({step.operator: step for step in reversed(calls)}.values())
    header, code, weights_code = source_names(name)
    files = [
        SourceFile(header, "direct/model.h.j2", {"model": model}),
        SourceFile(code, "direct/model.cpp.j2", {"model": model, **checks}, {"steps": first_calls}),
        SourceFile(weights_code, "direct/weights.cpp.j2", weights),
    ]
    return [*files, SourceFile(data_file, "", data=data)] if is_large else files


def _lines(data: bytes) -> list[str]:
    starts = range(0, len(data), _BYTES_IN_A_LINE)
    return [",".join(map(str, data[start : start + _BYTES_IN_A_LINE])) for start in starts]
