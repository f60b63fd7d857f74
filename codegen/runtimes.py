"""What a runtime brings along: operators that no schema file has, and upgraders."""

from __future__ import annotations

from enum import Enum
from functools import cache
from pathlib import Path
from typing import NamedTuple

from codegen.model.schema import OperatorName
from codegen.readers.text import read_text
from codegen.resources import data_folder

_UPGRADERS = "upgraders"


class Runtime(Enum):
    """A runtime, by the stem of its list in yaml/runtime."""

    LITE_INTERPRETER = "lite_interpreter"
    EXECUTORCH = "executorch"


def _data_file(stem: str) -> Path:
    return data_folder("yaml") / "runtime" / f"{stem}.txt"


def data_files() -> list[str]:
    return [str(_data_file(stem)) for stem in (*(r.value for r in Runtime), _UPGRADERS)]


def _lines(stem: str) -> list[str]:
    lines = read_text(str(_data_file(stem))).splitlines()
    return [line for line in lines if line and not line.startswith("#")]


class RuntimeOperators(NamedTuple):
    overloads: frozenset[str]  # Qualified names.
    bare_names: frozenset[str]  # Bare names of which it has every overload.

    def overloads_of(self, name: OperatorName) -> list[OperatorName]:
        same = (other for other in self.overloads if other.partition(".")[0] == name.bare)
        return sorted(map(OperatorName.split, same))


@cache
def runtime_operators(runtime: Runtime) -> RuntimeOperators:
    rows = [line.partition(" ") for line in _lines(runtime.value)]
    bare_names = frozenset(name.partition(".")[0] for name, _, partly in rows if not partly)
    return RuntimeOperators(frozenset(name for name, _, _ in rows), bare_names)


@cache
def runtime_namespaces() -> frozenset[str]:
    names = (name for runtime in Runtime for name in runtime_operators(runtime).bare_names)
    return frozenset(name.partition("::")[0] for name in names)


def upgrader_calls(operator_version: int) -> dict[OperatorName, list[OperatorName]]:
    """Returns what runs in place of each operator that has changed since a model's version."""
    return {
        OperatorName.split(name): [OperatorName.split(call) for call in calls]
        for name, first, last, *calls in map(str.split, _lines(_UPGRADERS))
        if int(first) <= operator_version <= int(last)
    }
