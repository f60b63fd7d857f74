"""Finds the kernels that a source file registers with ExecuTorch itself, without generated code."""

import re

from codegen.diagnostics import Position
from codegen.kernel_sources.entities import Entity, EntityKind
from codegen.kernel_sources.tree import CppFile
from codegen.kernel_sources.uses import Uses, reached_from
from codegen.model.kernel_sources import Registrations
from codegen.model.schema import OperatorName

REGISTERING_MACRO = "EXECUTORCH_LIBRARY"
REGISTERING_FUNCTIONS = {"register_kernel", "register_kernels"}
_OPERATOR = re.compile(r"\w+::\w+(\.\w+)?")
_KNOWN_MACROS = (REGISTERING_MACRO, "ET_", "C10_")  # Of these, only the first registers kernels.


def registrations_in(source: CppFile, uses: Uses) -> Registrations:
    """Counts the uses of EXECUTORCH_LIBRARY, and locates other code that may register kernels."""
    macros = [entity for entity, _ in uses.entities if entity.kind is EntityKind.UNKNOWN_MACRO]
    counted = [entity for entity in macros if entity.tokens[0] == REGISTERING_MACRO]
    unknown = [e for e in macros if not e.tokens[0].startswith(_KNOWN_MACROS)]
    calling = [e for e, _ in uses.entities if not REGISTERING_FUNCTIONS.isdisjoint(e.tokens)]
    in_a_body = [e for e, _ in uses.entities if REGISTERING_MACRO in e.tokens[1:]]
    names = {*map(_name_in, counted)}
    for entity in counted:  # If the operator's name is no string literal, try every literal used.
        if len(entity.tokens) < 5 or not entity.tokens[4].startswith('"'):
            names.update(f"{entity.name}::{literal}" for literal in uses.literals)
    uncounted = None
    if unknown or in_a_body or not REGISTERING_FUNCTIONS.isdisjoint(uses.tokens):
        names.update(uses.literals)
        names.update(map(_name_in, unknown))
        lines = [entity.line for entity in (*calling, *unknown) if entity in source.entities]
        uncounted = Position(source.path, min(lines, default=0))
    operators = frozenset(OperatorName.split(name) for name in names if _OPERATOR.fullmatch(name))
    return Registrations(operators, len(counted), uncounted)


def may_register(source: CppFile) -> bool:
    """A quick test of the text, which is True for every source that registers a kernel."""
    words = (REGISTERING_MACRO, "register_kernel")
    return any(word in file.text for file in source.with_headers for word in words)


def certain_registrations(source: CppFile, uses: Uses) -> dict[OperatorName, Entity]:
    """Returns the operators that the source registers under a literal name, each with its code.

    The name must be in a use of EXECUTORCH_LIBRARY, or in code that `register_kernel` receives.
    """
    found: dict[str, Entity] = {}
    for entity, file in uses.entities:
        if entity.tokens[0] == REGISTERING_MACRO:
            found[_name_in(entity)] = entity
        elif not REGISTERING_FUNCTIONS.isdisjoint(entity.tokens):
            # The kernels may be in a table, and a table may be in a header.
            reached = reached_from(entity.tokens, source).entities
            tables = [each for each, _ in reached if each.may_be_a_variable]
            callers = [entity] if file is source else []
            found |= {name: entity for each in (*callers, *tables) for name in _kernel_names(each)}
    return {OperatorName.split(n): entity for n, entity in found.items() if _OPERATOR.fullmatch(n)}


def _kernel_names(entity: Entity) -> list[str]:
    """Returns each literal that starts an argument list, as in `Kernel("ns::name", function)`."""
    return re.findall(r'[({] "([^"]+)" ,', " ".join(entity.tokens))


def _name_in(macro: Entity) -> str:
    """Returns `ns::name` for `MACRO(ns, "name", function)`."""
    literals = (token[1:-1] for token in macro.tokens if token.startswith('"'))
    return f"{macro.name}::{''.join(literals)}"
