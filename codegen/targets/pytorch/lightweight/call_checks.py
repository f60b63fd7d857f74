"""Checks a `.ptl` model's argument counts against a schema, as the lite interpreter does."""

from collections.abc import Iterator
from itertools import takewhile

from codegen.diagnostics import counted, quoted
from codegen.model.function import NativeFunction
from codegen.model.schema import FunctionSchema
from codegen.selection.requests import Request
from codegen.targets.protocol import Mismatch


def lite_mismatches(function: NativeFunction, request: Request) -> Iterator[Mismatch]:
    """Yields each call in a `.ptl` model whose argument count does not fit the schema."""
    for call in request.lite_calls:
        if text := _count_mismatch(function.func, call.argument_count):
            yield Mismatch(call.method, text)


def _count_mismatch(schema: FunctionSchema, passed: int) -> str:
    """Returns why a call with `passed` arguments does not fit the schema, or "" if it fits."""
    arguments, passes = schema.arguments, f"the call passes {counted(passed, 'argument')}"
    if passed > len(arguments):
        return f"{passes}, but the schema has {len(arguments)}"
    # A call always passes its out arguments. The interpreter never counts argument 0 as an out.
    outs = len(list(takewhile(lambda argument: argument.is_out, reversed(arguments[1:]))))
    if passed < outs:
        return f"{passes}, but the schema has {counted(outs, 'out argument')}"
    for argument in arguments[passed - outs : len(arguments) - outs]:
        if argument.default is None:
            return f"{passes} and omits {quoted(argument.name)}, which has no default"
    return ""
