"""Adds a check to a wheel's module that raises ImportError where loading would abort Python."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from codegen.extension.trial_load import Registered, WouldAbort, try_in_new_process
from codegen.model.schema import OperatorName
from codegen.output.render import Renderer
from codegen.targets.source_file import SourceFile

_LOAD_CALL = "\ntorch.ops.load_library("


def with_import_check(
    name: str, module_text: str, library: Path, operators: Sequence[OperatorName]
) -> str:
    """Returns the module's text with the check inserted. Raises WouldAbort for a broken library.

    It loads the built library in a child process, to learn what the library registers.
    """
    needed: list[str] = []
    try:
        found = try_in_new_process(name, library, sorted({each.namespace for each in operators}))
    except WouldAbort as error:
        # A missing custom class is not fatal: another package may register it.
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
    before, after = module_text.split(_LOAD_CALL, 1)
    return f"{before}\n\n{Renderer().render([file])[file.name].rstrip()}{_LOAD_CALL}{after}"
