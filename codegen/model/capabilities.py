"""What a build can run: its operators with their dtypes, its prim ops and its delegates."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from codegen.model.dtypes import ScalarType


class KernelLimits(NamedTuple):
    """The calls that an ExecuTorch build accepts for one operator."""

    schema: str = ""  # Empty if it is not known.
    dtypes: frozenset[ScalarType] | None = None  # None if no dtype is left out.
    switches_on_scalars: bool = False  # Whether the dtype of a Scalar argument must be kept too.
    keys: frozenset[str] | None = None  # Its kernel keys, or None if a kernel takes every call.


class Capabilities(NamedTuple):
    """The content of an output folder's capabilities.json. Operators have qualified names."""

    target: str
    operators: Collection[str]
    # Names such as `aten::add` and `llama::*` that stand for any operator they match.
    patterns: Collection[str] = ()
    # Names of which `operators` has every overload that the generator knew of; `*` for all names.
    all_overloads: Collection[str] = ()
    limits: Mapping[str, KernelLimits] = {}
    prim_ops: Collection[str] = ()
    delegates: Collection[str] = ()
