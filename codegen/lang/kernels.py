"""`codegen.kernel`: one Python function, its two schemas, and its IR."""

from __future__ import annotations

import functools
import inspect
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import product
from math import prod
from typing import Any

from codegen.cpp.names import KEYWORDS
from codegen.lang import ir
from codegen.lang.builder import Builder
from codegen.lang.ir import KernelBody, NumberKind
from codegen.lang.ir_text import function_text
from codegen.lang.parameters import ELEMENT_TYPES, Leaf, Structure, TensorType, read_parameters
from codegen.lang.plain import prepared
from codegen.lang.source import FunctionSource, defining_scope
from codegen.lang.statements import Statements
from codegen.lang.values import Aggregate, Lowered
from codegen.model.schema import Argument, FunctionSchema, OperatorName
from codegen.model.types import TENSOR, Annotation, BaseType, Default, Type

_NAME = re.compile(r"(?!aten::)[A-Za-z_]\w*::[A-Za-z_]\w*(?<!_)(\.(?!default$)\w+)?", re.ASCII)
_MOST_DTYPE_COMBINATIONS = 64
_recorders: list[list[PythonKernel]] = []


class PythonKernel:
    """A kernel's definition. Calling it runs the plain Python function."""

    def __init__(self, name: str, source: FunctionSource) -> None:
        functools.update_wrapper(self, source.function)
        self.name = OperatorName.split(name)
        self.source = source
        self.position = source.position(source.definition)
        self.parameters = read_parameters(source)
        self.inputs = [leaf for p in self.parameters if not p.is_output for leaf in p.leaves]
        self.outputs = [leaf for p in self.parameters if p.is_output for leaf in p.leaves]
        self.tensors = {
            leaf.name: leaf.type for leaf in self.leaves if isinstance(leaf.type, TensorType)
        }
        # Each set of alternatives is one choice that a call makes.
        self.choices = list(dict.fromkeys(t.dtypes for t in self.tensors.values() if t.dtypes[1:]))
        self._check_declaration()
        kinds = [
            dict.fromkeys(ELEMENT_TYPES[dtype].kind for dtype in choice) for choice in self.choices
        ]
        self.bodies = {each: self._lower(each) for each in product(*kinds)}
        self.schema, self.out_schema = self._schemas()

    @property
    def leaves(self) -> list[Leaf]:
        """In the order of the out schema."""
        return self.inputs + self.outputs

    @property
    def ir(self) -> str:
        """The typed IR, as text."""
        return "\n\n".join(
            function_text(self.name.qualified, body) for body in self.bodies.values()
        )

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        call = inspect.signature(self.source.function).bind(*args, **kwargs)
        for parameter in self.parameters:
            if (name := parameter.name) in call.arguments:
                value = call.arguments[name]
                call.arguments[name] = prepared(parameter.tree, value, parameter.is_output)
        return self.source.function(*call.args, **call.kwargs)

    def __repr__(self) -> str:
        return f"<kernel {self.schema}>"

    def _check_declaration(self) -> None:
        definition, fault = self.source.definition, self.source.fault
        if self.name.namespace in KEYWORDS:
            raise fault(f"the namespace '{self.name.namespace}' is reserved in C++", definition)
        given = [leaf.type for leaf in self.inputs if isinstance(leaf.type, TensorType)]
        if not given or not self.outputs:
            hint = "outputs are keyword-only, as in 'def f(x: Vector, *, out: Vector)'"
            raise fault("a kernel needs a tensor to read and a tensor to write", definition, hint)
        if prod(map(len, self.choices)) > _MOST_DTYPE_COMBINATIONS:
            raise fault(f"more than {_MOST_DTYPE_COMBINATIONS} combinations of dtypes", definition)
        sizes = {size for tensor in given for size in tensor.sizes}
        sizes |= {leaf.name for leaf in self.inputs if leaf.type == "int"}
        names = [leaf.name for leaf in self.leaves]
        for parameter in self.parameters:
            for name, _, type_, _ in parameter.leaves:
                if names.count(name) > 1:
                    raise fault(f"two arguments flatten to the name '{name}'", parameter.node)
                if not parameter.is_output:
                    continue
                if not isinstance(type_, TensorType):
                    raise fault(f"'{name}' is among outputs, but is no tensor", parameter.node)
                if free := [s for s in type_.sizes if isinstance(s, str) and s not in sizes]:
                    hint = "name it in an input tensor, or add an int parameter of that name"
                    raise fault(
                        f"no input gives the size '{free[0]}' of '{name}'", parameter.node, hint
                    )
                if type_.dtypes[1:] and type_.dtypes not in [tensor.dtypes for tensor in given]:
                    hint = "give it one dtype, or the same alternatives as an input"
                    raise fault(f"no input gives the dtype of '{name}'", parameter.node, hint)

    def _lower(self, kinds: tuple[NumberKind, ...]) -> KernelBody:
        builder = Builder()
        function = KernelBody([], {}, builder.block)
        names = {leaf.name: builder.name(leaf.name) for leaf in self.leaves}
        sizes: dict[str, ir.Var] = {}
        values: dict[str, Lowered] = {}
        for leaf in self.leaves:
            if not isinstance(leaf.type, TensorType):
                values[leaf.name] = scalar = ir.Var(names[leaf.name], leaf.type)
                function.parameters.append(scalar)
                continue
            dtypes = leaf.type.dtypes
            kind = (
                kinds[self.choices.index(dtypes)] if dtypes[1:] else ELEMENT_TYPES[dtypes[0]].kind
            )
            values[leaf.name] = tensor = ir.TensorVar(
                names[leaf.name], kind, (), leaf in self.outputs
            )
            for dimension, size in enumerate(leaf.type.sizes):
                if isinstance(size, str) and size not in sizes:
                    sizes[size] = ir.Var(builder.name(size), "int", ({size: 1}, {size: 1}))
                    function.sizes[sizes[size]] = tensor, dimension
            tensor.sizes = tuple(
                sizes[s] if isinstance(s, str) else ir.Const(s) for s in leaf.type.sizes
            )
            function.parameters.append(tensor)
        # An int parameter that names a size is checked to equal it.
        values |= {n: sizes[n] for n, _, type_, _ in self.inputs if type_ == "int" and n in sizes}

        def value_of(tree: Leaf | Structure) -> Lowered:
            if isinstance(tree, Leaf):
                return values[tree.name]
            return Aggregate({key: value_of(f) for key, f in tree.fields.items()}, tree.is_sequence)

        arguments = {parameter.name: value_of(parameter.tree) for parameter in self.parameters}
        Statements(builder, self.source, arguments).block(self.source.definition.body)
        return function

    def _schemas(self) -> tuple[FunctionSchema, FunctionSchema]:
        inputs = tuple(
            Argument(
                name,
                TENSOR if isinstance(type_, TensorType) else Type(BaseType(type_)),
                None,
                None if default is None else Default(repr(default), default),
                parameter.keyword_only,
            )
            for parameter in self.parameters
            if not parameter.is_output
            for name, _, type_, default in parameter.leaves
        )
        aliases = [
            Annotation((chr(97 + i % 26) * (i // 26 + 1),), True) for i in range(len(self.outputs))
        ]
        outs = tuple(
            Argument(o.name, TENSOR, a, None, True)
            for o, a in zip(self.outputs, aliases, strict=True)
        )
        out_name = self.name._replace(overload=f"{self.name.overload}_out".removeprefix("_"))
        return (
            FunctionSchema(self.name, inputs, (Argument("", TENSOR),) * len(outs)),
            FunctionSchema(
                out_name, inputs + outs, tuple(Argument("", TENSOR, a) for a in aliases)
            ),
        )


def kernel(name: str) -> Callable[[Callable[..., Any]], PythonKernel]:
    """Makes a function the kernel of the operator `name`, such as `"acme::scale_rows"`.

    Raises ValueError, with file, line and source, for what is outside the language.
    """
    if not (isinstance(name, str) and _NAME.fullmatch(name)):
        raise ValueError(
            f'write @codegen.kernel("namespace::name"), with a namespace of your own and a name '
            f"that does not end in '_'; got {name!r}"
        )

    def define(function: Callable[..., Any]) -> PythonKernel:
        defined = PythonKernel(name, FunctionSource(function, defining_scope(function)))
        for recorder in _recorders:
            recorder.append(defined)
        return defined

    return define


@contextmanager
def recording() -> Iterator[list[PythonKernel]]:
    """The kernels that are defined meanwhile."""
    _recorders.append([])
    try:
        yield _recorders[-1]
    finally:
        _recorders.pop()
