"""Headers with which ExecuTorch's sources leave out prim ops and registry slots."""

from __future__ import annotations

import re
from collections.abc import Collection
from typing import NamedTuple

from codegen.model.schema import OperatorName
from codegen.targets.files import SourceFile

_REGISTRY_HEADER = "selected_max_kernel_num.h"


class RegistrySize(NamedTuple):
    kernels: int
    selected_prim_ops: int
    all_prim_ops: int


def runtime_headers(
    prim_ops: Collection[OperatorName], size: RegistrySize | None
) -> list[SourceFile]:
    """Returns the headers for the runtime's sources. Without a size, the registry keeps its own."""
    macros = {re.sub(r"[\W_]+", "_", f"INCLUDE_{name.qualified}").upper() for name in prim_ops}
    template = f"executorch/{_REGISTRY_HEADER}.j2"
    return [
        SourceFile(
            "selected_prim_ops.h", "executorch/selected_prim_ops.h.j2", {"macros": sorted(macros)}
        ),
        SourceFile(_REGISTRY_HEADER, template, {"size": size}),
        # operator_registry.cpp looks under this path alone.
        SourceFile(
            f"executorch/runtime/kernel/{_REGISTRY_HEADER}", "executorch/nested_max_kernel_num.h"
        ),
    ]
