"""Runs ExecuTorch's own generator. Its wheel has no templates, so we supply minimal ones."""

from __future__ import annotations

import sys
from pathlib import Path

_TEMPLATES = {
    "RegisterCodegenUnboxedKernels.cpp": """
#include <executorch/runtime/core/exec_aten/util/tensor_util.h>
#include <executorch/runtime/kernel/operator_registry.h>
#include <executorch/runtime/platform/profiler.h>
#include "NativeFunctions.h"
namespace torch::executor {
using executorch::runtime::Span;
namespace internal { using namespace executorch::runtime::internal; }
static Kernel table[] = {
${unboxed_kernels}
};
static auto status = register_kernels(ArrayRef<Kernel>(table, std::end(table)));
}
""",
    "NativeFunctions.h": """
#include <executorch/runtime/kernel/kernel_includes.h>
#include <tuple>
${nativeFunctions_declarations}
""",
    "Functions.h": "",
    "RegisterKernels.h": "",
}


def generator_command(work: Path, schemas: Path, kernels: Path, selector: Path) -> list[object]:
    """Writes the templates, and returns a command that generates into `work`/out."""
    (work / "templates").mkdir(parents=True, exist_ok=True)
    for name, text in _TEMPLATES.items():
        (work / "templates" / name).write_text(text)
    return [
        *(sys.executable, "-m", "executorch.codegen.gen"),
        *flags(work, schemas, kernels, selector),
    ]


def flags(work: Path, schemas: Path, kernels: Path, selector: Path) -> list[str]:
    """Returns the flags that ExecuTorch's CMake passes to its generator."""
    return [
        f"--source-path={work}",
        f"--install-dir={work / 'out'}",
        f"--tags-path={schemas / 'native' / 'tags.yaml'}",
        f"--aten-yaml-path={schemas / 'native' / 'native_functions.yaml'}",
        f"--op-selection-yaml-path={selector}",
        f"--functions-yaml-path={kernels}",
    ]
