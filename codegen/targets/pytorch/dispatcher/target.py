"""The dispatcher target: registers custom operators with PyTorch."""

from collections.abc import Sequence
from typing import NamedTuple

from codegen.cpp.literals import comment, string_literal
from codegen.diagnostics import Report
from codegen.model.function import NativeFunction, Operator
from codegen.model.kernels import Call
from codegen.model.schema import OperatorName
from codegen.options import Options
from codegen.runtimes import RuntimeOperators, pytorch_operators
from codegen.targets.declarations import KernelDeclaration
from codegen.targets.protocol import Build, Reason, Refusal
from codegen.targets.pytorch.aten_kernels import aten_table, call_chain
from codegen.targets.pytorch.base import PyTorchTarget
from codegen.targets.pytorch.devices import needs_device_check
from codegen.targets.pytorch.dispatch_table import DispatchTable
from codegen.targets.pytorch.dispatcher.registrations import derivative_check, registrations
from codegen.targets.pytorch.kernel_header import check_custom_kernels, custom_headers
from codegen.targets.pytorch.libtorch_schemas import for_libtorch, why_libtorch_refuses
from codegen.targets.pytorch.python_module.module import python_module
from codegen.targets.source_file import OperatorRow, SourceFile, source_stub, support_files
from codegen.targets.stack import StackSlot, ivalue_slots

_REGISTRATION_FILE, _STUB = "RegisterCustomOps.cpp", "custom/kernel_source.cpp.j2"
_SUPPORT = ("Autograd", "Boxing", "Devices", "Dispatch", "Tensors", "Tracing", "Writes")


class DispatcherBinding(NamedTuple):
    function: NativeFunction
    kernels: DispatchTable
    checks_devices: bool

    def callees(self) -> list[KernelDeclaration]:
        """Returns the user's kernels. An `autogen` out variant has generated ones instead."""
        kernels = self.kernels.values()
        return [call_chain(k)[-1] if k.copies_into_outs else k.declaration for k in kernels]

    def stack(self) -> list[StackSlot]:
        return ivalue_slots(self.function.func)


class _DefinitionRow(NamedTuple):
    operator: OperatorName
    schema: str
    literal: str
    tags: str
    derivative_check: str


class _KernelRow(NamedTuple):
    operator: OperatorName
    schema: str
    function: str


class DispatcherTarget(PyTorchTarget[DispatcherBinding]):
    def __init__(self, options: Options, report: Report) -> None:
        super().__init__(options, report, only_custom=True, registers_every_key=True)

    def built_ins(self) -> RuntimeOperators:
        return pytorch_operators(self.index.release())

    def bind(self, operator: Operator, calls: Sequence[Call] | None) -> DispatcherBinding | Refusal:
        operator = self.user_kernels.checked(operator)
        kernels, schema = aten_table(operator), operator.function.func
        if isinstance(kernels, Refusal):
            return kernels
        if problem := why_libtorch_refuses(schema):
            return Refusal(Reason.REFUSED, problem)
        checks_devices = needs_device_check(operator.function, operator.autogen_source)
        return DispatcherBinding(operator.function, kernels, checks_devices)

    def check(self, build: Build[DispatcherBinding]) -> None:
        if not self.options.custom_ops:
            self.report.error("--target dispatcher needs --custom-ops")
        check_custom_kernels(self.custom_operators, self.report)

    def files(self, build: Build[DispatcherBinding]) -> list[SourceFile]:
        definitions: dict[str, list[_DefinitionRow]] = {}
        # Keyed by the user's file (None for RegisterCustomOps.cpp), then (namespace, dispatch key).
        kernels: dict[str | None, dict[tuple[str, str], list[_KernelRow]]] = {None: {}}
        functions = [binding.function for binding in build.bindings]
        functional = {f.name.bare for f in functions if f.func.kind == "functional"}
        includes_sources = self.includes_sources
        for function, table, checks_devices in build.bindings:
            name, schema = function.name, comment(str(function))
            literal = string_literal(for_libtorch(function.func))
            check = derivative_check(function, table)
            definition = _DefinitionRow(name, schema, literal, _tags(function, functional), check)
            definitions.setdefault(name.namespace, []).append(definition)
            own = registrations(function, table, checks_devices, includes_sources)
            for key, expression, source in own:
                rows = kernels.setdefault(source, {}).setdefault((name.namespace, key), [])
                rows.append(_KernelRow(name, schema, expression))
        ours = dict(sorted(kernels[None].items()))
        context = {
            "definitions_by_library": dict(sorted(definitions.items())),
            "kernels_by_library_and_key": ours,
            "entry_point": self.entry_point,
        }
        macros: dict[str, Sequence[OperatorRow]] = {
            "definitions": [row for rows in definitions.values() for row in rows],
            "kernels": [row for rows in ours.values() for row in rows],
        }
        stubs = [
            source_stub(index, path, _STUB, kernels=sorted(kernels.get(path, {}).items()))
            for index, path in enumerate(self.options.sources if includes_sources else ())
        ]
        if module := self.options.python_module:
            stubs.append(python_module(module, functions, build.python_kernels))
        return [
            SourceFile(_REGISTRATION_FILE, f"dispatcher/{_REGISTRATION_FILE}.j2", context, macros),
            *support_files("dispatcher", *(f"CustomOps{name}.h" for name in _SUPPORT)),
            *custom_headers(self.custom_operators, build.python_kernels, includes_sources),
            *stubs,
        ]


def _tags(function: NativeFunction, functional: set[str]) -> str:
    """Returns the operator's tags as a C++ expression, or "" if it has none."""
    schema = function.func
    names = ", ".join(f"at::Tag::{tag}" for tag in sorted(function.tags - {"out", "inplace"}))
    tags = f"{{{names}}}"
    returned = [result.annotation for result in schema.returns]
    written = [argument.annotation for argument in schema.arguments if argument.is_write]
    # torch allows the tags `out` and `inplace` only if the mutated tensors are the results.
    returns_its_writes = returned == written and all(not r.type.suffixes for r in schema.returns)
    # Also omit both tags if a functional overload exists. Inductor would replace calls of that
    # overload with the tagged one, which fails on dynamic shapes in torch 2.13.
    if returns_its_writes and function.name.bare not in functional:
        for tag in sorted(function.tags & {"out", "inplace"}):
            tags = f"aten_codegen::with_{tag}_tag({tags})"
    return "" if tags == "{}" else tags
