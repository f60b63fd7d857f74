"""What a model reader finds."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import BinaryIO, NamedTuple

from codegen.model.kernels import Call


class DamagedModel(Exception):
    """The file is of a known format, but does not hold together."""


class ModelFile(NamedTuple):
    """What a model reader is given."""

    path: str
    stream: BinaryIO
    with_calls: bool  # Whether the arguments of each call are wanted too.


class ModelContents(NamedTuple):
    operators: Sequence[str]  # Qualified names.
    delegates: Sequence[str] = ()  # The back ends that run parts of the model on their own.
    operator_version: int | None = None  # Only where old versions get upgraders.
    calls: Mapping[str, tuple[Call, ...]] = {}


def operator_name(name: str, overload: str) -> str:
    return f"{name}.{overload}" if overload else name
