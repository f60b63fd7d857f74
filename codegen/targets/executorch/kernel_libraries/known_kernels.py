"""What a sweep has shown of ExecuTorch's own kernels. It says nothing of any other.

tests/unit/targets/dtype_records.txt has the calls that the rules must cover.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple

from codegen.model.dtypes import ScalarType
from codegen.model.kernel_sources import OperatorSources
from codegen.model.kernels import LibraryKernel
from codegen.model.schema import OperatorName
from codegen.runtimes import data_rows


class Habits(NamedTuple):
    may_switch_on_scalars: bool = False
    others_compute_in: ScalarType | None = None  # For inputs that are not floating point.
    labels: tuple[str, ...] = ()  # Stems under which it asks, beside its operator's name.


_OTHERS_IN_FLOAT = Habits(others_compute_in=ScalarType.Float)
_OTHERS_IN_DOUBLE = Habits(others_compute_in=ScalarType.Double)
_XBIT = Habits(labels=("quantized_decomposed::embedding_xbit",))

# By the name that an operator shares with its in-place variant.
_HABITS = {
    "_native_batch_norm_legit": Habits(labels=("native_batch_norm_legit_no_training",)),
    "atan2": _OTHERS_IN_FLOAT,
    "div": _OTHERS_IN_FLOAT,
    "embedding": Habits(labels=("op_embedding",)),
    "embedding_2bit": _XBIT,
    "embedding_4bit": _XBIT,
    "flip": Habits(labels=("flip_out",)),
    "fmod": _OTHERS_IN_DOUBLE,
    "full_like": Habits(labels=("scalar_tensor",)),
    "linear": Habits(labels=("mm",)),
    "masked_fill": Habits(may_switch_on_scalars=True),
    "pow": _OTHERS_IN_DOUBLE,
    "rand": Habits(labels=("randn",)),
    "sigmoid": _OTHERS_IN_FLOAT,
}
_SWITCH_ON_SCALARS = ("torch::executor::opt_div_scalar_out", "torch::executor::opt_le_scalar_out")


@cache
def _swept_kernels() -> frozenset[tuple[str, str]]:
    return frozenset((row[0], kernel) for row in data_rows("swept_kernels") for kernel in row[1:])


@cache
def _swept_sources() -> frozenset[str]:
    return frozenset(each for row in data_rows("swept_sources") for each in row[1:])


def why_not_swept(
    name: OperatorName, kernels: Iterable[LibraryKernel], sources: OperatorSources | None = None
) -> str:
    """Returns nothing if the sweep ran these kernels. Without sources, their names tell."""
    for kernel in kernels:
        if (name.qualified, kernel.name) not in _swept_kernels():
            return f"no sweep has run the kernel {kernel.name}"
    for path, fingerprint in sorted(sources.fingerprints.items()) if sources else ():
        if fingerprint not in _swept_sources():
            return f"no sweep has run this version of {path}"
    return ""


def habits_of(name: OperatorName, kernels: Sequence[LibraryKernel]) -> Habits:
    """Returns what is known of an operator's kernels. Others get more leeway."""
    habits = _HABITS.get(name.plain, Habits())
    if why_not_swept(name, kernels) or any(k.name in _SWITCH_ON_SCALARS for k in kernels):
        return habits._replace(may_switch_on_scalars=True)
    return habits
