"""What ExecuTorch's own kernels do with dtypes, beyond what their arguments show.

tests/unit/targets/dtype_records.txt has the runs that this must cover.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from codegen.model.dtypes import ScalarType
from codegen.model.kernels import LibraryKernel
from codegen.model.schema import OperatorName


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


def habits_of(name: OperatorName, kernels: Iterable[LibraryKernel]) -> Habits:
    """Returns what is known of an operator's kernels. Those of other libraries get more leeway."""
    habits = _HABITS.get(name.plain, Habits())
    is_executorchs = name.namespace == "aten" and all(
        kernel.name.startswith("torch::executor::") for kernel in kernels
    )
    return habits if is_executorchs else habits._replace(may_switch_on_scalars=True)
