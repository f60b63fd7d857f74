"""Generates StableOps.h, which has a typed C++ function for each selected ATen operator."""

from collections.abc import Sequence
from typing import NamedTuple

from codegen.cpp import stable
from codegen.cpp.identifiers import KEYWORDS, struct_name
from codegen.cpp.literals import comment
from codegen.cpp.signatures import Signature
from codegen.model.function import NativeFunction
from codegen.model.schema import Argument, OperatorName
from codegen.model.types import BaseType
from codegen.runtimes import Release
from codegen.targets.pytorch.stable.abi_limits import WITH_GENERATORS
from codegen.targets.source_file import SourceFile

_HEADER = "StableOps.h"


class _CallerRow(NamedTuple):
    operator: OperatorName
    schema: str
    name: str
    result: str
    parameters: list[str]
    arguments: tuple[str, ...]


def callers_header(functions: Sequence[NativeFunction], oldest: Release) -> SourceFile:
    rows = [_row(function, oldest) for function in functions]
    return SourceFile(_HEADER, f"stable/{_HEADER}.j2", {"rows": rows}, {"callers": rows})


def _row(function: NativeFunction, oldest: Release) -> _CallerRow:
    def parameter_type(argument: Argument) -> str | None:
        if argument.type.base is BaseType.GENERATOR and oldest < WITH_GENERATORS:
            return "std::nullopt_t"
        type_ = stable.parameter_type(argument)
        return "boxing::OptionalInts" if type_ == f"std::optional<{stable.INT_LIST}>" else type_

    schema, name = function.func, struct_name(function.name)
    signature = Signature.of(schema, parameter_type, stable.result_type)
    parameters = [f"{t} {n}" for t, n in zip(signature.types, signature.names, strict=True)]
    # C++ allows defaults only on trailing parameters, so an out variant gets no defaults.
    for index, argument in reversed(list(enumerate(schema.arguments))):
        if not argument.default:
            break
        parameters[index] += f" = {stable.default_expression(argument)}"
    if name in KEYWORDS:
        name += "_"
    text = comment(schema.qualified)
    return _CallerRow(function.name, text, name, signature.result, parameters, signature.names)
