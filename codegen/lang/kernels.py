"""The decorator `codegen.kernel`, which turns a function into a PythonKernel."""

from __future__ import annotations

import functools
import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import product
from typing import Any

from codegen.cpp.identifiers import KEYWORDS, cpp_namespace, struct_name
from codegen.diagnostics import Position
from codegen.lang.frontend.builder import Builder, Tables
from codegen.lang.frontend.declaration import Declaration
from codegen.lang.frontend.derivatives import Derivative, derivative_of
from codegen.lang.frontend.lowering import KernelLowering
from codegen.lang.frontend.parameters import Leaf
from codegen.lang.frontend.snapshot import Snapshot
from codegen.lang.frontend.source import FunctionSource
from codegen.lang.frontend.tensor_types import ELEMENT_TYPES
from codegen.lang.ir.text import function_text
from codegen.lang.limits import deep_recursion
from codegen.lang.passes.simplifying import simplified
from codegen.lang.passes.threads import without_unproved_pranges
from codegen.lang.python_call import call_in_python
from codegen.model.function import Dispatch, NativeFunction
from codegen.model.schema import Argument, FunctionSchema, OperatorName
from codegen.model.types import TENSOR, Annotation, BaseType, Default, Type

_NAME = re.compile(r"[A-Za-z_]\w*::[A-Za-z_]\w*(\.(?!default$)\w+)?", re.ASCII)
_recorders: list[list[PythonKernel]] = []


class PythonKernel:
    """A kernel's source, schemas and IR. Calling it runs the function as plain Python."""

    def __init__(
        self, name: str, source: FunctionSource, fastmath: bool, backward: Callable[..., Any] | None
    ) -> None:
        functools.update_wrapper(self, source.function)
        self.name = OperatorName.split(name)
        self.source, self.fastmath, self.backward = source, fastmath, backward
        self.position = source.position(source.definition)
        self.declaration = declaration = Declaration(source)
        self._check_name()
        self.schemas = _schemas_of(self.name, declaration)
        self.schema, self.out_schema = self.schemas[0], next(iter(self.schemas[1:]), None)
        self.derivative: Derivative | None = None
        self.backward_copy: Snapshot | None = None  # Set if `backward` is a plain function.
        if isinstance(backward, PythonKernel):
            self.derivative = derivative_of(declaration, backward.declaration)
        elif backward is not None:
            self.derivative = derivative_of(declaration, backward)
            self.backward_copy = Snapshot(backward, source.function)
        choices = [
            {ELEMENT_TYPES[d].kind: None for d in each} for each in declaration.dtype_choices
        ]
        self.tables: Tables = {}
        builders = {kinds: Builder(self.tables) for kinds in product(*choices)}
        with deep_recursion():
            # A tensor declared as `int32|float32` may hold ints or floats, which need different IR,
            # so lower the kernel once for each combination of element kinds.
            self.bodies = {
                kinds: KernelLowering(declaration, kinds, builder).lowered()
                for kinds, builder in builders.items()
            }
            self._simplify()
        # The source files of the kernel and of the @codegen.macro functions that it calls.
        self.files = [source.path, *(path for each in builders.values() for path in each.files)]

    @property
    def ir(self) -> str:
        """The typed IR, as text."""
        name = self.name.qualified
        return "\n\n".join(function_text(name, body) for body in self.bodies.values())

    def with_derivatives(self) -> list[PythonKernel]:
        """Returns this kernel, its backward kernel, the backward kernel of that, and so on."""
        backward = self.backward
        return [self, *(backward.with_derivatives() if isinstance(backward, PythonKernel) else ())]

    def functions(self, known_tags: frozenset[str] = frozenset()) -> list[NativeFunction]:
        """Returns the functional operator and the out variant, each with a CPU and a Meta kernel.

        There is no Meta kernel if an output's length depends on the data (`[<=n]`), because C++
        cannot create a symbolic size for that length.
        """
        keys, functions = ["CPU"] if self.declaration.bounded else ["CPU", "Meta"], []
        for schema in self.schemas:
            stem = f"{cpp_namespace(schema.name.namespace)}::{struct_name(schema.name)}"
            rows = tuple(Dispatch(key, f"{stem}_{key.lower()}", self.position) for key in keys)
            tags = known_tags & (set() if schema.outs else {"pt2_compliant_tag"})
            functions.append(NativeFunction(schema, self.position, tags=tags, dispatch=rows))
        return functions

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return call_in_python(self.declaration, args, kwargs)

    def __repr__(self) -> str:
        return f"<kernel {self.schema}>"

    def _simplify(self) -> None:
        """Removes checks that cannot fail, and warns of parallel loops that must run serially."""
        reasons: dict[Position, str] = {}
        for function in self.bodies.values():
            function.body = simplified(function)
            function.body = without_unproved_pranges(function, reasons)
        for place, reason in reasons.items():
            message = f"this prange of {self.name.qualified} runs on one thread, because {reason}"
            warnings.warn_explicit(message, UserWarning, place.file, place.line or 0)

    def _check_name(self) -> None:
        definition, fault = self.source.definition, self.source.fault
        if self.name.namespace in KEYWORDS:
            raise fault(f"the namespace '{self.name.namespace}' is reserved in C++", definition)
        is_own = self.name.namespace != "aten"  # ATen has names such as `__rshift__`.
        if is_own and self.name.name.endswith("_") and self.declaration.outputs:
            raise fault("the name of a kernel with outputs must not end in '_'", definition)


