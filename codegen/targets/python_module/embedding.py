"""Copies a Python function into a generated module, with what it uses from around it."""

from __future__ import annotations

import ast
import builtins
import dis
import inspect
import textwrap
from collections.abc import Callable, Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any

from codegen.diagnostics import InputError, Position, fault


def factory_of(function: Callable[..., Any], name: str) -> str:
    """Returns the source of a function `name`, which returns a copy of `function`."""
    assert isinstance(function, FunctionType)
    (factory,) = ast.parse(f"@typing.no_type_check\ndef {name}(): ...").body
    assert isinstance(factory, ast.FunctionDef)
    own = function.__name__
    factory.body = [*_definition(own, function, function, {}), ast.Return(ast.Name(own))]
    return ast.unparse(ast.fix_missing_locations(factory))


def _definition(
    name: str, value: object, user: FunctionType, copied: dict[str, object]
) -> list[ast.stmt]:
    if name in copied:
        if copied[name] is not value:
            raise _refusal(user, f"'{name}' means two things in it and what it calls")
        return []
    copied[name] = value
    if isinstance(value, ModuleType):
        return ast.parse(f"import {value.__name__} as {name}").body
    if _is_literal(value):
        return ast.parse(f"{name} = {value!r}").body
    home = "builtins" if vars(builtins).get(name) is value else getattr(value, "__module__", None)
    if isinstance(home, str) and home.partition(".")[0] in ("builtins", "math", "torch"):
        return ast.parse(f"from {home} import {getattr(value, '__name__', name)} as {name}").body
    if not isinstance(value, FunctionType):
        raise _refusal(user, f"it uses '{name}', which is no module, function or plain constant")
    node = _syntax(value)
    node.name, scope = name, _scope(value)
    used = {*_names_in(value.__code__), *_names_in_defaults(node)}
    needed = (_definition(n, scope[n], value, copied) for n in sorted(used) if n in scope)
    return [*(statement for each in needed for statement in each), node]


def _syntax(function: FunctionType) -> ast.FunctionDef:
    try:
        node = ast.parse(textwrap.dedent(inspect.getsource(function))).body[0]
    except (OSError, SyntaxError):
        node = None
    if not isinstance(node, ast.FunctionDef) or node.decorator_list:
        raise _refusal(function, "it is no plain 'def' in a file")
    node.returns = None
    for argument in ast.walk(node):
        if isinstance(argument, ast.arg):
            argument.annotation = None
    return node


def _scope(function: FunctionType) -> dict[str, object]:
    cells = (cell.cell_contents for cell in function.__closure__ or ())
    enclosing = dict(zip(function.__code__.co_freevars, cells, strict=True))
    return {**vars(builtins), **function.__globals__, **enclosing}


def _names_in(code: CodeType) -> Iterator[str]:
    """Those that the code reads from outside, and no attribute's."""
    yield from code.co_freevars
    yield from (i.argval for i in dis.get_instructions(code) if i.opname == "LOAD_GLOBAL")
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from (name for name in _names_in(inner) if name not in code.co_cellvars)


def _names_in_defaults(node: ast.FunctionDef) -> Iterator[str]:
    defaults = filter(None, [*node.args.defaults, *node.args.kw_defaults])
    return (part.id for each in defaults for part in ast.walk(each) if isinstance(part, ast.Name))


def _is_literal(value: object) -> bool:
    try:
        return type(ast.literal_eval(repr(value))) is type(value)
    except (ValueError, SyntaxError):
        return False


def _refusal(function: FunctionType, problem: str) -> InputError:
    code = function.__code__
    message = f"a wheel cannot hold the derivative '{function.__name__}': {problem}"
    hint = "write it as a kernel, or call torch.library.register_autograd in your package"
    return fault(message, Position(code.co_filename, code.co_firstlineno), hint)
