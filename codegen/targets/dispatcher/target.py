"""The dispatcher target: registers custom operators with PyTorch."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from typing_extensions import override

from codegen.cpp.literals import comment, string_literal, utf8
from codegen.model.function import AtenRole, NativeFunction, Operator
from codegen.model.kernels import Call
from codegen.model.schema import Argument, FunctionSchema, OperatorName
from codegen.model.types import Atom, Default
from codegen.runtimes import Runtime
from codegen.targets.custom_kernels import (
    DispatchTable,
    check_custom_kernels,
    custom_headers,
    dispatch_table,
)
from codegen.targets.declarations import KernelDeclaration
from codegen.targets.files import EntryPoint, SourceFile
from codegen.targets.protocol import Build, Reason, Refusal, Target
from codegen.targets.stack import StackSlot, ivalue_slots

_REGISTRATION_FILE = "RegisterCustomOps.cpp"

# libtorch parses schemas with TorchScript's lexer, at load time, and aborts on these.
_TORCHSCRIPT_KEYWORDS = frozenset(
    """and as assert break class continue def del elif Ellipsis else False for global if import in
    is None NoneType not or pass raise return True while with""".split()  # noqa: SIM905
)


class DispatcherBinding(NamedTuple):
    function: NativeFunction
    kernels: DispatchTable

    def callees(self) -> list[KernelDeclaration]:
        return list(self.kernels.values())

    def stack(self) -> list[StackSlot]:
        return ivalue_slots(self.function.func)


class _DefinitionRow(NamedTuple):
    operator: OperatorName
    schema: str
    literal: str
    tags: str


class _KernelRow(NamedTuple):
    operator: OperatorName
    schema: str
    address: str


class DispatcherTarget(Target[DispatcherBinding]):
    runtime = Runtime.LIBTORCH
    aten_role = AtenRole.REGISTERED_ALREADY

    @override
    def bind(self, operator: Operator, calls: Sequence[Call] | None) -> DispatcherBinding | Refusal:
        kernels, schema = dispatch_table(operator), operator.function.func
        if isinstance(kernels, Refusal):
            return kernels
        words = {*schema.name, *(item.name for item in (*schema.arguments, *schema.returns))}
        if clashes := sorted(words & _TORCHSCRIPT_KEYWORDS):
            return Refusal(Reason.REFUSED, f"the dispatcher cannot parse the name '{clashes[0]}'")
        return DispatcherBinding(operator.function, kernels)

    @override
    def check(self, build: Build[DispatcherBinding]) -> None:
        if not self.options.custom_ops:
            self.report.error("--target dispatcher needs --custom-ops")
        check_custom_kernels(build, self.report)

    @override
    def files(self, build: Build[DispatcherBinding]) -> list[SourceFile]:
        definitions: dict[str, list[_DefinitionRow]] = {}
        kernels: dict[tuple[str, str], list[_KernelRow]] = {}
        functions = [binding.function for binding in build.bindings]
        functional = {f.name.bare for f in functions if f.func.kind == "functional"}
        for binding in build.bindings:
            function = binding.function
            name, schema = function.name, comment(str(function))
            tags = ", ".join(f"at::Tag::{tag}" for tag in sorted(_tags(function, functional)))
            definition = _DefinitionRow(
                name, schema, string_literal(_for_libtorch(function.func)), tags
            )
            definitions.setdefault(name.namespace, []).append(definition)
            for key, kernel in binding.kernels.items():
                row = _KernelRow(name, schema, kernel.address)
                kernels.setdefault((name.namespace, key), []).append(row)
        context = {
            "definitions_by_library": dict(sorted(definitions.items())),
            "kernels_by_library_and_key": dict(sorted(kernels.items())),
            "entry_point": EntryPoint.parse(self.options.manual_registration),
        }
        template = f"dispatcher/{_REGISTRATION_FILE}.j2"
        file = SourceFile(
            _REGISTRATION_FILE,
            template,
            context,
            {
                "definitions": [row for rows in definitions.values() for row in rows],
                "kernels": [row for _, rows in sorted(kernels.items()) for row in rows],
            },
        )
        return [file, *custom_headers(build)]


def _tags(function: NativeFunction, functional: set[str]) -> frozenset[str]:
    """Returns the tags to register. `out` and `inplace` promise more than some schemas keep."""
    schema = function.func
    if function.name.bare in functional:
        # Inductor would call the tagged variant instead, and in torch 2.13 fail on dynamic shapes.
        return function.tags - {"out", "inplace"}
    returned = [result.annotation for result in schema.returns]
    written = [argument.annotation for argument in schema.arguments if argument.is_write]
    keeps_promise = returned == written and all(not r.type.suffixes for r in schema.returns)
    return function.tags if keeps_promise else function.tags - {"out", "inplace"}


def _for_libtorch(schema: FunctionSchema) -> str:
    """Prints a schema with values for defaults, because libtorch knows fewer names and escapes."""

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