def _schemas_of(name: OperatorName, declaration: Declaration) -> list[FunctionSchema]:
    """Returns the operator's schema and, if it has outputs, that of its out variant."""
    aliases = {  # The alias sets are a, b, ..., z, aa, bb, and so on.
        tensor: Annotation((chr(97 + i % 26) * (i // 26 + 1),), True)
        for i, tensor in enumerate(declaration.written)
    }

    def argument(leaf: Leaf, keyword_only: bool) -> Argument:
        if isinstance(leaf.type, str):
            default = None if leaf.default is None else Default(repr(leaf.default), leaf.default)
            return Argument(leaf.name, Type(BaseType(leaf.type)), None, default, keyword_only)
        type_ = Type(BaseType.TENSOR, ("?",) if leaf.type.is_optional else ())
        default = Default("None", None) if leaf.type.has_default else None
        return Argument(leaf.name, type_, aliases.get(leaf.name), default, keyword_only)

    given = (parameter for parameter in declaration.parameters if not parameter.is_output)
    inputs = tuple(argument(leaf, p.keyword_only) for p in given for leaf in p.leaves)
    outs = tuple(argument(leaf, True) for leaf in declaration.outputs)
    plain = FunctionSchema(name, inputs, (Argument("", TENSOR),) * len(outs))
    out_name = name._replace(overload=f"{name.overload}_out".removeprefix("_"))
    returns = tuple(Argument("", TENSOR, out.annotation) for out in outs)
    if name.namespace == "aten" and outs:  # It has the name by which a program calls the operator.
        return [
            FunctionSchema(name._replace(overload=name.overload or "out"), inputs + outs, returns)
        ]
    return [plain, FunctionSchema(out_name, inputs + outs, returns)] if outs else [plain]


def kernel(
    name: str, *, fastmath: bool = False, backward: Callable[..., Any] | None = None
) -> Callable[[Callable[..., Any]], PythonKernel]:
    """Makes a function the kernel of the operator `name`, such as `"acme::scale_rows"`.

    `fastmath` allows computing in float32, reordering sums, and approximating `math` functions.
    `backward` is a kernel or a Python function that gives the gradients of the inputs.
    Raises ValueError, with file, line and source, for code that a kernel may not contain.
    """
    if not (isinstance(name, str) and _NAME.fullmatch(name)):
        raise ValueError(f'write @codegen.kernel("namespace::name"); got {name!r}')

    def define(function: Callable[..., Any]) -> PythonKernel:
        defined = PythonKernel(name, FunctionSource(function), bool(fastmath), backward)
        for recorder in _recorders:
            recorder.append(defined)
        return defined

    return define


@contextmanager
def recording() -> Iterator[list[PythonKernel]]:
    """Yields a list that collects the kernels defined inside the `with` block."""
    _recorders.append([])
    try:
        yield _recorders[-1]
    finally:
        _recorders.pop()
