"""Reads a kernel's annotations, and flattens its structured parameters."""

from __future__ import annotations

import ast
import dataclasses
import inspect
import math
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple, get_args, get_origin, get_type_hints

from codegen.diagnostics import did_you_mean, quoted
from codegen.lang.ir import NumberKind
from codegen.lang.source import FunctionSource


class Tensor:
    """In a kernel's annotations, as `Annotated[codegen.Tensor, "float32|float64[rows, cols]"]`."""

    if TYPE_CHECKING:  # What a kernel's body may do with one.
        shape: tuple[int, ...]

        def __len__(self) -> int: ...
        def __getitem__(self, index: int | tuple[int, ...]) -> Any: ...
        def __setitem__(self, index: int | tuple[int, ...], value: float) -> None: ...


class ElementType(NamedTuple):
    kind: NumberKind
    cpp: str
    enum: str


ELEMENT_TYPES = {
    "float32": ElementType("float", "float", "Float"),
    "float64": ElementType("float", "double", "Double"),
    "int32": ElementType("int", "int32_t", "Int"),
    "int64": ElementType("int", "int64_t", "Long"),
    "uint8": ElementType("int", "uint8_t", "Byte"),
    "int8": ElementType("int", "int8_t", "Char"),
    "bool": ElementType("bool", "bool", "Bool"),
}
_SCALARS: dict[object, NumberKind] = {bool: "bool", int: "int", float: "float"}
_LAYOUT = re.compile(r"([\w\s|]+)\[([\w\s,]*)\]\s*", re.ASCII)
_EXAMPLE = 'Annotated[codegen.Tensor, "float32[rows, 4]"]'


class TensorType(NamedTuple):
    dtypes: tuple[str, ...]  # Tensors that list the same ones have the same one in a call.
    sizes: tuple[str | int, ...]


class Leaf(NamedTuple):
    """One argument of the schema."""

    name: str
    access: str  # From the Python parameter to here, such as `.low` or `[0]`.
    type: NumberKind | TensorType
    default: bool | int | float | None


class Structure(NamedTuple):
    label: str
    fields: dict[str | int, Leaf | Structure]
    is_sequence: bool


class Parameter(NamedTuple):
    name: str
    tree: Leaf | Structure
    keyword_only: bool
    has_default: bool
    node: ast.arg

    @property
    def leaves(self) -> list[Leaf]:
        return list(_leaves(self.tree))

    @property
    def tuple_lengths(self) -> list[tuple[str, int]]:
        """How to reach each plain tuple within it, and its length."""
        return list(_tuple_lengths(self.tree, ""))

    @property
    def is_output(self) -> bool:
        return self.keyword_only and any(isinstance(leaf.type, TensorType) for leaf in self.leaves)


def _leaves(tree: Leaf | Structure) -> Iterator[Leaf]:
    if isinstance(tree, Leaf):
        yield tree
    else:
        for field in tree.fields.values():
            yield from _leaves(field)


def _tuple_lengths(tree: Leaf | Structure, access: str) -> Iterator[tuple[str, int]]:
    if isinstance(tree, Structure):
        if 0 in tree.fields:
            yield access, len(tree.fields)
        for key, field in tree.fields.items():
            yield from _tuple_lengths(field, access + _step(key))


def _step(key: str | int) -> str:
    return f"[{key}]" if isinstance(key, int) else f".{key}"


class _Refusal(Exception):
    """Holds a message and perhaps a note."""


def read_parameters(source: FunctionSource) -> list[Parameter]:
    arguments = source.definition.args
    if extra := arguments.vararg or arguments.kwarg:
        raise source.fault("a kernel cannot take *args or **kwargs", extra)
    declared = inspect.signature(source.function).parameters
    parameters = []
    for node in (*arguments.posonlyargs, *arguments.args, *arguments.kwonlyargs):
        parameter = declared[node.arg]
        if parameter.annotation is parameter.empty:
            raise source.fault(f"the parameter '{node.arg}' has no annotation", node)
        has_default = parameter.default is not parameter.empty
        defaults = [parameter.default] if has_default else []
        try:
            annotation = source.evaluate_annotation(parameter.annotation)
            tree = _Flattener(source, node.arg).tree(annotation, node.arg, "", defaults, ())
        except _Refusal as refusal:
            raise source.fault(refusal.args[0], node, *refusal.args[1:]) from None
        except (NameError, AttributeError, SyntaxError) as error:
            raise source.fault(
                f"cannot read the annotation of '{node.arg}': {error}", node
            ) from None
        parameters.append(
            Parameter(node.arg, tree, node in arguments.kwonlyargs, has_default, node)
        )
    return parameters


