"""Headers with which ExecuTorch's sources leave out dtypes, prim ops and registry slots."""

from __future__ import annotations

import re
from collections.abc import Collection
from typing import NamedTuple

from codegen.model.dtypes import ScalarType
from codegen.model.schema import OperatorName
from codegen.targets.executorch.dtype_labels import Dtypes, LabelTable
from codegen.targets.files import SourceFile, support_files

_REGISTRY_HEADER = "selected_max_kernel_num.h"


class RegistrySize(NamedTuple):
    kernels: int
    selected_prim_ops: int
    all_prim_ops: int


class _Mask(NamedTuple):
    bits: str
    names: str


def dtype_headers(table: LabelTable) -> list[SourceFile]:
    others = table.others
    context = {
        "labels": {stem: _mask(dtypes) for stem, dtypes in table.by_stem.items()},
        "others": _mask(others),
        "prunes": table.prunes,
        "dropped": [d.name for d in ScalarType if others is not None and d not in others],
    }
    name = "selected_op_variants.h"
    return [
        SourceFile(name, f"executorch/{name}.j2", context),
        *support_files("executorch", "DtypePruning.h"),
    ]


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


def _mask(dtypes: Dtypes) -> _Mask:
    if dtypes is None:
        return _Mask("~0ULL", "all")
    names = ", ".join(dtype.name for dtype in sorted(dtypes)) or "none"
    return _Mask(hex(sum(1 << dtype for dtype in dtypes)), names)
