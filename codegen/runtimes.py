"""Facts about each runtime and release: its built-in operators, and TorchScript's upgraders."""

import re
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Literal, NamedTuple

from codegen.model.schema import FunctionSchema, OperatorName
from codegen.readers.text import read_text
from codegen.resources import data_folder

Release = tuple[int, ...]
_NEWEST: Release = (1000,)
FIRST_STABLE_RELEASE: Release = (2, 10)  # The first torch whose stable ABI can pass lists.
PRIM_OPS_SINCE_1_4 = frozenset(f"executorch_prim::sym_{op}.Scalar" for op in ("int", "ite", "not"))


class RuntimeOperators(NamedTuple):
    """The operators that a runtime registers itself."""

    overloads: frozenset[str] = frozenset()  # Qualified names.
    bare_names: frozenset[str] = frozenset()  # The names whose overloads are all built in.
    absent: Mapping[str, str] = {}  # Operators that this build or release lacks, with the reason.
    needs: Mapping[str, str] = {}  # For an operator, the optional library that registers it.

    def overloads_of(self, name: OperatorName) -> list[OperatorName]:
        same = (other for other in self.overloads if other.partition(".")[0] == name.bare)
        return sorted(map(OperatorName.split, same))


def data_files() -> list[str]:
    folder = data_folder("yaml") / "runtime"
    return sorted(str(path) for path in folder.iterdir() if path.suffix == ".txt")


@cache
def data_rows(stem: str) -> list[list[str]]:
    """Returns the words of each line of a file in yaml/runtime."""
    lines = read_text(str(data_folder("yaml") / "runtime" / f"{stem}.txt")).splitlines()
    return [line.split() for line in lines if line and not line.startswith("#")]


def _release(text: str) -> Release:
    return tuple(map(int, text.split(".")))


def release_text(release: Release) -> str:
    return ".".join(map(str, release))


def oldest_release(text: str) -> Release:
    """Parses a value of --oldest-torch. Raises ValueError if it is malformed or too old."""
    if not (found := re.fullmatch(r"(\d{1,2}\.\d{1,2})(\.0)?", text, re.ASCII)):
        raise ValueError(f"{text!r} is not a release such as '2.10'")
    if _release(found[1]) < FIRST_STABLE_RELEASE:
        first = release_text(FIRST_STABLE_RELEASE)
        raise ValueError(f"{text} is before {first}, the oldest supported release")
    return _release(found[1])


@cache
def _aten_changes(change: str) -> dict[str, Release]:
    rows = (row for row in data_rows("aten_changes") if row[0] == change)
    return {f"aten::{name}": _release(release) for _, release, *names in rows for name in names}


def aten_change(change: Literal["added", "removed"], schema: FunctionSchema) -> Release | None:
    """Returns the torch release after 2.10, if any, that added or removed this exact schema."""
    name, changes = schema.name.qualified, _aten_changes(change)
    keys = (name, *(f"{name}+{argument.name}" for argument in schema.arguments))
    return max((changes[key] for key in keys if key in changes), default=None)


def release_of(is_defined: Callable[[OperatorName], bool]) -> Release | None:
    """Infers the torch release from the operators that a schema file defines."""
    rows = data_rows("releases")
    # A file that lacks even the oldest release's marker operator does not hold all of ATen.
    if not is_defined(OperatorName.split(rows[0][1])):
        return None
    return next(
        _release(r) for r, marker in reversed(rows) if is_defined(OperatorName.split(marker))
    )


def executorch_release(paths: Iterable[str]) -> Release | None:
    """Returns the release of the ExecuTorch checkout or wheel that one of the paths lies in."""
    for folder in (parent for path in paths for parent in Path(path).absolute().parents):
        for file in (folder / "version.txt", folder / "version.py"):
            is_executorch = file.is_file() and (folder / "kernels" / "portable").is_dir()
            if is_executorch and (found := re.search(r"\b\d\.\d{1,2}(?=\.)", read_text(str(file)))):
                return _release(found[0])
    return None


@cache
def executorch_operators(release: Release | None = None) -> RuntimeOperators:
    """Returns ExecuTorch's prim ops in a release, by default the newest."""
    too_new = PRIM_OPS_SINCE_1_4 if release and release < (1, 4) else frozenset()
    why = "it was added in ExecuTorch 1.4, but the kernel files are from an older release"
    present = _operators(row for row in data_rows("executorch") if row[0] not in too_new)
    return present._replace(absent=dict.fromkeys(too_new, why))


def _operators(rows: Iterable[list[str]]) -> RuntimeOperators:
    """Each row is `NAME`, or `NAME partly` if only some of the name's overloads are built in."""
    rows = list(rows)
    bare_names = frozenset(row[0].partition(".")[0] for row in rows if len(row) == 1)
    return RuntimeOperators(frozenset(row[0] for row in rows), bare_names)


@cache
def pytorch_operators(release: Release | None = None, is_mobile: bool = False) -> RuntimeOperators:
    """Returns the built-ins of libtorch or of a mobile build, by default in the newest release."""
    release = release or _NEWEST
    rows = {row[0]: row for row in data_rows("lite_interpreter")}
    text = "\n".join(["", *rows, ""])
    absent: dict[str, str] = {}
    needs: dict[str, str] = {}

    def matching(patterns: list[str]) -> list[str]:
        if not any("*" in pattern for pattern in patterns):
            return patterns
        return re.findall(rf"\n({'|'.join(patterns).replace('*', '.*')})(?=\n)", text)

    for rule, argument, *patterns in data_rows("mobile"):
        if rule == "before" and release < _release(argument):
            rows |= {name: [name] for name in patterns}
        elif rule == "since" and release < _release(argument):
            why = f"it was added in torch {argument}, but the schemas are from an older release"
            absent |= dict.fromkeys(matching(patterns), why)
        elif rule == "absent" and is_mobile:
            why = f"it is registered by libtorch's {argument} code, which a mobile build omits"
            absent |= dict.fromkeys(matching(patterns), why)
        elif rule == "needs" and is_mobile:
            needs |= dict.fromkeys(matching(patterns), argument)
    present = _operators(row for name, row in rows.items() if name not in absent)
    return present._replace(absent=absent, needs=needs)


@cache
def runtime_namespaces() -> frozenset[str]:
    rows = data_rows("lite_interpreter") + data_rows("executorch")
    return frozenset(row[0].partition("::")[0] for row in rows)


def upgrader_calls(operator_version: int) -> dict[OperatorName, list[OperatorName]]:
    """Maps each operator that changed after this version to the operators its upgrader calls.

    An upgrader is TorchScript code that gives an old model the operator's old behaviour.
    """
    return {
        OperatorName.split(name): [OperatorName.split(call) for call in calls]
        for name, first, last, *calls in data_rows("upgraders")
        if int(first) <= operator_version <= int(last)
    }
