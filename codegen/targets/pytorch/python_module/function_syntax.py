"""Finds the source of a Python function, and checks that the function was compiled from it."""

from __future__ import annotations
import __future__

import ast
import linecache
import warnings
from collections.abc import Collection, Iterator
from types import CodeType, FunctionType


def syntax_of(
    function: FunctionType, captured: Collection[str]
) -> ast.FunctionDef | ast.Lambda | str:
    """Returns the function's syntax tree without decorators, annotations and defaults.

    If the function cannot be copied, returns the reason as a string.
    """
    code = function.__code__
    linecache.checkcache(code.co_filename)
    text = "".join(linecache.getlines(code.co_filename))
    if not text:
        return "has no source file"
    tree = _compiled_from(code, text)
    if tree is None:
        return f"does not match the current text of {code.co_filename}"
    nodes = [
        node
        for node in ast.walk(tree)
        if isinstance(node, (ast.FunctionDef, ast.Lambda))
        and getattr(node, "name", "<lambda>") == code.co_name
        and min(n.lineno for n in (node, *getattr(node, "decorator_list", ())))
        == code.co_firstlineno
    ]
    if len(nodes) != 1:
        return "shares its line with another lambda" if nodes else "is an async function"
    (node,) = nodes
    if isinstance(node, ast.FunctionDef):
        node.decorator_list, node.returns = [], None
    node.args.defaults, node.args.kw_defaults = [], [None] * len(node.args.kwonlyargs)
    for argument in ast.walk(node.args):
        if isinstance(argument, ast.arg):
            argument.annotation = None
    parts = list(ast.walk(node))
    declared = {n for part in parts if isinstance(part, ast.Nonlocal) for n in part.names}
    if any(isinstance(part, ast.Global) for part in parts) or declared & {*code.co_freevars}:
        return "declares a 'global' or a 'nonlocal'"
    if not {part.id for part in parts if isinstance(part, ast.Name)} >= {*captured} - {"__name__"}:
        return "uses a name such as '__x', which Python mangles inside a class"
    return node


def _compiled_from(code: CodeType, text: str) -> ast.Module | None:
    """Returns the syntax tree of `text` if compiling it yields `code`, and None otherwise."""
    flags = code.co_flags & __future__.annotations.compiler_flag | ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # Python already warned when it imported the file.
            tree = ast.parse(text)
            # Also try each statement alone, as a notebook compiles it: the bytecode can differ.
            for body in (tree.body, *([statement] for statement in tree.body)):
                whole = compile(ast.Module(body, []), code.co_filename, "exec", flags, True)
                if code in _with_inner_code(whole):
                    return tree
    except (SyntaxError, ValueError):
        pass
    return None


def _with_inner_code(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _with_inner_code(constant)
