"""Rules for the dtypes that ExecuTorch's own kernels need, based on a test called the sweep.

The sweep calls each of these kernels with many dtypes, and logs the dtypes that the kernel switches
on. tests/unit/targets/dtype_records.txt has the results, which the rules here must cover. A kernel
that the sweep has run is *swept*; the rules apply to no other kernel.
"""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple

from codegen.model.dtypes import ScalarType
from codegen.model.kernel_sources import OperatorSources
from codegen.model.kernels import LibraryKernel
from codegen.model.schema import OperatorName
from codegen.runtimes import data_rows


class DtypeRules(NamedTuple):
    """What a kernel's dtype switches need, beyond the dtypes of the call's tensors."""

    may_switch_on_scalars: bool = False  # Whether it may switch on the dtype of a Scalar argument.
    non_float_compute_dtype: ScalarType | None = None  # What it converts non-float inputs to.
    extra_stems: tuple[str, ...] = ()  # Other names in its ET_SWITCH_ labels; see dtype_labels.py.


_COMPUTES_IN_FLOAT = DtypeRules(non_float_compute_dtype=ScalarType.Float)
_COMPUTES_IN_DOUBLE = DtypeRules(non_float_compute_dtype=ScalarType.Double)
_XBIT = DtypeRules(extra_stems=("quantized_decomposed::embedding_xbit",))

# Keyed by the operator's name without namespace or overload. "div" also covers `div_`.
_RULES = {
    "_native_batch_norm_legit": DtypeRules(extra_stems=("native_batch_norm_legit_no_training",)),
    "atan2": _COMPUTES_IN_FLOAT,
    "div": _COMPUTES_IN_FLOAT,
    "embedding": DtypeRules(extra_stems=("op_embedding",)),
    "embedding_2bit": _XBIT,
    "embedding_4bit": _XBIT,
    "flip": DtypeRules(extra_stems=("flip_out",)),
    "fmod": _COMPUTES_IN_DOUBLE,
    "full_like": DtypeRules(extra_stems=("scalar_tensor",)),
    "linear": DtypeRules(extra_stems=("mm",)),
    "masked_fill": DtypeRules(may_switch_on_scalars=True),
    "pow": _COMPUTES_IN_DOUBLE,
    "rand": DtypeRules(extra_stems=("randn",)),
    "sigmoid": _COMPUTES_IN_FLOAT,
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
    """Returns why the sweep's results do not apply to these kernels, or "" if they do.

    Without `sources`, only the kernels' names are compared.
    """
    for kernel in kernels:
        if (name.qualified, kernel.name) not in _swept_kernels():
            return f"aten-codegen does not know which dtypes the kernel {kernel.name} uses"
    for path, fingerprint in sorted(sources.fingerprints.items()) if sources else ():
        if fingerprint not in _swept_sources():
            return f"aten-codegen does not know which dtypes this version of {path} uses"
    return ""


def dtype_rules_of(name: OperatorName, kernels: Sequence[LibraryKernel]) -> DtypeRules:
    """Returns an operator's rules. A kernel that is not swept is assumed to switch on Scalars."""
    rules = _RULES.get(name.plain, DtypeRules())
    if why_not_swept(name, kernels) or any(k.name in _SWITCH_ON_SCALARS for k in kernels):
        return rules._replace(may_switch_on_scalars=True)
    return rules
