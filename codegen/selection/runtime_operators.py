"""What a runtime brings along: operators that no schema file has, and upgraders."""

from __future__ import annotations

from functools import cache
from pathlib import Path
from typing import NamedTuple

from codegen.model.schema import OperatorName
from codegen.readers.text import read_text
from codegen.resources import data_folder

LITE_INTERPRETER = "lite_interpreter"
UPGRADERS = "upgraders"


def data_file(stem: str) -> Path:
    return data_folder("yaml") / "runtime" / f"{stem}.txt"


def _lines(stem: str) -> list[str]:
    lines = read_text(str(data_file(stem))).splitlines()
    return [line for line in lines if line and not line.startswith("#")]


class RuntimeOperators(NamedTuple):
    overloads: frozenset[str]  # Qualified names.
    wholly: frozenset[str]  # Bare names of which it has every overload.


@cache
def runtime_operators(runtime: str) -> RuntimeOperators:
    rows = [line.partition(" ") for line in _lines(runtime)]
    wholly = frozenset(name.partition(".")[0] for name, _, partly in rows if not partly)
    return RuntimeOperators(frozenset(name for name, _, _ in rows), wholly)


@cache
def runtime_namespaces() -> frozenset[str]:
    return frozenset(name.partition("::")[0] for name in runtime_operators(LITE_INTERPRETER).wholly)


def upgrader_calls(operator_version: int) -> dict[OperatorName, list[OperatorName]]:
    """For a model of this version: what runs in place of each operator that has changed since."""
    return {
        OperatorName.split(name): [OperatorName.split(call) for call in calls]
        for name, first, last, *calls in map(str.split, _lines(UPGRADERS))
        if int(first) <= operator_version <= int(last)
    }
