"""Finds the globals and closure variables that a Python function uses, from its bytecode."""

import dis
from collections.abc import Iterator
from itertools import takewhile
from types import CodeType, FunctionType
from typing import Literal, NamedTuple

from codegen.diagnostics import Position

UNBOUND = object()
_GLOBAL_READS = ("LOAD_GLOBAL", "LOAD_NAME", "LOAD_FROM_DICT_OR_GLOBALS")
_ATTRIBUTE_READS = ("LOAD_ATTR", "LOAD_METHOD")
_CELL_READS = ("LOAD_DEREF", "LOAD_CLASSDEREF", "LOAD_FROM_DICT_OR_DEREF")


class NameUse(NamedTuple):
    kind: Literal["read", "write", "import"]
    name: str  # For a relative import, this includes the leading dots.
    position: Position
    attributes: tuple[str, ...] = ()  # For a read of `config.sizes.ROWS`, ("sizes", "ROWS").


def name_uses(code: CodeType, cells: frozenset[str] | None = None) -> Iterator[NameUse]:
    """Yields each use of a global or closure variable and each import, in nested functions too."""
    cells = frozenset(code.co_freevars) if cells is None else cells & set(code.co_freevars)
    steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
    starts, line = dict(dis.findlinestarts(code)), code.co_firstlineno
    class_attributes = {step.argval for step in steps if step.opname == "STORE_NAME"}
    for index, step in enumerate(steps):
        line = starts.get(step.offset) or line
        operation, name, position = step.opname, step.argval, Position(code.co_filename, line)
        is_global = operation in _GLOBAL_READS and name not in class_attributes
        if is_global or (operation in _CELL_READS and name in cells):
            reads = takewhile(lambda each: each.opname in _ATTRIBUTE_READS, steps[index + 1 :])
            yield NameUse("read", name, position, tuple(read.argval for read in reads))
        elif operation in ("STORE_GLOBAL", "DELETE_GLOBAL") or (
            operation in ("STORE_DEREF", "DELETE_DEREF") and name in cells
        ):
            yield NameUse("write", name, position)
        elif operation == "IMPORT_NAME":
            yield NameUse("import", "." * steps[index - 2].argval + name, position)
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from name_uses(inner, cells)


def value_of(function: FunctionType, name: str) -> object:
    """Returns the current value of a closure variable or a global, or UNBOUND."""
    cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
    try:
        return cells[name].cell_contents if name in cells else function.__globals__[name]
    except (ValueError, KeyError):
        return UNBOUND
