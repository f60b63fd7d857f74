"""A Python function's syntax tree, the names that it can see, and errors with its positions."""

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
        """`enclosing` holds the locals of the defining scope, which string annotations may use."""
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
        """Returns the closure variables, globals and built-ins, with their current values."""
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
        """Returns "file:line" without the folder, so that generated code is relocatable."""
        return f"{os.path.basename(self.path)}:{node.lineno}"

    def fault(
        self, message: str, node: ast.stmt | ast.expr | ast.arg, *notes: Note | str
    ) -> InputError:
        """Returns an error at a node, which quotes the node's source line."""
        text = self._lines[node.lineno - 1].strip()
        line = f"in: {text[:200]} ..." if len(text) > 200 else f"in: {text}"
        return fault(message, self.position(node), line, *notes)


def defining_scope(function: object) -> Mapping[str, object]:
    """Returns the locals of the running frame whose code defines `function`, or {}."""
    code, frame = getattr(function, "__code__", None), inspect.currentframe()
    while frame and not any(constant is code for constant in frame.f_code.co_consts):
        frame = frame.f_back
    return frame.f_locals if frame else {}


@lru_cache(maxsize=4)
def _definitions(text: str) -> dict[tuple[str, int], ast.FunctionDef]:
    """Returns a file's functions, keyed by name and first line, counting decorators."""
    return {
        (node.name, min([node.lineno, *(part.lineno for part in node.decorator_list)])): node
        for node in ast.walk(ast.parse(text))
        if isinstance(node, ast.FunctionDef)
    }


def assignments_in(statements: Iterable[ast.stmt]) -> Counter[str]:
    """Counts the assignments to each name."""
    nodes = (node for statement in statements for node in ast.walk(statement))
    return Counter(n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store))
