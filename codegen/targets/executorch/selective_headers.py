"""Headers with which ExecuTorch's sources leave out dtypes, prim ops and registry slots."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping

from codegen.model.dtypes import ScalarType
from codegen.model.schema import OperatorName
from codegen.targets.executorch.dtypes import ALL, labels_of
from codegen.targets.files import SourceFile


def selective_headers(
    dtypes: Mapping[OperatorName, frozenset[int]] | None, prim_ops: Iterable[str], slots: int | None
) -> list[SourceFile]:
    """`dtypes` and `slots` are None if every operator is selected."""
    by_label: dict[str, frozenset[int]] = {}
    for name, needed in (dtypes or {}).items():
        for label in labels_of(name):
            by_label[label] = by_label.get(label, frozenset()) | needed
    variants = {
        "keeps_all": dtypes is None,
        "labels": [(label, *_mask(needed)) for label, needed in sorted(by_label.items())],
        "union": _mask(frozenset().union(*by_label.values()))[0],
    }
    macros = sorted({re.sub(r"[\W_]+", "_", f"INCLUDE_{name}").upper() for name in prim_ops})
    contexts: dict[str, Mapping[str, object]] = {
        "selected_op_variants.h": variants,
        "selected_prim_ops.h": {"macros": macros},
        "selected_max_kernel_num.h": {"slots": slots},
    }
    return [
        SourceFile(name, f"executorch/{name}.j2", context) for name, context in contexts.items()
    ]


def _mask(dtypes: frozenset[int]) -> tuple[str, str]:
    """A bit for each dtype, and their names."""
    if dtypes == ALL:
        return "~0ULL", "all"
    return hex(sum(1 << dtype for dtype in dtypes)), ", ".join(
        ScalarType(d).name for d in sorted(dtypes)
    )
