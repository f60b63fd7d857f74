"""Runs a kernel as plain Python."""

import ast
import inspect
from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from itertools import product
from types import FunctionType
from typing import Any

from codegen.lang.frontend.declaration import Declaration
from codegen.lang.frontend.parameters import Leaf, Structure
from codegen.lang.ir.sizes import DIMENSION, evaluated


class ScalarIndexing:
    """Wraps `tensor[leading]` so that indexing gives Python numbers, not 0-d tensors."""

    def __init__(self, tensor: Any, leading: tuple[int, ...] = ()) -> None:
        self._tensor, self._leading = tensor, leading
        self.shape = tuple(tensor.shape)[len(leading) :]
        self.ndim = len(self.shape)

    def __len__(self) -> int:
        return int(self.shape[0])

    def _full_index(self, index: object) -> object:
        if not self._leading:
            return index
        return (*self._leading, *(index if isinstance(index, tuple) else [index]))

    def __getitem__(self, index: object) -> Any:
        return self._tensor[self._full_index(index)].item()

    def __setitem__(self, index: object, value: float) -> None:
        self._tensor[self._full_index(index)] = value


def call_in_python(declaration: Declaration, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
    """Zeroes the outputs, then calls the function once per batch index (`...` in a shape)."""
    call = inspect.signature(declaration.source.function).bind(*args, **kwargs)
    call.apply_defaults()
    originals, tensors = dict(call.arguments), declaration.tensors
    values: dict[str, Any] = {}
    for parameter in declaration.parameters:
        values.update(_leaves(parameter.tree, originals[parameter.name]))
    for output in (values[leaf.name] for leaf in declaration.outputs):
        for index in product(*map(range, output.shape)):
            output[index] = 0
    leading: Sequence[int] = ()
    if declaration.shape_input:
        shape = tuple(values[declaration.shape_input].shape)
        leading = shape[: len(shape) - len(tensors[declaration.shape_input].sizes)]
    function, result = _with_sizes_as_globals(declaration, values), None
    for index in product(*map(range, leading)):
        slices = {
            name: ScalarIndexing(values[name], index if type_.is_mapped else ())
            for name, type_ in tensors.items()
            if values[name] is not None
        }
        for name, tree, *_ in declaration.parameters:
            call.arguments[name] = _replaced(tree, originals[name], slices)
        result = function(*call.args, **call.kwargs)
    return result


def _with_sizes_as_globals(declaration: Declaration, values: Mapping[str, Any]) -> FunctionType:
    """Returns a copy of the function with each named size, like `n` in `float32[n]`, as a global.

    A name that the body calls, such as `len`, keeps its usual meaning.
    """
    sizes = {name: values[name] for name in declaration.size_parameters}
    for name, (places, formula) in declaration.size_sources.items():
        given = (
            values[tensor].shape[declaration.tensors[tensor].dimension(index)]
            for tensor, index in places
            if values[tensor] is not None
        )
        sizes[name] = evaluated(formula, {**sizes, DIMENSION: next(given, 0)})
    function, nodes = declaration.source.function, ast.walk(declaration.source.definition)
    called = {ast.unparse(node.func) for node in nodes if isinstance(node, ast.Call)}
    scope = dict(function.__globals__)
    scope |= {name: size for name, size in sizes.items() if name not in called}
    return FunctionType(function.__code__, scope, closure=function.__closure__)


def _fields(tree: Structure, value: Any) -> list[tuple[Leaf | Structure, Any]]:
    parts = value if tree.is_sequence else [getattr(value, str(key)) for key in tree.fields]
    return list(zip(tree.fields.values(), parts, strict=True))


def _leaves(tree: Leaf | Structure, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(tree, Leaf):
        yield tree.name, value
    else:
        for field, part in _fields(tree, value):
            yield from _leaves(field, part)


def _replaced(tree: Leaf | Structure, value: Any, leaves: Mapping[str, Any]) -> Any:
    if isinstance(tree, Leaf):
        return leaves.get(tree.name, value)
    parts = [_replaced(field, part, leaves) for field, part in _fields(tree, value)]
    if tree.is_sequence:
        return getattr(value, "_make", tuple)(parts)
    record = copy(value)
    for key, part in zip(tree.fields, parts, strict=True):
        object.__setattr__(record, str(key), part)
    return record
