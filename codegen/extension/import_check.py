"""Makes a wheel's module check, before it loads its library, that torch will not abort."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from codegen.extension.trial_load import Registered, WouldAbort, try_in_new_process
from codegen.model.schema import OperatorName
from codegen.output.render import Renderer
from codegen.targets.source_file import SourceFile

_LOADING = "\ntorch.ops.load_library("


def with_import_check(
    name: str, module_text: str, library: Path, operators: Sequence[OperatorName]
) -> str:
    """Only the built library can tell what its sources register. Raises WouldAbort."""
    needed: list[str] = []
    try:
        found = try_in_new_process(name, library, sorted({each.namespace for each in operators}))
    except WouldAbort as error:
        # Another package may register that class.
        found, needed = Registered([], [], []), error.unknown_classes
        if not needed:
            raise
    context = {
        **found._asdict(),
        "operators": sorted({*found.operators, *(each.qualified for each in operators)}),
        "needed_classes": needed,
        "library": repr(library.name),
    }
    file = SourceFile("check", "extension/import_check.py.j2", context)
    before, after = module_text.split(_LOADING, 1)
    return f"{before}\n\n{Renderer().render([file])[file.name].rstrip()}{_LOADING}{after}"
