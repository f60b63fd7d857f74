"""Checks a kernel's parameters against each other, and finds which input gives each named size.

In an annotation such as `float32[..., n]`, `n` is a named size, and `...` is any batch dimensions.
"""

from math import prod
from numbers import Integral
from typing import NamedTuple

from codegen.lang.frontend.parameters import Parameter, read_parameters
from codegen.lang.frontend.source import FunctionSource
from codegen.lang.frontend.tensor_types import TensorType
from codegen.lang.ir.sizes import DIMENSION, Size, SizeOp, names_in, solved, substituted

_MAX_DTYPE_COMBINATIONS = 64


class SizeSource(NamedTuple):
    """Where a call finds the value of a named size, such as `n` in `float32[n]`."""

    # Pairs of a tensor and an index into its `sizes`. The first tensor that is not None is used.
    places: tuple[tuple[str, int], ...]
    formula: Size = DIMENSION  # Computes the size from that dimension.


class Declaration:
    """A kernel's signature. The constructor raises InputError if the parameters are invalid."""

    def __init__(self, source: FunctionSource) -> None:
        self.source = source
        self.parameters = read_parameters(source)
        self.inputs = [leaf for p in self.parameters if not p.is_output for leaf in p.leaves]
        self.outputs = [leaf for p in self.parameters if p.is_output for leaf in p.leaves]
        self.leaves = self.inputs + self.outputs  # Tensors and scalars, in the out variant's order.
        self.tensors = {n: type_ for n, _, type_, _ in self.leaves if isinstance(type_, TensorType)}
        self.input_tensors = [leaf.name for leaf in self.inputs if leaf.name in self.tensors]
        self._required = [n for n in self.input_tensors if not self.tensors[n].is_optional]
        self._integers = [leaf.name for leaf in self.inputs if leaf.type == "int"]
        self._fold_captured_sizes()
        named = {n for t in self.tensors.values() for size in t.sizes for n in names_in(size)}
        self.size_parameters = [name for name in self._integers if name in named]
        self.size_sources = self._solve_sizes()  # Ordered so that formulas use only earlier keys.
        # The distinct dtype lists, such as `float32|float64`. A call picks one dtype from each.
        choices = (t.dtypes for t in self.tensors.values() if len(t.dtypes) > 1)
        self.dtype_choices = list(dict.fromkeys(choices))
        mutable = [name for name in self.input_tensors if self.tensors[name].is_mutable]
        self.written = mutable + [leaf.name for leaf in self.outputs if leaf.name in self.tensors]
        # The tensors whose first size is an upper bound (`[<=n]`), and those with batch dimensions.
        self.bounded = [name for name, type_ in self.tensors.items() if type_.is_bounded]
        self.mapped = [name for name, type_ in self.tensors.items() if type_.is_mapped]
        # The input from which a call takes the dimensions of `...`.
        self.shape_input = next((name for name in self._required if name in self.mapped), None)
        self._check()

    def dtype_inputs(self, dtypes: tuple[str, ...]) -> list[str]:
        """Returns the inputs to read a call's dtype from; the first that is not None is used."""
        names = [name for name in self.input_tensors if self.tensors[name].dtypes == dtypes]
        return [name for name in names if name in self._required][:1] or names

    def is_scalar_per_slice(self, name: str) -> bool:
        """Returns whether a tensor has the shape `[...]` while another has `[..., n]` or more.

        It has one element per batch index, so even the code for contiguous data allows any stride.
        """
        has_rows = any(self.tensors[other].sizes for other in self.mapped)
        return has_rows and name in self.mapped and not self.tensors[name].sizes

    def _fold_captured_sizes(self) -> None:
        """Replaces int constants from outside the kernel, like `GROUP` in `k//GROUP`, with values.

        A name that an input uses alone, like `k` in `[k]`, is never replaced: the input defines it.
        """
        not_constants = {size for name in self.input_tensors for size in self.tensors[name].sizes}
        all_sizes = [size for type_ in self.tensors.values() for size in type_.sizes]
        in_expressions = {n for s in all_sizes if isinstance(s, SizeOp) for n in names_in(s)}
        not_constants |= {*self._integers, *in_expressions.intersection(all_sizes)}
        scope = {**self.source.enclosing, **self.source.surroundings()}
        values = {
            name: int(value)
            for name, value in scope.items()
            if isinstance(value, Integral) and 0 < int(value) < 10**9 and name not in not_constants
        }
        for name, type_ in self.tensors.items():
            sizes = tuple(substituted(size, values) for size in type_.sizes)
            self.tensors[name] = type_._replace(sizes=sizes)

    def _dimensions(self, names: list[str]) -> list[tuple[str, int, Size]]:
        return [(n, i, size) for n in names for i, size in enumerate(self.tensors[n].sizes)]

    def _solve_sizes(self) -> dict[str, SizeSource]:
        """Returns the source of each named size. An optional tensor is used only if needed."""
        sources: dict[str, SizeSource] = {}
        dimensions = self._dimensions(self._required)
        dimensions.sort(key=lambda dimension: isinstance(dimension[2], SizeOp))
        # Finding `n` from `2*n` can make `n+m` solvable, so repeat once for each expression.
        rounds = 1 + sum(isinstance(size, SizeOp) for _, _, size in dimensions)
        for tensor, index, size in dimensions * rounds:
            unknown = [n for n in names_in(size) if n not in sources and n not in self._integers]
            if len(unknown) == 1 and (formula := solved(size, unknown[0])):
                sources[unknown[0]] = SizeSource(((tensor, index),), formula)
        known = {*sources, *self._integers}
        for tensor, index, size in self._dimensions(self.input_tensors):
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
        if prod(map(len, self.dtype_choices)) > _MAX_DTYPE_COMBINATIONS:
            message = f"this kernel has more than {_MAX_DTYPE_COMBINATIONS} combinations of dtypes"
            raise fault(message, definition, "list fewer dtypes in its annotations")
        names = [leaf.name for leaf in self.leaves]
        for parameter in self.parameters:
            for leaf in parameter.leaves:
                if names.count(leaf.name) > 1:
                    message = f"two parameters or fields are both named '{leaf.name}' in the schema"
                    raise fault(message, parameter.node, "rename one of them")
                self._check_leaf(parameter, leaf.name)

    def _check_leaf(self, parameter: Parameter, name: str) -> None:
        type_, node, fault = self.tensors.get(name), parameter.node, self.source.fault
        if type_ is None:
            if parameter.is_output:
                raise fault(f"'{name}' is part of an output, but is not a tensor", node)
            return
        if parameter.is_output and (type_.is_mutable or type_.is_optional):
            problem = "mutable" if type_.is_mutable else "None"
            hint = "keyword-only tensors are outputs, which start as zeros; move it before the '*'"
            raise fault(f"the output '{name}' cannot be {problem}", node, hint)
        known = {*self.size_sources, *self._integers}
        if free := [n for size in type_.sizes for n in names_in(size) if n not in known]:
            hint = "use that size in an input's annotation, or add an int parameter of that name"
            raise fault(f"no input gives the size '{free[0]}' of '{name}'", node, hint)
        if type_.dtypes[1:] and not self.dtype_inputs(type_.dtypes):
            hint = "give it one dtype, or the same list of dtypes as an input"
            raise fault(f"no input gives the dtype of '{name}'", node, hint)
        if type_.is_mapped and self.shape_input is None:
            hint = "start the sizes of a required input with '...' too"
            raise fault(f"no input gives the leading dimensions of '{name}'", node, hint)
        if type_.is_bounded and (self.mapped or not parameter.is_output):
            hint = "only an output can have an upper bound, and only in a kernel without '...'"
            raise fault(f"'{name}' cannot have '<=' in its sizes", node, hint)
