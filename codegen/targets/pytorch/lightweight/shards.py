"""Spreads the lightweight target's wrappers and registrations over its files."""

from collections.abc import Sequence
from functools import cache
from hashlib import sha1

from codegen.selection.operator_selector import OperatorSelector
from codegen.targets.pytorch.lightweight.tables import Tables
from codegen.targets.pytorch.lightweight.wrapper import UnboxingWrapper
from codegen.targets.shared_flags import EntryPoint
from codegen.targets.source_file import SourceFile, support_files

_SHARDING_THRESHOLD = 100  # PyTorch's generator shards its output from this many operators on.
_SUPPORT = [f"Unboxing{part}.h" for part in ("Config", "Adapters", "Runtime", "Tables", "Registry")]


def shard_counts(requested: int | None, selector: OperatorSelector) -> tuple[int, int]:
    """Returns the numbers of wrapper files and of registration files. The default is PyTorch's."""
    if requested:
        return requested, requested
    is_large = selector.include_all_operators or len(selector.operators) >= _SHARDING_THRESHOLD
    return (5, 10) if is_large else (1, 1)


def shard_of(root: str, count: int) -> int:
    """Picks a shard as PyTorch does, by hashing torchgen's root name (`add` for `add_.Tensor`)."""
    return _digest(root) % count


@cache
def _digest(root: str) -> int:
    return int.from_bytes(sha1(root.encode(), usedforsecurity=False).digest(), "little")


def sharded_files(
    wrappers: Sequence[UnboxingWrapper], counts: tuple[int, int], entry_point: EntryPoint | None
) -> list[SourceFile]:
    wrapper_count, registration_count = counts
    context: dict[str, object] = {"wrappers": wrappers, "entry_point": entry_point}
    template = "lightweight/UnboxingFunctions.h.j2"
    files = [SourceFile("UnboxingFunctions.h", template, context, {"declarations": wrappers})]
    for index, shard in enumerate(_split(wrappers, wrapper_count)):
        context = {
            "wrappers": shard,
            "roots": sorted({wrapper.root for wrapper in shard if not wrapper.kernel}),
            "has_custom": any(wrapper.kernel for wrapper in shard),
            "holds_runtime": index == 0,
        }
        name, template = f"UnboxingFunctions_{index}.cpp", "lightweight/UnboxingFunctions.cpp.j2"
        files.append(SourceFile(name, template, context, {"definitions": shard}))
    for index, shard in enumerate(_split(wrappers, registration_count)):
        tables = Tables(shard)
        context = {
            "tables": tables,
            "shard": index,
            "shard_count": registration_count,
            "entry_point": entry_point,
        }
        stem = "RegisterCodegenUnboxedKernels"
        name, template = f"{stem}_{index}.cpp", f"lightweight/{stem}.cpp.j2"
        files.append(SourceFile(name, template, context, {"operator_rows": tables.operators}))
    return files + support_files("lightweight", *_SUPPORT)


def _split(wrappers: Sequence[UnboxingWrapper], count: int) -> list[list[UnboxingWrapper]]:
    shards: list[list[UnboxingWrapper]] = [[] for _ in range(count)]
    for wrapper in wrappers:
        shards[shard_of(wrapper.root, count)].append(wrapper)
    return shards