class _Flattener:
    def __init__(self, source: FunctionSource, root: str) -> None:
        self._source = source
        self._root = root

    def tree(
        self,
        annotation: Any,
        name: str,
        access: str,
        defaults: list[Any],
        outer: tuple[object, ...],
    ) -> Leaf | Structure:
        """`defaults` holds the default, if there is one."""
        path = quoted(self._root + access)
        if not name.isascii():
            raise _Refusal(f"{path} needs an ASCII name, for the schema")
        base, *extras = (
            get_args(annotation) if get_origin(annotation) is Annotated else [annotation]
        )
        if getattr(base, "__name__", "") == "Tensor" and not dataclasses.is_dataclass(base):
            if defaults:
                raise _Refusal(f"the tensor {path} cannot have a default")
            return Leaf(name, access, _tensor_type(extras, path), None)
        if isinstance(base, type) and base in _SCALARS:
            default = _default(defaults[0], base, path) if defaults else None
            return Leaf(name, access, _SCALARS[base], default)
        if base in outer:
            raise _Refusal(f"{path} contains itself")
        fields = {}
        for key, hint in self._fields(base, path).items():
            step = _step(key)
            try:
                inner = [d[key] if isinstance(key, int) else getattr(d, key) for d in defaults]
            except (AttributeError, LookupError, TypeError):
                raise _Refusal(f"the default of {path} has no part {step}") from None
            fields[key] = self.tree(hint, f"{name}_{key}", access + step, inner, (*outer, base))
        return Structure(
            getattr(base, "__name__", "tuple"), fields, not dataclasses.is_dataclass(base)
        )

    def _fields(self, base: Any, path: str) -> dict[str | int, object]:
        if get_origin(base) is tuple and ... not in get_args(base):
            return dict(enumerate(get_args(base)))
        if dataclasses.is_dataclass(base):
            names = [field.name for field in dataclasses.fields(base)]
        elif isinstance(base, type) and issubclass(base, tuple) and hasattr(base, "_fields"):
            names = list(base._fields)
        else:
            hint = (
                "use a tensor, int, float, bool, or a dataclass, NamedTuple or fixed tuple of them"
            )
            raise _Refusal(f"{path} has the type {base!r}, which a kernel cannot take", hint)
        hints = get_type_hints(base, localns=self._source.enclosing, include_extras=True)
        if untyped := [name for name in names if name not in hints]:
            raise _Refusal(f"the field '{untyped[0]}' of {path} has no annotation")
        return {name: hints[name] for name in names}


def _tensor_type(extras: list[object], path: str) -> TensorType:
    layouts = [_LAYOUT.fullmatch(extra) for extra in extras if isinstance(extra, str)]
    if len(layouts) != 1 or layouts[0] is None:
        raise _Refusal(f"the tensor {path} needs its dtype and sizes", f"as in {_EXAMPLE}")
    dtypes = [word.strip() for word in layouts[0][1].split("|")]
    for dtype in dtypes:
        if dtype not in ELEMENT_TYPES:
            hint = (
                did_you_mean(dtype, ELEMENT_TYPES) or f"the dtypes are {', '.join(ELEMENT_TYPES)}"
            )
            raise _Refusal(f"unknown dtype {quoted(dtype)} in {path}", hint)
    words = [word.strip() for word in layouts[0][2].split(",")] if layouts[0][2].strip() else []
    for word in words:
        if not (word.isidentifier() or (word.isdigit() and len(word) < 10)):
            raise _Refusal(f"a size of {path} must be a name or a number, but is {quoted(word)}")
    sizes = tuple(int(word) if word.isdigit() else word for word in words)
    return TensorType(tuple(dtype for dtype in ELEMENT_TYPES if dtype in dtypes), sizes)


def _default(value: object, type_: type, path: str) -> bool | int | float:
    if type_ is float and isinstance(value, (int, float)) and math.isfinite(value):
        return float(value)
    if isinstance(value, int) and type(value) is type_ and -(2**63) <= value < 2**63:
        return value
    raise _Refusal(f"the default {value!r} of {path} is no {type_.__name__} that a schema can hold")
