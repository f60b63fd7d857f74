"""The input, the result and the errors that all model readers share."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from enum import IntEnum
from typing import TYPE_CHECKING, Any, BinaryIO, NamedTuple

from codegen.model.kernels import Call, LiteCall
from codegen.model.origin import Origin

if TYPE_CHECKING:  # Saves the import's time in a run that reads no model.
    from codegen.model.program import Program


class DamagedModel(Exception):
    """The file has a known format, but is truncated or inconsistent."""


class NotAModel(Exception):
    """The file has a known format that holds no operators, such as a checkpoint."""

    def __init__(self, what_it_is: str, hint: str) -> None:
        super().__init__(what_it_is)
        self.what_it_is, self.hint = what_it_is, hint


class Detail(IntEnum):
    """How much of a model a reader must decode."""

    OPERATORS = 0  # Only the names of the operators.
    CALLS = 1  # Also the arguments of each call.
    PROGRAM = 2  # Everything that is needed to run the model.


class ModelFile(NamedTuple):
    path: str
    stream: BinaryIO
    detail: Detail


class ModelContents(NamedTuple):
    origin: Origin | None  # None for an archive that only holds other models.
    operators: Sequence[str]  # Qualified names.
    delegates: Sequence[str] = ()  # The backends that run parts of the model on their own.
    operator_version: int | None = None  # A .ptl's version of its operators' semantics.
    calls: Mapping[str, tuple[Call, ...]] = {}  # The distinct calls of each operator.
    lite_calls: Mapping[str, tuple[LiteCall, ...]] = {}
    program: Program | None = None
    # Decodes a .pte whole, whatever the detail was. It may raise DamagedModel.
    read_program: Callable[[], Program] | None = None
    has_moves: bool = False  # Whether a .pte has the move instructions of a `cond`.
    has_inline_weights: bool = False  # Whether a .pte uses the old `constant_buffer` layout.
    packed: Mapping[str, Any] = {}  # The ModelContents of each model in an archive, by its path.


def operator_name(name: str, overload: str) -> str:
    return f"{name}.{overload}" if overload else name


def lite_contents(
    rows: Iterable[tuple[str, str, int]], methods: Iterable[str], operator_version: int
) -> ModelContents:
    """Returns the contents of a .ptl. A row is (method, operator, argument count or -1)."""
    calls: dict[str, dict[LiteCall, None]] = {}
    for method, operator, count in rows:
        known = calls.setdefault(operator, {})
        if count >= 0:
            known[LiteCall(method.removeprefix("__torch__."), count)] = None
    # TorchScript gives a delegated module the class name LoweredModule or LoweredWrapper.
    is_lowered = any(re.search(r"Lowered(?:Module|Wrapper)\b", method) for method in methods)
    return ModelContents(
        Origin.LITE_MODEL,
        list(calls),
        ["a TorchScript backend"] if is_lowered else [],
        operator_version,
        lite_calls={operator: tuple(each) for operator, each in calls.items()},
    )
