"""Decides what the registration file of the dispatcher target holds."""

from __future__ import annotations

from collections.abc import Sequence

from codegen.cpp.literals import comment, string_literal, utf8
from codegen.cpp.names import split_namespace
from codegen.model.function import NativeFunction
from codegen.model.schema import Argument, FunctionSchema
from codegen.model.types import Atom, Default
from codegen.targets.common import SourceFile
from codegen.targets.custom_kernels import CustomOperator, address_of

REGISTRATION_FILE = "RegisterCustomOps.cpp"

# libtorch parses schemas with TorchScript's lexer, at load time, and aborts on these.
_TORCHSCRIPT_KEYWORDS = frozenset(
    """and as assert break class continue def del elif Ellipsis else False for global if import in
    is None NoneType not or pass raise return True while with""".split()  # noqa: SIM905
)


def why_not(function: NativeFunction) -> str:
    schema = function.func
    words = {*schema.name, *(item.name for item in (*schema.arguments, *schema.returns))}
    clashes = sorted(words & _TORCHSCRIPT_KEYWORDS)
    return f"the dispatcher cannot parse the name '{clashes[0]}'" if clashes else ""


def generate(
    operators: Sequence[CustomOperator], manual_registration: str | None
) -> list[SourceFile]:
    definitions: dict[str, list[tuple[str, str, str]]] = {}
    kernels: dict[tuple[str, str], list[tuple[str, str, str]]] = {}
    functional = {f.name.bare for f, *_ in operators if f.func.kind == "functional"}
    for function, by_backend, _, _ in operators:
        name, printed = function.name, comment(str(function))
        tags = ", ".join(f"at::Tag::{tag}" for tag in sorted(_tags(function, functional)))
        schema = string_literal(_for_libtorch(function.func))
        definitions.setdefault(name.namespace, []).append((printed, schema, tags))
        for backend, kernel in by_backend.items():
            row = printed, name.unqualified, address_of(kernel)
            kernels.setdefault((name.namespace, backend), []).append(row)
    namespace, entry_point = split_namespace(manual_registration or "")
    context = {
        "definitions": sorted(definitions.items()),
        "kernels": sorted(kernels.items()),
        "namespace": namespace,
        "entry_point": entry_point,
    }
    return [SourceFile(REGISTRATION_FILE, f"dispatcher/{REGISTRATION_FILE}.j2", context)]


def _tags(function: NativeFunction, functional: set[str]) -> frozenset[str]:
    """`out` and `inplace` follow from a schema's kind, but promise more than some keep."""
    schema = function.func
    if function.name.bare in functional:
        # Inductor would call the tagged variant instead, and in torch 2.13 fail on dynamic shapes.
        return function.tags - {"out", "inplace"}
    returned = [result.annotation for result in schema.returns]
    written = [argument.annotation for argument in schema.arguments if argument.is_write]
    keeps_promise = returned == written and all(not r.type.suffixes for r in schema.returns)
    return function.tags if keeps_promise else function.tags - {"out", "inplace"}


def _for_libtorch(schema: FunctionSchema) -> str:
    """Defaults are spelled by their values, because libtorch knows fewer names and escapes."""

    def respelled(argument: Argument) -> Argument:
        if argument.default is None:
            return argument
        value = argument.default.value
        text = f"[{', '.join(map(_atom, value))}]" if isinstance(value, tuple) else _atom(value)
        return argument._replace(default=Default(text, value))

    return (
        schema.name.unqualified
        + schema._replace(arguments=tuple(map(respelled, schema.arguments))).signature
    )


def _atom(value: Atom) -> str:
    if isinstance(value, str):
        plain = (
            chr(b) if 32 <= b < 127 and chr(b) not in '"\\' else f"\\{b:03o}" for b in utf8(value)
        )
        return f'"{"".join(plain)}"'
    return repr(value)
