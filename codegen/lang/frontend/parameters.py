"""Reads a kernel's annotations, and flattens dataclasses and tuples to tensors and scalars."""

from __future__ import annotations

import ast
import dataclasses
import inspect
import math
from collections.abc import Iterator
from types import UnionType
from typing import Annotated, Any, NamedTuple, Union, get_args, get_origin, get_type_hints

from codegen.diagnostics import quoted
from codegen.lang.frontend.source import FunctionSource
from codegen.lang.frontend.tensor_types import BadAnnotation, MutableTensor, TensorType, tensor_type
from codegen.lang.ir import NumberKind
from codegen.lang.ir.folding import fits_int64

_SCALARS: dict[object, NumberKind] = {bool: "bool", int: "int", float: "float"}


class Leaf(NamedTuple):
    """A tensor or scalar within a Python parameter, which becomes one argument of the schema."""

    name: str
    access: str  # The path from the Python parameter to this leaf, such as `.low` or `[0]`.
    type: NumberKind | TensorType
    default: bool | int | float | None


class Structure(NamedTuple):
    """A dataclass, NamedTuple or tuple within a parameter."""

    label: str  # The name of its type, for type annotations in generated Python code.
    fields: dict[str | int, Leaf | Structure]
    is_sequence: bool


class Parameter(NamedTuple):
    name: str
    tree: Leaf | Structure
    leaves: list[Leaf]
    keyword_only: bool
    has_default: bool
    node: ast.arg

    @property
    def tuple_lengths(self) -> list[tuple[str, int]]:
        """The access path and the length of each plain tuple in the parameter."""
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
            annotation = parameter.annotation
            if isinstance(annotation, str):
                annotation = eval(annotation, source.function.__globals__, source.enclosing)
            tree = _tree(source, annotation, (node.arg,), defaults)
        except BadAnnotation as refusal:
            raise source.fault(refusal.args[0], node, *refusal.args[1:]) from None
        except (NameError, AttributeError, SyntaxError) as error:
            message = f"cannot read the annotation of '{node.arg}': {error}"
            raise source.fault(message, node) from None
        leaves, keyword_only = list(_leaves(tree)), node in arguments.kwonlyargs
        parameters.append(Parameter(node.arg, tree, leaves, keyword_only, has_default, node))
    return parameters


def _tree(
    source: FunctionSource,
    annotation: Any,
    keys: tuple[str | int, ...],
    defaults: list[Any],
    outer: tuple[object, ...] = (),
) -> Leaf | Structure:
    """Returns the leaf or structure for an annotation.

    `keys` is its path: the parameter's name, then each field or index. `defaults` holds the default
    value, or is empty. `outer` lists the enclosing types.
    """
    name, access = "_".join(map(str, keys)), "".join(map(_step, keys[1:]))
    path = quoted(f"{keys[0]}{access}")
    if not name.isascii():
        raise BadAnnotation(f"{path} needs an ASCII name, for the schema")
    annotation, may_be_none = _without_none(annotation)
    base, *extras = get_args(annotation) if get_origin(annotation) is Annotated else [annotation]
    base, is_optional = _without_none(base)
    is_optional |= may_be_none
    is_mutable = base is MutableTensor
    is_tensor = getattr(base, "__name__", "") == "Tensor" and not dataclasses.is_dataclass(base)
    if is_tensor or is_mutable:
        if defaults and not (is_optional and defaults[0] is None):
            hint = "a tensor can only default to None, as in 'bias: Rows | None = None'"
            raise BadAnnotation(f"the tensor {path} cannot have a default", hint)
        type_ = tensor_type(extras, path)._replace(
            is_mutable=is_mutable, is_optional=is_optional, has_default=bool(defaults)
        )
        return Leaf(name, access, type_, None)
    if is_optional:
        raise BadAnnotation(f"{path} cannot be None; only a tensor can be optional")
    if isinstance(base, type) and base in _SCALARS:
        default = _default(defaults[0], base, path) if defaults else None
        return Leaf(name, access, _SCALARS[base], default)
    if base in outer:
        raise BadAnnotation(f"{path} contains itself")
    fields = {}
    for key, field in _fields(source, base, path).items():
        try:
            inner = [d[key] if isinstance(key, int) else getattr(d, key) for d in defaults]
        except (AttributeError, LookupError, TypeError):
            raise BadAnnotation(f"the default of {path} has no part {_step(key)}") from None
        fields[key] = _tree(source, field, (*keys, key), inner, (*outer, base))
    return Structure(getattr(base, "__name__", "tuple"), fields, not dataclasses.is_dataclass(base))


def _fields(source: FunctionSource, base: Any, path: str) -> dict[str | int, object]:
    if get_origin(base) is tuple and ... not in get_args(base):
        return dict(enumerate(get_args(base)))
    if dataclasses.is_dataclass(base):
        names = [field.name for field in dataclasses.fields(base)]
    elif isinstance(base, type) and issubclass(base, tuple) and hasattr(base, "_fields"):
        names = list(base._fields)
    else:
        hint = "use a tensor, int, float, bool, or a dataclass, NamedTuple or fixed tuple of them"
        raise BadAnnotation(f"{path} has the type {base!r}, which a kernel cannot take", hint)
    hints = get_type_hints(base, localns=source.enclosing, include_extras=True)
    if untyped := [name for name in names if name not in hints]:
        raise BadAnnotation(f"the field '{untyped[0]}' of {path} has no annotation")
    return {name: hints[name] for name in names}


def _without_none(annotation: Any) -> tuple[Any, bool]:
    """Returns (T, True) for `T | None`, and (annotation, False) for anything else."""
    others = [each for each in get_args(annotation) if each is not type(None)]
    is_optional = get_origin(annotation) in (Union, UnionType) and len(others) == 1
    return (others[0], True) if is_optional else (annotation, False)


def _default(value: object, type_: type, path: str) -> bool | int | float:
    if type_ is float and isinstance(value, (int, float)) and math.isfinite(value):
        return float(value)
    if isinstance(value, int) and type(value) is type_ and fits_int64(value):
        return value
    message = f"the default {value!r} of {path} is not a valid {type_.__name__} for a schema"
    raise BadAnnotation(message)
