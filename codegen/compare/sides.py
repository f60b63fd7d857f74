"""Reads one side of a comparison: an output folder or its capabilities.json, models, or a list."""

import os
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from codegen.compare import stored
from codegen.diagnostics import Position, Report, fault
from codegen.formats.contents import Detail
from codegen.model.capabilities import Capabilities, KernelLimits
from codegen.model.origin import Origin
from codegen.model.schema import OperatorName
from codegen.output.manifest import MANIFEST_NAME
from codegen.readers.text import decode, opened, read_valid_text
from codegen.runtimes import executorch_operators, pytorch_operators
from codegen.selection.requests import Selection
from codegen.selection.selection_reader import SelectionReader
from codegen.targets.executorch.call_needs import limits_for_calls
from codegen.targets.executorch.interpreter.runtime_headers import needed_prim_ops

_HEAD_BYTES = 1 << 16
_EXECUTORCH_TARGETS = ("executorch", "direct")


class Side(NamedTuple):
    """A build, or else what models and lists ask for."""

    build: Capabilities | None = None
    selection: Selection = Selection.unite([])

    @property
    def runtime(self) -> str:
        """`ExecuTorch` or `PyTorch`, or empty for a list, which may be for either."""
        if self.build and self.build.target:
            return "ExecuTorch" if self.build.target in _EXECUTORCH_TARGETS else "PyTorch"
        origins = {each.origin for each in self.selection.inputs}
        if Origin.PROGRAM in origins:
            return "ExecuTorch"
        return "PyTorch" if Origin.LITE_MODEL in origins else ""

    def capabilities(self, runtime: str, is_built: bool) -> Capabilities:
        """Returns what the side has, or, unless `is_built`, what it needs.

        Models and lists have what the smallest build for them has.
        """
        if self.build:
            return self.build
        selection = self.selection
        requests = [each for each in selection.requests if selection.wants(each.name)]
        limits: dict[str, KernelLimits] = {}
        if runtime == "PyTorch":  # Its runtime always has all its built-in operators.
            built_in, prim_ops = pytorch_operators(is_mobile=True), set()
        else:
            built_in = executorch_operators()
            names = list(map(OperatorName.split, built_in.overloads))
            kept = needed_prim_ops(selection, names) if is_built else filter(selection.wants, names)
            prim_ops = {name.qualified for name in kept}
        bare = {r.name.bare for r in requests if r.covers_all_overloads} - built_in.bare_names
        exact = {r.name for r in requests if not r.covers_all_overloads}
        for name in (name for name in exact if name.qualified not in built_in.overloads):
            limits[name.qualified] = limits_for_calls(name, selection.calls_of(name))
        if selection.selector.include_all_operators:
            bare.add("*")
        return Capabilities("", set(limits), bare, (), limits, prim_ops, selection.backends)


def read_side(item: str, report: Report) -> Side:
    path = os.path.join(item, stored.FILE_NAME) if os.path.isdir(item) else item
    if os.path.isfile(path) and (path.endswith(stored.FILE_NAME) or _has_marker(path)):
        return Side(stored.decode(read_valid_text(path), path))
    if os.path.isfile(os.path.join(item, MANIFEST_NAME)):
        hint = "if an older aten-codegen wrote the folder, generate again with the same flags"
        raise fault(f"this output folder has no {stored.FILE_NAME}", Position(item), hint)
    if re.fullmatch(r"\w+::\*", item):
        return Side(Capabilities("", (), patterns=[item]))
    if not os.path.exists(item) and "::" not in item and not set("*?[").intersection(item):
        raise fault("there is no such file or folder", Position(item or "''"))
    findings = Report()
    selection = SelectionReader(findings, "error", detail=Detail.CALLS).read_items(
        [item], "compare"
    )
    report.extend(each for each in findings if each.severity != "note" or "skip" in each.message)
    return Side(selection=selection)


def _has_marker(path: str) -> bool:
    with opened(path) as stream:
        return f'"{stored.MARKER}"' in decode(stream.read(_HEAD_BYTES))


def united(first: Capabilities, others: Sequence[Capabilities]) -> Capabilities:
    """Returns what an app has that links all these libraries. The first with an operator wins."""
    parts = [first, *others]

    def all_of(field: str) -> set[str]:
        groups: Iterable[Iterable[str]] = (getattr(part, field) for part in parts)
        return {name for group in groups for name in group}

    return Capabilities(
        first.target,
        all_of("operators"),
        all_of("patterns"),
        all_of("all_overloads"),
        {name: limits for part in reversed(parts) for name, limits in part.limits.items()},
        all_of("prim_ops"),
        all_of("delegates"),
    )
