"""Lists the files that are generated for one compiled model."""

from __future__ import annotations

from typing import TYPE_CHECKING
from zlib import crc32

from codegen.targets.executorch.cortex_m import core_checks
from codegen.targets.executorch.direct.compiling import CompiledProgram
from codegen.targets.executorch.model_names import source_names
from codegen.targets.source_file import SourceFile

if TYPE_CHECKING:
    from codegen.targets.executorch.checking.self_tests import SelfTest

_MAX_ARRAY_BYTES = 1 << 20  # Smaller weights are a C array. Larger weights use `.incbin`.
_BYTES_IN_A_LINE = 32


def model_files(model: CompiledProgram, section: str | None, is_strict: bool) -> list[SourceFile]:
    """Returns a model's header, code and weights. `section` is the weights' linker section."""
    name, data = model.name, model.weights.data
    # `.incbin` searches the working folder first, so a checksum makes the file's name unique.
    is_large, data_file = len(data) > _MAX_ARRAY_BYTES, f"{name}.weights.{crc32(data):08x}.bin"
    weights = {
        "source": model.source,
        "symbol": model.weights_symbol,
        "section": section,
        "alignment": model.weights.alignment,
        "lines": [] if is_large else _lines(data or b"\0"),
        "size": len(data),
        "data_file": data_file,
    }
    calls = [step for each in model.methods for step in each.steps if step.operator.name]
    # `explain` shows the first call to each operator.
    first_calls = list({step.operator: step for step in reversed(calls)}.values())
    checks = core_checks([(model.path, model.program)])
    context = {"model": model, "core_checks": checks, "is_strict": is_strict}
    header, code, weights_code = source_names(name)
    files = [
        SourceFile(header, "direct/model.h.j2", {"model": model}),
        SourceFile(code, "direct/model.cpp.j2", context, {"steps": first_calls}),
        SourceFile(weights_code, "direct/weights.cpp.j2", weights),
    ]
    return [*files, SourceFile(data_file, "", data=data)] if is_large else files


def self_test_name(model: str) -> str:
    return f"{model}.self_test.h"


def self_test_file(model: CompiledProgram, test: SelfTest) -> SourceFile:
    method = next(each for each in model.methods if each.name == test.signature.method)
    context = {
        "model": model,
        "method": method,
        "test": test,
        "checksum": crc32(model.weights.data),
    }
    return SourceFile(self_test_name(model.name), "direct/self_test.h.j2", context)


def _lines(data: bytes) -> list[str]:
    starts = range(0, len(data), _BYTES_IN_A_LINE)
    return [",".join(map(str, data[start : start + _BYTES_IN_A_LINE])) for start in starts]
