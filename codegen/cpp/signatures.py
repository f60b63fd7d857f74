"""Builds the C++ signatures of kernels, from which declarations and calls are printed."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

from codegen.cpp.identifiers import KEYWORDS, split_namespace
from codegen.model.schema import Argument, FunctionSchema

TypeOf = Callable[[Argument], str | None]

# A parameter cannot have these names: they are keywords, common macros, or used by generated code.
_TAKEN = KEYWORDS | {"context", "errno", "linux", "unix", "stdin", "stdout", "stderr", "std"}
_MAY_BE_A_MACRO = re.compile(r"[A-Z_][A-Z0-9_]*|u?int\d+_t")


class Signature(NamedTuple):
    result: str
    types: tuple[str, ...]
    names: tuple[str, ...]

    @staticmethod
    def of(schema: FunctionSchema, parameter_type: TypeOf, result_type: TypeOf) -> Signature:
        """Returns a schema's signature. First check with `unsupported` that each type is valid."""
        results = [str(result_type(item)) for item in schema.returns] or ["void"]
        result = results[0] if len(results) == 1 else f"std::tuple<{', '.join(results)}>"
        types = tuple(str(parameter_type(argument)) for argument in schema.arguments)
        return Signature(result, types, safe_names(a.name for a in schema.arguments))

    @property
    def function_type(self) -> str:
        return f"{self.result}({', '.join(self.types)})"

    def declaration(self, name: str, *leading: str) -> str:
        parameters = [f"{type_} {each}" for type_, each in zip(self.types, self.names, strict=True)]
        return f"{self.result} {name}({', '.join([*leading, *parameters])})"


def unsupported(schema: FunctionSchema, parameter_type: TypeOf, result_type: TypeOf) -> list[str]:
    """Returns a phrase, such as "take 'bool[]'", for each type that has no C++ form."""
    taken = [f"take '{a.type}'" for a in schema.arguments if not parameter_type(a)]
    return taken + [f"return '{r.type}'" for r in schema.returns if not result_type(r)]


def safe_names(names: Iterable[str]) -> tuple[str, ...]:
    """Returns the names, with underscores appended to any that C++ may not accept."""
    result = list(names)
    for index, name in enumerate(result):
        if name in _TAKEN or _MAY_BE_A_MACRO.fullmatch(name):
            while name in result:
                name += "_"
            result[index] = name
    return tuple(result)


def kernel_path(yaml_name: str) -> str:
    """Returns a kernel's C++ name: `a::native::f` for `a::f` in YAML, and `a::f` for `::a::f`."""
    if yaml_name.startswith("::"):
        return yaml_name.removeprefix("::")
    namespace, name = split_namespace(yaml_name)
    return f"{namespace or 'at'}::native::{name}"
