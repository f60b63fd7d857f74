"""A kernel's parameters as a whole: which input gives each size, and whether they fit together."""

from __future__ import annotations

from math import prod
from numbers import Integral
from typing import NamedTuple

from codegen.lang.frontend.parameters import Leaf, Parameter, read_parameters
from codegen.lang.frontend.source import FunctionSource
from codegen.lang.frontend.tensor_types import TensorType
from codegen.lang.ir.sizes import DIMENSION, Size, SizeOp, names_in, solved, substituted

_MOST_DTYPE_COMBINATIONS = 64


class SizeSource(NamedTuple):
    """How a call finds a named size."""

    places: tuple[tuple[str, int], ...]  # Tensors with an index of `sizes`. The first given counts.
    formula: Size = DIMENSION


class Declaration:
    """Raises InputError for parameters that no kernel can have."""

    def __init__(self, source: FunctionSource) -> None:
        self.source = source
        self.parameters = read_parameters(source)
        self.inputs = [leaf for p in self.parameters if not p.is_output for leaf in p.leaves]
        self.outputs = [leaf for p in self.parameters if p.is_output for leaf in p.leaves]
        self.leaves = self.inputs + self.outputs  # In the order of the out schema.
        self.tensors = {n: type_ for n, _, type_, _ in self.leaves if isinstance(type_, TensorType)}
        self._given = [leaf.name for leaf in self.inputs if leaf.name in self.tensors]
        self._required = [name for name in self._given if not self.tensors[name].is_optional]
        self._integers = [leaf.name for leaf in self.inputs if leaf.type == "int"]
        self._fold_captured_sizes()
        named = {n for t in self.tensors.values() for size in t.sizes for n in names_in(size)}
        self.size_parameters = [name for name in self._integers if name in named]
        self.size_sources = self._solve_sizes()  # Each needs only those before it.
        # Each set of alternatives is one choice that a call makes.
        self.choices = list(dict.fromkeys(t.dtypes for t in self.tensors.values() if t.dtypes[1:]))
        self.written = [n for n, t in self.tensors.items() if t.is_mutable or n not in self._given]
        self.bounded = [name for name, type_ in self.tensors.items() if type_.is_bounded]
        self.mapped = [name for name, type_ in self.tensors.items() if type_.is_mapped]
        self.leader = next((name for name in self._required if name in self.mapped), None)
        self._check()

    def deciders(self, dtypes: tuple[str, ...]) -> list[str]:
        """Returns the inputs that tell a choice's dtype. The first that is given counts."""
        names = [name for name in self._given if self.tensors[name].dtypes == dtypes]
        return [name for name in names if name in self._required][:1] or names

    def is_one_number_a_slice(self, name: str) -> bool:
        """Whether a tensor is just `...`, beside one that has more. Its stride does not matter."""
        has_rows = any(self.tensors[other].sizes for other in self.mapped)
        return has_rows and name in self.mapped and not self.tensors[name].sizes

    def _fold_captured_sizes(self) -> None:
        """As in `k // GROUP`. A name that an input has alone is always a size of that input."""
        own = {size for name in self._given for size in self.tensors[name].sizes}
        all_sizes = [size for type_ in self.tensors.values() for size in type_.sizes]
        in_expressions = {n for s in all_sizes if isinstance(s, SizeOp) for n in names_in(s)}
        own |= {*self._integers, *in_expressions.intersection(all_sizes)}
        scope = {**self.source.enclosing, **self.source.surroundings()}
        values = {
            name: int(value)
            for name, value in scope.items()
            if isinstance(value, Integral) and 0 < int(value) < 10**9 and name not in own
        }
        for name, type_ in self.tensors.items():
            sizes = tuple(substituted(size, values) for size in type_.sizes)
            self.tensors[name] = type_._replace(sizes=sizes)

    def _dimensions(self, names: list[str]) -> list[tuple[str, int, Size]]:
        return [(n, i, size) for n in names for i, size in enumerate(self.tensors[n].sizes)]

    def _solve_sizes(self) -> dict[str, SizeSource]:
        sources: dict[str, SizeSource] = {}
        dimensions = sorted(
            self._dimensions(self._required), key=lambda d: isinstance(d[2], SizeOp)
        )
        for tensor, index, size in dimensions * (
            1 + sum(isinstance(d[2], SizeOp) for d in dimensions)
        ):
            unknown = [n for n in names_in(size) if n not in sources and n not in self._integers]
            if len(unknown) == 1 and (formula := solved(size, unknown[0])):
                sources[unknown[0]] = SizeSource(((tensor, index),), formula)
        known = {*sources, *self._integers}
        for tensor, index, size in self._dimensions(self._given):
            if isinstance(size, str) and size not in known:
                places = sources.get(size, SizeSource(())).places
                sources[size] = SizeSource((*places, (tensor, index)))
        return sources

    def _check(self) -> None:
        definition, fault = self.source.definition, self.source.fault
        if not self._required or not self.written:
            hint = (
                "outputs are keyword-only, as in 'def f(x: Vector, *, out: Vector)'; "
                "to write in place, annotate a codegen.MutableTensor"
            )
            raise fault("a kernel needs a tensor to read and a tensor to write", definition, hint)
        if prod(map(len, self.choices)) > _MOST_DTYPE_COMBINATIONS:
            raise fault(f"more than {_MOST_DTYPE_COMBINATIONS} combinations of dtypes", definition)
        names = [leaf.name for leaf in self.leaves]
        for parameter in self.parameters:
            for leaf in parameter.leaves:
                if names.count(leaf.name) > 1:
                    raise fault(f"two arguments flatten to the name '{leaf.name}'", parameter.node)
                if problem := self._problem(parameter, leaf):
                    raise fault(problem[0], parameter.node, *problem[1:])

    def _problem(self, parameter: Parameter, leaf: Leaf) -> tuple[str, ...]:
        """Returns a message, and perhaps a hint."""
        name, is_output = leaf.name, parameter.is_output
        if (type_ := self.tensors.get(name)) is None:
            return (f"'{name}' is among outputs, but is no tensor",) if is_output else ()
        if is_output and (type_.is_mutable or type_.is_optional):
            hint = "keyword-only tensors are outputs, which start as zeros; move it before the '*'"
            return (
                f"the output '{name}' cannot be {'mutable' if type_.is_mutable else 'None'}",
                hint,
            )
        known = {*self.size_sources, *self._integers}
        if free := [n for size in type_.sizes for n in names_in(size) if n not in known]:
            hint = "name it in an input tensor, or add an int parameter of that name"
            return f"no input gives the size '{free[0]}' of '{name}'", hint
        if type_.dtypes[1:] and not self.deciders(type_.dtypes):
            hint = "give it one dtype, or the same alternatives as an input"
            return f"no input gives the dtype of '{name}'", hint
        if type_.is_mapped and self.leader is None:
            hint = "an input that is not optional needs '...' too"
            return f"no input gives the leading dimensions of '{name}'", hint
        if type_.is_bounded and (self.mapped or not is_output):
            hint = "that is for an output, in a kernel without '...'"
            return f"the size of '{name}' cannot be a bound", hint
        return ()
