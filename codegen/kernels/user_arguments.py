"""Matches a call's arguments with the parameters of a user's Python kernel, and checks them."""

from collections.abc import Iterator, Sequence
from typing import Any

from codegen.diagnostics import quoted
from codegen.graph.refusals import CannotCompile
from codegen.graph.windows import Window
from codegen.kernels.calls import Call
from codegen.kernels.dtypes import Number, dtype_of, kind_of
from codegen.lang.frontend.parameters import Leaf
from codegen.lang.ir import NumberKind
from codegen.lang.ir.sizes import DIMENSION, evaluated, size_text
from codegen.lang.kernels import PythonKernel
from codegen.model.schema import FunctionSchema

_ACCEPTED = {"bool": (bool,), "int": (int, bool), "float": (float, int, bool)}


class BoundArguments:
    """The constructor raises CannotCompile if the call does not fit the kernel's annotations."""

    def __init__(
        self,
        kernel: PythonKernel,
        schema: FunctionSchema | None,
        call: Call,
        arguments: Sequence[Any],
    ) -> None:
        self._kernel, declaration = kernel, kernel.declaration
        self.tensors: dict[str, Window] = {}  # An optional tensor that is None is left out.
        self.numbers: dict[str, Number] = {}
        if declaration.bounded:
            raise self._misfit("the length of its result depends on the data")
        results = set(call.node.writes).difference(call.node.reads)
        is_out = [
            any(getattr(x, "tensor", 0) in results for x in _flat([each])) for each in arguments
        ]
        inputs = [each for each, out in zip(arguments, is_out, strict=True) if not out]
        self._bind_inputs(inputs, schema)
        outs = list(_flat([each for each, out in zip(arguments, is_out, strict=True) if out]))
        count = len(declaration.outputs)
        if len(outs) < count or any(map(call.if_needed, outs[count:])):
            raise self._misfit(f"it has {count} outputs, and the call has {len(outs)}")
        for leaf, out in zip(declaration.outputs, outs, strict=False):
            self._bind(leaf, out)
        self.dtypes = set(map(dtype_of, self.tensors.values()))
        self.kinds = tuple(map(self._kind, declaration.dtype_choices))
        self.sizes, self.batch = self._named_sizes(), tuple[int, ...]()
        if first := declaration.shape_input:
            self.batch = self.tensors[first].sizes[: self._batch_rank(first)]
        self._check_shapes()

    def _misfit(self, problem: str) -> CannotCompile:
        place = self._kernel.source.place(self._kernel.source.definition)
        return CannotCompile(f"the kernel at {place} does not fit: {problem}", "change the kernel")

    def _bind_inputs(self, inputs: list[Any], schema: FunctionSchema | None) -> None:
        """A list stands for its items. A kernel may leave out strings and last arguments that have
        their default values."""
        leaves = list(self._kernel.declaration.inputs)
        for position, value in enumerate(inputs):
            argument = schema.arguments[position] if schema else None
            if isinstance(value, str) or not leaves:
                default = argument.default.value if argument and argument.default else None
                if list(_flat([value])) != list(_flat([default])):
                    name = quoted(argument.name) if argument else f"argument {position + 1}"
                    shown = "a tensor" if isinstance(value, Window) else repr(value)
                    raise self._misfit(f"it has no parameter for {name}, which is {shown}")
                continue
            for item in _flat([value]):
                if not leaves:
                    raise self._misfit("it has too few parameters for the items of a list")
                self._bind(leaves.pop(0), item)
        if leaves:
            raise self._misfit(f"the call has no argument for {quoted(leaves[0].name)}")

    def _bind(self, leaf: Leaf, value: Any) -> None:
        if isinstance(leaf.type, str):
            if type(value) not in _ACCEPTED[leaf.type]:
                raise self._misfit(f"the argument for {quoted(leaf.name)} is no {leaf.type}")
            self.numbers[leaf.name] = _ACCEPTED[leaf.type][0](value)
        elif isinstance(value, Window):
            if dtype_of(value) not in leaf.type.dtypes:
                raise self._misfit(f"{quoted(leaf.name)} is {dtype_of(value)}")
            self.tensors[leaf.name] = value
            rank = self._batch_rank(leaf.name)
            if rank < 0 or (rank and not leaf.type.is_mapped):
                raise self._wrong_sizes(leaf.name)
        elif value is not None or not leaf.type.is_optional:
            raise self._misfit(f"the argument for {quoted(leaf.name)} is no tensor")

    def _batch_rank(self, name: str) -> int:
        return self.tensors[name].rank - len(self._kernel.declaration.tensors[name].sizes)

    def _kind(self, dtypes: tuple[str, ...]) -> NumberKind:
        types = self._kernel.declaration.tensors
        given = {
            dtype_of(each) for name, each in self.tensors.items() if types[name].dtypes == dtypes
        }
        if len(given) > 1:
            raise self._misfit(
                f"tensors that must have one dtype are {' and '.join(sorted(given))}"
            )
        return kind_of(next(iter(given), dtypes[0]))

    def _named_sizes(self) -> dict[str, int]:
        declaration = self._kernel.declaration
        sizes = {name: int(self.numbers[name]) for name in declaration.size_parameters}
        for name, (places, formula) in declaration.size_sources.items():
            found = (
                self.tensors[t].sizes[self._batch_rank(t) + i]
                for t, i in places
                if t in self.tensors
            )
            sizes[name] = evaluated(formula, {**sizes, DIMENSION: next(found, 0)})
        return sizes

    def _check_shapes(self) -> None:
        for name, window in self.tensors.items():
            type_ = self._kernel.declaration.tensors[name]
            expected = (
                *self.batch * type_.is_mapped,
                *(evaluated(s, self.sizes) for s in type_.sizes),
            )
            if window.sizes != expected:
                raise self._wrong_sizes(name)

    def _wrong_sizes(self, name: str) -> CannotCompile:
        type_, sizes = self._kernel.declaration.tensors[name], list(self.tensors[name].sizes)
        declared = ", ".join(["..."] * type_.is_mapped + list(map(size_text, type_.sizes)))
        return self._misfit(f"{quoted(name)} has the sizes {sizes}, and not [{declared}]")


def _flat(values: Sequence[Any]) -> Iterator[Any]:
    for value in values:
        is_list = isinstance(value, list | tuple) and not isinstance(value, Window)
        yield from value if is_list else [value]
