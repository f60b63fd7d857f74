"""Reads one side of a comparison: an output folder or its capabilities.json, models, or a list."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from codegen.compare import stored
from codegen.diagnostics import Position, Report, fault, opened
from codegen.formats.contents import Detail
from codegen.model.capabilities import Capabilities, KernelLimits
from codegen.model.origin import Origin
from codegen.model.schema import OperatorName
from codegen.operators.aten_schemas import AtenSchemas
from codegen.operators.kernel_file import KernelFile
from codegen.output.manifest import MANIFEST_NAME
from codegen.readers.file_kinds import EntryFile, entry_file_kind
from codegen.readers.text import decode, read_valid_text
from codegen.readers.yaml_reader import read_yaml
from codegen.runtimes import executorch_operators, pytorch_operators
from codegen.selection.requests import Selection
from codegen.selection.selection_reader import SelectionReader
from codegen.targets.executorch.call_needs import dtypes_without_schema
from codegen.targets.executorch.capabilities import unpruned
from codegen.targets.executorch.interpreter.runtime_headers import needed_prim_ops

_HEAD_BYTES = 1 << 16
_EXECUTORCH_TARGETS = ("executorch", "direct", "c")


class Side(NamedTuple):
    """A build, or else what models and lists ask for."""

    build: Capabilities | None = None
    selection: Selection = Selection.unite([])
    kernels: Mapping[str, KernelLimits] = {}  # If the list is a kernel file: its schemas and keys.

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
        built_in = pytorch_operators() if runtime == "PyTorch" else executorch_operators()
        exact = {each.name for each in requests if not each.covers_all_overloads}
        bare = {each.name.bare for each in requests if each.covers_all_overloads}
        prim_ops = {name.qualified for name in exact} & built_in.overloads
        if runtime != "PyTorch":
            names = list(map(OperatorName.split, built_in.overloads))
            kept = needed_prim_ops(selection, names) if is_built else filter(selection.wants, names)
            prim_ops, bare = {name.qualified for name in kept}, bare - built_in.bare_names
        limits = {}
        for name in (name for name in exact if name.qualified not in built_in.overloads):
            calls = selection.calls_of(name)
            limits[name.qualified] = KernelLimits(dtypes=dtypes_without_schema(name, calls, calls))
        if selection.selector.include_all_operators:
            bare.add("*")
        delegates = {name for each in selection.inputs for name in each.delegates}
        return Capabilities(
            "", set(limits), bare, (), {**limits, **self.kernels}, prim_ops, delegates
        )


def read_side(item: str, schemas: AtenSchemas, report: Report) -> Side:
    """Reads a command's argument. `schemas` are read only for a kernel file's `op` entries."""
    path = os.path.join(item, stored.FILE_NAME) if os.path.isdir(item) else item
    if os.path.isfile(path) and (path.endswith(stored.FILE_NAME) or _has_marker(path)):
        return Side(stored.decode(read_valid_text(path), path))
    if os.path.isfile(os.path.join(item, MANIFEST_NAME)):
        hint = "if an older aten-codegen wrote the folder, generate again with the same flags"
        raise fault(f"this output folder has no {stored.FILE_NAME}", Position(item), hint)
    if re.fullmatch(r"\w+::\*", item):
        return Side(Capabilities("", (), patterns=[item]))
    if not os.path.exists(item) and "::" not in item and not set("*?[").intersection(item):
        hint = "an operator's name needs its namespace here, as in 'aten::add.out'"
        raise fault("there is no such file or folder", Position(item or "''"), hint)
    findings = Report()
    reader = SelectionReader(findings, "error", detail=Detail.CALLS)
    selection = reader.read_items([item], "compare")
    report.extend(each for each in findings if each.severity != "note" or "skip" in each.message)
    has_a_model = any(each.kind == "model" for each in selection.inputs)
    is_empty = not (has_a_model or selection.requests or selection.selector.include_all_operators)
    if is_empty and not findings.failed:  # It may be what a failed export has left.
        raise fault("this is neither a model nor a build, and names no operator", Position(item))
    is_kernel_file = not has_a_model and entry_file_kind(item) is EntryFile.KERNELS
    return Side(None, selection, _kernels_in(item, schemas, report) if is_kernel_file else {})


def _kernels_in(path: str, schemas: AtenSchemas, report: Report) -> dict[str, KernelLimits]:
    file, limits = KernelFile(read_yaml(path), schemas, report), {}
    for name in file.names(None):
        operator, diagnostics = file.definition(name)
        report.extend(diagnostics)
        if operator:
            limits[name.qualified] = unpruned(operator.function, operator.kernels)
    return limits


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
