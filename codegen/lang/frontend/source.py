"""A Python function's syntax tree, the names around it, and errors that point into it."""

from __future__ import annotations

import ast
import builtins
import inspect
import os
from collections import ChainMap, Counter
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import lru_cache

from codegen.diagnostics import InputError, Note, Position, fault


class FunctionSource:
    def __init__(self, function: Callable[..., object], enclosing: Mapping[str, object]) -> None:
        """`enclosing` has the defining scope's names, which annotations in quotes may use."""
        if not inspect.isfunction(function):
            raise TypeError(f"expected a function, but got {function!r}")
        code = function.__code__
        self.function = function
        self.path = code.co_filename
        self.enclosing = dict(enclosing)
        start = Position(self.path, code.co_firstlineno)
        try:
            self._lines = inspect.findsource(code)[0]
        except OSError:
            hint = "define it in a file or a notebook"
            raise fault(f"the source of '{code.co_name}' is not available", start, hint) from None
        definition = _definitions("".join(self._lines)).get((code.co_name, code.co_firstlineno))
        if definition is None:
            raise fault("a kernel or macro must be written with a plain 'def'", start)
        self.definition = definition
        self.assignments = assignments_in(definition.body)

    def surroundings(self) -> Mapping[str, object]:
        """The names that the function captures, with the values that they have now."""
        function = self.function
        captured = {}
        for name, cell in zip(
            function.__code__.co_freevars, function.__closure__ or (), strict=True
        ):
            with suppress(ValueError):  # It has no value yet.
                captured[name] = cell.cell_contents
        return ChainMap(captured, function.__globals__, vars(builtins))

    def evaluate_annotation(self, annotation: object) -> object:
        if not isinstance(annotation, str):
            return annotation
        return eval(annotation, self.function.__globals__, self.enclosing)

    def position(self, node: ast.stmt | ast.expr | ast.arg) -> Position:
        before = self._lines[node.lineno - 1].encode()[: node.col_offset].decode(errors="ignore")
        return Position(self.path, node.lineno, len(before) + 1)

    def place(self, node: ast.stmt | ast.expr) -> str:
        """For generated code, which must not depend on where the file lies."""
        return f"{os.path.basename(self.path)}:{node.lineno}"

    def fault(
        self, message: str, node: ast.stmt | ast.expr | ast.arg, *notes: Note | str
    ) -> InputError:
        text = self._lines[node.lineno - 1].strip()
        line = f"in: {text[:200]}{' ...' * (len(text) > 200)}"
        return fault(message, self.position(node), line, *notes)


def defining_scope(function: object) -> Mapping[str, object]:
    """The locals of the running function in which `function` is written, if there is one."""
    code, frame = getattr(function, "__code__", None), inspect.currentframe()
    while frame and not any(constant is code for constant in frame.f_code.co_consts):
        frame = frame.f_back
    return frame.f_locals if frame else {}


@lru_cache(maxsize=4)
def _definitions(text: str) -> dict[tuple[str, int], ast.FunctionDef]:
    """By name and first line, which is that of the first decorator."""
    return {
        (node.name, min([node.lineno, *(part.lineno for part in node.decorator_list)])): node
        for node in ast.walk(ast.parse(text))
        if isinstance(node, ast.FunctionDef)
    }


def assignments_in(statements: Iterable[ast.stmt]) -> Counter[str]:
    """How many places assign to each name."""
    nodes = (node for statement in statements for node in ast.walk(statement))
    return Counter(n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store))
