"""Generates the Python module for custom operators, with a typed function for each operator."""

from __future__ import annotations

import inspect
from collections.abc import Mapping, Sequence
from hashlib import sha256
from typing import TYPE_CHECKING, NamedTuple

from codegen.diagnostics import printable
from codegen.model.function import NativeFunction
from codegen.model.schema import Argument, FunctionSchema
from codegen.model.types import NAMED_CONSTANTS, Atom, BaseType, CustomClass, Default, Type
from codegen.options import PythonModule
from codegen.targets.pytorch.python_module.kernel_registrations import kernel_registrations
from codegen.targets.pytorch.python_module.python_names import (
    identifiers,
    operator_expression,
    packet_expression,
)
from codegen.targets.pytorch.python_module.stable_checks import StableChecks, dispatch_calls
from codegen.targets.source_file import SourceFile

if TYPE_CHECKING:
    from codegen.lang.kernels import PythonKernel

# None for a type that no kernel can take.
TYPE_HINTS: Mapping[BaseType | CustomClass, str | None] = {
    BaseType.TENSOR: "torch.Tensor",
    BaseType.SCALAR: "bool | int | float | complex",
    BaseType.INT: "int",
    BaseType.SYM_INT: "int",
    BaseType.DEVICE_INDEX: "int",
    BaseType.FLOAT: "float",
    BaseType.COMPLEX: "complex",
    BaseType.BOOL: "bool",
    BaseType.SYM_BOOL: "bool",
    BaseType.STR: "str",
    BaseType.DIMNAME: "str",
    BaseType.SCALAR_TYPE: "torch.dtype",
    BaseType.LAYOUT: "torch.layout",
    BaseType.DEVICE: "torch.device | str",
    BaseType.MEMORY_FORMAT: "torch.memory_format",
    BaseType.QSCHEME: "torch.qscheme",
    BaseType.GENERATOR: "torch.Generator",
    BaseType.STORAGE: "torch.UntypedStorage",
    BaseType.STREAM: "torch.Stream",
    BaseType.DIM_VECTOR: None,
    BaseType.CONST_QUANTIZER_PTR: None,
    BaseType.GRAPH_MODULE: None,
}
_NONE = Default("None", None)


class Form(NamedTuple):
    """One signature of a generated function, and the operator call that it makes."""

    parameters: str
    result: str
    call: str


class OutCall(NamedTuple):
    condition: str  # True if the caller passed an out argument.
    call: str


class LengthCheck(NamedTuple):
    """A check that a tuple argument has the declared length."""

    guard: str  # For an optional argument, the prefix `x is not None and `.
    value: str
    length: int


class ModuleFunction(NamedTuple):
    name: str
    docstring: list[str]
    forms: list[Form]  # Several become `typing.overload`s of one function that calls `packet`.
    packet: str  # The expression `torch.ops.namespace.name`.
    out_call: OutCall | None = None
    lengths: Sequence[LengthCheck] = ()


def python_module(
    module: PythonModule,
    functions: Sequence[NativeFunction],
    kernels: Sequence[PythonKernel],
    stable: StableChecks | None = None,
) -> SourceFile:
    name = module.name
    groups: dict[str, list[FunctionSchema]] = {}
    for function in functions:
        groups.setdefault(function.name.bare, []).append(function.func)
    first_names = [schemas[0].name for schemas in groups.values()]
    wanted = [
        head.name
        if head.namespace == name or [other.name for other in first_names].count(head.name) == 1
        else f"{head.namespace}_{head.name}"
        for head in first_names
    ]
    wrappers = [_function(n, s) for n, s in zip(identifiers(wanted), groups.values(), strict=True)]
    for kernel in kernels:
        index = list(groups).index(kernel.name.bare)
        # Use the kernel's own Python signature only if it defines all of the operator's overloads.
        # Otherwise keep the schemas' signatures, and let torch choose the overload.
        if len(groups[kernel.name.bare]) == len(kernel.schemas):
            wrappers[index] = _kernel_function(wrappers[index], kernel)
    rows = kernel_registrations(
        kernels, is_packaged=module.is_standalone, has_meta_kernels=not stable
    )
    described = ascii([rows, [function.func.qualified for function in functions]])
    context = {
        "name": name,
        "functions": wrappers,
        "library": module.library and repr(module.library),
        "kernels": rows,
        "version": module.is_standalone and sha256(described.encode()).hexdigest()[:16],
        "stable": stable,
        "dispatch_calls": dispatch_calls(functions) if stable else [],
    }
    return SourceFile(f"{name}.py", "python/module.py.j2", context)


