"""Decides what the files of the lightweight target hold."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from codegen.cpp.aten import parameter_type, result_type
from codegen.cpp.literals import comment
from codegen.cpp.names import KEYWORDS, split_namespace, struct_name
from codegen.diagnostics import Report, quoted
from codegen.model.function import NativeFunction
from codegen.targets.common import SourceFile, check_cpp_names, shard_of, support_files
from codegen.targets.lightweight.tables import Tables

_SHARDING_THRESHOLD = 100
_SUPPORT = ("UnboxingAdapters.h", "UnboxingRuntime.h", "UnboxingTables.h", "UnboxingRegistry.h")
_RESERVED = KEYWORDS | {"Stack"}


class Shards(NamedTuple):
    wrappers: int
    registrations: int

    @staticmethod
    def default(listed_names: int | None) -> Shards:
        """PyTorch's counts, for a selection of so many names, or None for all operators."""
        is_small = listed_names is not None and listed_names < _SHARDING_THRESHOLD
        return Shards(1, 1) if is_small else Shards(5, 10)


class Wrapper(NamedTuple):
    function: NativeFunction
    name: str
    schema: str  # Safe in a comment.
    callee: str
    root: str


def wrapper_name(function: NativeFunction) -> str:
    return struct_name(function.name)


def check(functions: Sequence[NativeFunction], report: Report) -> None:
    """Reports the functions that this target cannot generate."""
    check_cpp_names(functions, wrapper_name, report, _RESERVED)
    for function in functions:
        schema = function.func
        faults = [a for a in schema.arguments if not parameter_type(a)]
        faults += [r for r in schema.returns if not result_type(r)]
        for item in faults:
            role = "take" if item in schema.arguments else "return"
            hint = "give the list a size, as in 'bool[3]'" if str(item.type) == "bool[]" else ""
            message = f"{quoted(function.name)} cannot {role} '{item.type}' in PyTorch's C++"
            report.error(message, function.position, hint)


def generate(
    functions: Sequence[NativeFunction], shards: Shards, manual_registration: str | None
) -> list[SourceFile]:
    wrappers = [_wrapper(function) for function in functions]
    namespace, entry_point = split_namespace(manual_registration or "")
    manual = {"namespace": namespace, "entry_point": entry_point}
    header = {"wrappers": wrappers, **manual}
    files = [SourceFile("UnboxingFunctions.h", "lightweight/UnboxingFunctions.h.j2", header)]
    for index, shard in enumerate(_sharded(wrappers, shards.wrappers)):
        roots = sorted({wrapper.root for wrapper in shard})
        context = {"wrappers": shard, "roots": roots, "holds_runtime": index == 0}
        files.append(_shard_file("UnboxingFunctions", index, context))
    for index, shard in enumerate(_sharded(wrappers, shards.registrations)):
        tables = Tables((w.function.func, w.schema, w.name) for w in shard)
        context = {"tables": tables, "shard": index, "shard_count": shards.registrations, **manual}
        files.append(_shard_file("RegisterCodegenUnboxedKernels", index, context))
    return files + support_files("lightweight", *_SUPPORT)


def _wrapper(function: NativeFunction) -> Wrapper:
    name = wrapper_name(function)
    callee = f"at::_ops::{name}::call"
    return Wrapper(function, name, comment(str(function)), callee, function.root_name)


def _sharded(wrappers: list[Wrapper], count: int) -> list[list[Wrapper]]:
    shards: list[list[Wrapper]] = [[] for _ in range(count)]
    numbers = {root: shard_of(root, count) for root in {wrapper.root for wrapper in wrappers}}
    for wrapper in wrappers:
        shards[numbers[wrapper.root]].append(wrapper)
    return shards


def _shard_file(stem: str, index: int, context: dict[str, object]) -> SourceFile:
    return SourceFile(f"{stem}_{index}.cpp", f"lightweight/{stem}.cpp.j2", context)
