"""What a model reader finds."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from enum import IntEnum
from typing import Any, BinaryIO, NamedTuple

from codegen.model.kernels import Call, LiteCall
from codegen.model.origin import Origin
from codegen.model.program import Program


class DamagedModel(Exception):
    """The file is of a known format, but does not hold together."""


class NotAModel(Exception):
    """The file is of a known format that names no operators."""

    def __init__(self, what_it_is: str, hint: str) -> None:
        super().__init__(what_it_is)
        self.what_it_is, self.hint = what_it_is, hint


class Detail(IntEnum):
    """How much of a model is wanted."""

    OPERATORS = 0
    CALLS = 1  # The arguments of each call too.
    PROGRAM = 2  # All that it takes to run it.


class ModelFile(NamedTuple):
    """What a model reader is given."""

    path: str
    stream: BinaryIO
    detail: Detail


class ModelContents(NamedTuple):
    origin: Origin | None  # None for an archive that only holds other models.
    operators: Sequence[str]  # Qualified names.
    delegates: Sequence[str] = ()  # The backends that run parts of the model on their own.
    operator_version: int | None = None  # Only where old versions get upgraders.
    calls: Mapping[str, tuple[Call, ...]] = {}
    lite_calls: Mapping[str, tuple[LiteCall, ...]] = {}
    program: Program | None = None
    has_inline_weights: bool = False
    packed: Mapping[str, Any] = {}  # The ModelContents of each model inside it, by its path there.


def operator_name(name: str, overload: str) -> str:
    return f"{name}.{overload}" if overload else name


def lite_contents(
    rows: Iterable[tuple[str, str, int]], methods: Iterable[str], operator_version: int
) -> ModelContents:
    """Takes each call's method, operator and count of arguments, which is negative if unknown."""
    calls: dict[str, dict[LiteCall, None]] = {}
    for method, operator, count in rows:
        known = calls.setdefault(operator, {})
        if count >= 0:
            known[LiteCall(method.removeprefix("__torch__."), count)] = None
    # TorchScript names the class of a delegated module after what it is.
    is_lowered = any(re.search(r"Lowered(?:Module|Wrapper)\b", method) for method in methods)
    return ModelContents(
        Origin.LITE_MODEL,
        list(calls),
        ["a TorchScript backend"] if is_lowered else [],
        operator_version,
        lite_calls={operator: tuple(each) for operator, each in calls.items()},
    )
