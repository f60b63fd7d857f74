"""The headers that make ExecuTorch compile only the needed prim ops and registry slots."""

import re
from typing import NamedTuple

from codegen.diagnostics import Note, Position
from codegen.model.schema import OperatorName
from codegen.operators.provided import ProvidedOperators
from codegen.runtimes import executorch_operators
from codegen.selection.requests import Selection
from codegen.targets.executorch.binding import RegisteredOperator
from codegen.targets.protocol import Build
from codegen.targets.source_file import SourceFile

_REGISTRY_HEADER = "selected_max_kernel_num.h"
# operator_registry.cpp includes that header only by this path, so this file forwards to it.
NESTED_REGISTRY_HEADER = SourceFile(
    f"executorch/runtime/kernel/{_REGISTRY_HEADER}", "executorch/nested_max_kernel_num.h"
)
# Kept if no prim op is needed, because some compilers refuse the runtime's array if it is empty.
_SMALLEST_PRIM_OP = OperatorName("aten", "sym_numel")


class _RegistrySize(NamedTuple):
    kernels: int
    selected_prim_ops: int
    all_prim_ops: int
    provided_files: int  # The number of kernel files in --provided.


def why_not_sized(build: Build[RegisteredOperator]) -> Note | None:
    """Returns why a selective build cannot shrink the kernel registry's array, or else None."""
    if build.selection.selector.include_all_operators:
        return None
    if _kernel_count(build.provided) is None:
        text = "the number of provided kernels is unknown; give --provided a kernel file"
        return Note(text, Position("--provided"))
    places = (each.uncounted for each in build.kernel_sources.registrations.values())
    place = next(filter(None, places), None)
    return place and Note("this code may register any number of kernels", place)


def runtime_headers(build: Build[RegisteredOperator]) -> list[SourceFile]:
    """Returns the headers that ExecuTorch's register_prim_ops.cpp and registry read."""
    built_in = list(map(OperatorName.split, executorch_operators().overloads))
    prim_ops, size = needed_prim_ops(build.selection, built_in), None
    if not (build.selection.selector.include_all_operators or why_not_sized(build)):
        kernels = sum(len(each.kernels) for each in build.bindings)
        kernels += sum(each.count for each in build.kernel_sources.registrations.values())
        kernels += _kernel_count(build.provided) or 0
        size = _RegistrySize(
            kernels, len(prim_ops), len(built_in), len(build.provided.kernel_files)
        )
    macros = {"macros": sorted(map(_macro, prim_ops)), "filler": _macro(_SMALLEST_PRIM_OP)}
    return [
        SourceFile("selected_prim_ops.h", "executorch/selected_prim_ops.h.j2", macros),
        SourceFile(_REGISTRY_HEADER, f"executorch/{_REGISTRY_HEADER}.j2", {"size": size}),
    ]


def _kernel_count(provided: ProvidedOperators) -> int | None:
    """Returns how many kernels other code registers, or None if that is not known.

    `--provided` lists what other code registers. A kernel file there gives a count. An operator's
    name does not, because the library that registers it may register any number of other kernels.
    """
    files = provided.kernel_files
    operators = [file.definition(name).operator for file in files for name in file.names(None)]
    if provided.has_plain_names or not all(operators):
        return None
    return sum(len(operator.kernels) or 1 for operator in operators if operator)


def needed_prim_ops(selection: Selection, built_in: list[OperatorName]) -> list[OperatorName]:
    """Returns the selected prim ops, or all if the user gave lists and none selects a prim op."""
    lists = [each for each in selection.inputs if not each.is_from_a_model and each.requests]
    requests = (request for each in lists for request in each.requests)
    is_known = not lists or any(r.covers(name) for r in requests for name in built_in)
    return list(filter(selection.wants, built_in)) if is_known else built_in


def _macro(name: OperatorName) -> str:
    return re.sub(r"[\W_]+", "_", f"INCLUDE_{name.qualified}").upper()
