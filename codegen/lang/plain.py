"""Prepares the arguments of a kernel that runs as plain Python."""

from __future__ import annotations

from copy import copy
from itertools import product
from typing import Any

from codegen.lang.parameters import Leaf, Structure, TensorType


class Elements:
    """A tensor whose elements are Python numbers. Those of a torch tensor are views of it."""

    def __init__(self, tensor: Any) -> None:
        self._tensor = tensor
        self.shape = tuple(tensor.shape)

    def __len__(self) -> int:
        return int(self.shape[0])

    def __getitem__(self, index: object) -> Any:
        return self._tensor[index].item()

    def __setitem__(self, index: object, value: float) -> None:
        self._tensor[index] = value


def prepared(tree: Leaf | Structure, value: Any, is_output: bool) -> Any:
    """`value` as the compiled kernel sees it: with numbers for elements, and zeroed outputs."""
    if isinstance(tree, Leaf):
        if not isinstance(tree.type, TensorType):
            return value
        if is_output:
            for index in product(*map(range, value.shape)):
                value[index] = 0
        return Elements(value)
    if tree.is_sequence:
        pairs = zip(tree.fields.values(), value, strict=True)
        return getattr(value, "_make", tuple)(prepared(*pair, is_output) for pair in pairs)
    record = copy(value)
    for key, field in tree.fields.items():
        object.__setattr__(record, str(key), prepared(field, getattr(value, str(key)), is_output))
    return record
