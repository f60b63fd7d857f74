"""What a runtime brings along: operators that no schema file has, and upgraders."""

from __future__ import annotations

from functools import cache
from pathlib import Path
from typing import NamedTuple

from codegen.model.schema import OperatorName
from codegen.readers.text import read_text
from codegen.resources import data_folder

LITE_INTERPRETER = "lite_interpreter"
EXECUTORCH = "executorch"
_UPGRADERS = "upgraders"


def _data_file(stem: str) -> Path:
    return data_folder("yaml") / "runtime" / f"{stem}.txt"


def data_files() -> list[str]:
    return [str(_data_file(stem)) for stem in (LITE_INTERPRETER, EXECUTORCH, _UPGRADERS)]


def _lines(stem: str) -> list[str]:
    lines = read_text(str(_data_file(stem))).splitlines()
    return [line for line in lines if line and not line.startswith("#")]


class RuntimeOperators(NamedTuple):
    overloads: frozenset[str]  # Qualified names.
    wholly: frozenset[str]  # Bare names of which it has every overload.


NO_OPERATORS = RuntimeOperators(frozenset(), frozenset())


@cache
def runtime_operators(runtime: str) -> RuntimeOperators:
    rows = [line.partition(" ") for line in _lines(runtime)]
    wholly = frozenset(name.partition(".")[0] for name, _, partly in rows if not partly)
    return RuntimeOperators(frozenset(name for name, _, _ in rows), wholly)


@cache
def runtime_namespaces() -> frozenset[str]:
    names = runtime_operators(LITE_INTERPRETER).wholly | runtime_operators(EXECUTORCH).wholly
    return frozenset(name.partition("::")[0] for name in names)


def upgrader_calls(operator_version: int) -> dict[OperatorName, list[OperatorName]]:
    """For a model of this version: what runs in place of each operator that has changed since."""
    return {
        OperatorName.split(name): [OperatorName.split(call) for call in calls]
        for name, first, last, *calls in map(str.split, _lines(_UPGRADERS))
        if int(first) <= operator_version <= int(last)
    }
