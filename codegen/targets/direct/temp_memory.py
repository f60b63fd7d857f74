"""Estimates the temporary memory that a method's calls ask for, which a program does not store."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from typing import NamedTuple

from codegen.diagnostics import Position
from codegen.model.kernel_sources import KernelSources
from codegen.model.program import DelegateCall, KernelCall
from codegen.selection.models.xnnpack import XNNPACK_BACKEND
from codegen.targets.direct.analysis import Analysis, Step
from codegen.targets.direct.tensors import byte_count

# Of ExecuTorch's own kernels in these, only topk asks.
_KNOWN_NAMESPACES = ("aten", "dim_order_ops", "quantized_decomposed")
_KNOWN_BACKENDS = (XNNPACK_BACKEND,)
_TOPK_ITEM_BYTES = 16
_FOR_ALIGNMENT = 64
_MOST_GUESSED = 1 << 26


class TempNeed(NamedTuple):
    size: int
    guessed_for: str = ""  # The operator or delegate, unless the size is known.


def temp_needs(
    analysis: Analysis, sources: KernelSources, in_python: Collection[Position]
) -> Iterator[TempNeed]:
    for step in analysis.steps:
        call, kernel = step.instruction, step.kernel
        if isinstance(call, DelegateCall) and step.name not in _KNOWN_BACKENDS:
            yield _guess(analysis, step)
        if not (isinstance(call, KernelCall) and kernel) or kernel.position in in_python:
            continue
        name = call.operator
        is_known = name.namespace in _KNOWN_NAMESPACES and kernel.name.startswith(
            "torch::executor::"
        )
        if is_known and name.name == "topk":
            sizes, dimension = analysis.tensor(call.stack[0]).sizes, call.stack[2]
            along = analysis.values[dimension].number
            is_fixed = dimension not in analysis.variables and -len(sizes) <= along < len(sizes)
            yield TempNeed(_TOPK_ITEM_BYTES * (sizes[int(along)] if is_fixed else max([1, *sizes])))
        elif name in sources.ask_for_temp if sources.files.get(name) else not is_known:
            yield _guess(analysis, step)


def _guess(analysis: Analysis, step: Step) -> TempNeed:
    sizes = [byte_count(analysis.tensor(i)) for i in step.reads if analysis.is_tensor(i)]
    return TempNeed(min(2 * max(sizes, default=0) + _FOR_ALIGNMENT, _MOST_GUESSED), step.name)
