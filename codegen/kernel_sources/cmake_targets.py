"""Reads the description of KERNEL_TARGETS that cmake/AtenCodegenTargetSources.cmake writes.

Each line is a word and a value. `target NAME` starts a target, and these lines describe it:

    folder PATH     the folder of its CMakeLists.txt
    include PATH    a folder of its include path
    source PATH     a file that it compiles
    alone PATH      a C++ source that has compiler flags of its own
    inexact NAME    present if its sources are not all known until the build
"""

import os
from collections.abc import Sequence

from codegen.diagnostics import opened
from codegen.model.kernel_sources import KernelTarget, SourceSettings


def with_targets(settings: SourceSettings, path: str, counts: Sequence[int]) -> SourceSettings:
    """Adds the targets described in `path`. `counts` has each one's number of generated files."""
    with opened(path) as stream:
        lines = [os.fsdecode(line).partition(" ") for line in stream.read().splitlines()]
    described: list[dict[str, list[str]]] = []
    for word, _, value in lines:
        if word == "target":
            described.append({})
        if value:
            described[-1].setdefault(word, []).append(value)
    is_exact = not any("inexact" in each for each in described)
    targets = [
        _target(each, counts[index] if index < len(counts) else None)
        for index, each in enumerate(described)
    ]
    return settings._replace(
        targets=targets,
        knows_all_sources=is_exact,
        severity=settings.severity if is_exact else "warning",
    )


def _target(fields: dict[str, list[str]], unit_count: int | None) -> KernelTarget:
    return KernelTarget(
        name=fields["target"][0],
        folder=fields["folder"][0],
        sources=list(dict.fromkeys(fields.get("source", ()))),
        alone=fields.get("alone", ()),
        includes=list(dict.fromkeys(filter(os.path.isabs, fields.get("include", ())))),
        unit_count=unit_count,
    )