def _function(name: str, schemas: list[FunctionSchema]) -> ModuleFunction:
    packet = packet_expression(schemas[0].name)
    docstring = [_in_docstring(schema.qualified) for schema in schemas]
    plain, *others = sorted(schemas, key=lambda schema: bool(schema.outs))
    out = others[0] if len(others) == 1 and others[0].outs and not plain.outs else None
    if not out or out.arguments != plain.arguments + out.outs:
        return ModuleFunction(name, docstring, [_form(schema) for schema in schemas], packet)
    # As in torch, an operator and its out variant become one function with optional out arguments.
    outs = [
        argument._replace(
            type=Type(BaseType.TENSOR, (*argument.type.required.suffixes, "?")), default=_NONE
        )
        for argument in out.outs
    ]
    both = _form(plain._replace(arguments=(*plain.arguments, *outs)))
    names = identifiers(argument.name for argument in out.arguments)[len(plain.arguments) :]
    condition = " or ".join(f"{each} is not None" for each in names)
    form = both._replace(call=_form(plain).call)
    return ModuleFunction(name, docstring, [form], packet, OutCall(condition, _form(out).call))


def _kernel_function(flat: ModuleFunction, kernel: PythonKernel) -> ModuleFunction:
    """Returns a function with the Python kernel's parameters. It unpacks tuples and dataclasses."""
    parameters, conditions = [], []
    passed: list[str] = []
    outs: list[str] = []
    lengths: list[LengthCheck] = []
    names = identifiers(parameter.name for parameter in kernel.declaration.parameters)
    arguments = {argument.name: argument for argument in kernel.schemas[-1].arguments}
    for name, parameter in zip(names, kernel.declaration.parameters, strict=True):
        if parameter.keyword_only and "*" not in parameters:
            parameters.append("*")
        label = getattr(parameter.tree, "label", None)  # Set for a tuple or dataclass.
        if label:
            hint = f"typing.Annotated[typing.Any, {label!r}]"
        else:
            hint = _type_hint(arguments[parameter.name].type, "")
        is_optional = parameter.is_output or (label and parameter.has_default)
        if is_optional:
            parameters.append(f"{name}: {hint} | None = None")
        else:
            default = f" = {_default(arguments[parameter.name])}" if parameter.has_default else ""
            parameters.append(f"{name}: {hint}{default}")
        if parameter.is_output:
            conditions.append(f"{name} is not None")
        guard = f"{name} is not None and " if is_optional else ""
        lengths += [
            LengthCheck(guard, name + access, length) for access, length in parameter.tuple_lengths
        ]
        for leaf in parameter.leaves:
            value = name + leaf.access
            if is_optional and not parameter.is_output:
                value = f"{leaf.default!r} if {name} is None else {value}"
            group = outs if parameter.is_output else passed
            group.append(f"{leaf.name}={value}" if parameter.keyword_only else value)
    plain, out = (operator_expression(kernel.schemas[index].name) for index in (0, -1))
    form = Form(", ".join(parameters), flat.forms[0].result, f"{plain}({', '.join(passed)})")
    own = (inspect.getdoc(kernel.source.function) or "").splitlines()
    docstring = ["\n    ".join(map(_in_docstring, own)), *flat.docstring] if own else flat.docstring
    call = f"{out}({', '.join(passed + outs)})"
    out_call = OutCall(" or ".join(conditions), call) if outs else None
    return ModuleFunction(flat.name, docstring, [form], flat.packet, out_call, lengths)


def _in_docstring(text: str) -> str:
    return printable(text.replace("\\", "\\\\").replace('"', '\\"'))


def _form(schema: FunctionSchema) -> Form:
    parameters, passed = [], []
    names = identifiers(argument.name for argument in schema.arguments)
    for name, argument in zip(names, schema.arguments, strict=True):
        if argument.keyword_only and "*" not in parameters:
            parameters.append("*")
        default = f" = {_default(argument)}" if argument.default else ""
        parameters.append(f"{name}: {_type_hint(argument.type, 'Sequence')}{default}")
        if not argument.keyword_only:
            passed.append(name)
        elif name == argument.name:
            passed.append(f"{name}={name}")
        else:
            passed.append(f"**{{{argument.name!r}: {name}}}")
    results = [_type_hint(result.type, "list") for result in schema.returns] or ["None"]
    result = results[0] if len(results) == 1 else f"tuple[{', '.join(results)}]"
    overload = operator_expression(schema.name)
    return Form(", ".join(parameters), result, f"{overload}({', '.join(passed)})")


def _type_hint(type_: Type, sequence: str) -> str:
    if type_.is_optional:
        return f"{_type_hint(type_.element, sequence)} | None"
    if type_.is_list:
        return f"{sequence}[{_type_hint(type_.element, sequence)}]"
    hint = TYPE_HINTS.get(type_.base, "typing.Any")
    assert hint, type_  # The target has already rejected types without a hint.
    return hint


def _default(argument: Argument) -> str:
    value = argument.default.value if argument.default else None
    base = argument.type.base
    if base in (BaseType.SCALAR_TYPE, BaseType.LAYOUT, BaseType.MEMORY_FORMAT):
        # Several names may share a number. Keep the last, which is an attribute of `torch`.
        names: dict[Atom, str] = {number: name for name, number in NAMED_CONSTANTS[base].items()}
        if not isinstance(value, tuple) and value in names:
            return f"torch.{names[value]}"
    return repr(value)
