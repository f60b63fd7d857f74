"""A Python function's syntax tree, the names that it can see, and errors that point into it."""

import ast
import builtins
import inspect
import os
from collections import ChainMap, Counter
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from types import CodeType, FrameType

from codegen.diagnostics import InputError, Note, Position, fault
from codegen.lang.frontend.captured_names import UNBOUND, value_of

Syntax = ast.stmt | ast.expr | ast.arg


class FunctionSource:
    def __init__(self, function: Callable[..., object], text: str | None = None) -> None:
        """`text` is the source of a function that is not in a file."""
        if not inspect.isfunction(function):
            raise TypeError(f"expected a function, but got {function!r}")
        code = function.__code__
        self.function = function
        self.path = code.co_filename
        frame = defining_frame(code)
        self.enclosing = dict(frame.f_locals if frame else {})  # The locals around the `def`.
        start = Position(self.path, code.co_firstlineno)
        try:
            self._lines = text.splitlines(True) if text else inspect.findsource(code)[0]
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
        cells = {name: value_of(self.function, name) for name in self.function.__code__.co_freevars}
        captured = {name: value for name, value in cells.items() if value is not UNBOUND}
        return ChainMap(captured, self.function.__globals__, vars(builtins))

    def position(self, node: Syntax) -> Position:
        before = self._lines[node.lineno - 1].encode()[: node.col_offset].decode(errors="ignore")
        return Position(self.path, node.lineno, len(before) + 1)

    def place(self, node: Syntax) -> str:
        """Returns "file:line" without the folder, so that no local path is in generated code."""
        return f"{os.path.basename(self.path)}:{node.lineno}"

    def fault(self, message: str, node: Syntax, *notes: Note | str) -> InputError:
        """Returns an error at a node, which quotes the node's source line."""
        text = self._lines[node.lineno - 1].strip()
        line = f"in: {text[:200]} ..." if len(text) > 200 else f"in: {text}"
        return fault(message, self.position(node), line, *notes)


def defining_frame(code: CodeType) -> FrameType | None:
    """Returns the running frame that defines the function with this code, if there is any."""
    frame = inspect.currentframe()
    while frame and not any(constant is code for constant in frame.f_code.co_consts):
        frame = frame.f_back
    return frame


@lru_cache(maxsize=4)
def _definitions(text: str) -> dict[tuple[str, int], ast.FunctionDef]:
    """Returns a file's functions, keyed by name and by the line of the first decorator or `def`."""
    return {
        (node.name, min([node.lineno, *(part.lineno for part in node.decorator_list)])): node
        for node in ast.walk(ast.parse(text))
        if isinstance(node, ast.FunctionDef)
    }


def assignments_in(statements: Iterable[ast.stmt]) -> Counter[str]:
    nodes = (node for statement in statements for node in ast.walk(statement))
    return Counter(n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store))
