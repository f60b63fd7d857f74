"""Prints a Python kernel's C++ function `call`, which checks the arguments and then runs a body.

A body is the Python function translated to C++. With batch dimensions (`...` in a shape), it runs
once per batch index. `call` is a template over a class R that adapts one runtime's tensors, as in
KernelSupportATen.h.
"""

from collections.abc import Iterator, Mapping
from itertools import product

from codegen.cpp.identifiers import struct_name
from codegen.cpp.literals import string_literal
from codegen.cpp.signatures import safe_names
from codegen.lang import ir
from codegen.lang.cpp.expressions import TYPES, literal
from codegen.lang.frontend.tensor_types import ELEMENT_TYPES
from codegen.lang.ir.sizes import DIMENSION, Size, size_text
from codegen.lang.ir.unique_names import Names
from codegen.lang.kernels import PythonKernel

_DIVIDE = "py::divide<typename R::Size>"


def struct_of(kernel: PythonKernel) -> str:
    return f"{struct_name(kernel.name)}_kernel"


def cpp_names(kernel: PythonKernel) -> dict[str, str]:
    """Maps each argument of a kernel's schema to its C++ name."""
    names = [leaf.name for leaf in kernel.declaration.leaves]
    return dict(zip(names, safe_names(names), strict=True))


def body_name(kernel: PythonKernel, kinds: tuple[ir.NumberKind, ...]) -> str:
    return "_".join(["Body", *kinds]) if len(kernel.bodies) > 1 else "Body"


class CallPrinter:
    """Prints the parameters and lines of `call`, which takes an optional tensor as a pointer."""

    def __init__(self, kernel: PythonKernel) -> None:
        self._kernel, self._declaration = kernel, kernel.declaration
        self._tensors, self._names = kernel.declaration.tensors, cpp_names(kernel)
        self._outputs = [leaf.name for leaf in kernel.declaration.outputs]
        self._inputs = kernel.declaration.input_tensors
        taken = Names()
        for name in self._names.values():
            taken.new(name)
        sizes = (*self._declaration.size_parameters, *self._declaration.size_sources)
        self._sizes = {name: taken.new(f"size_{name}") for name in sizes}
        self._dtypes = {choice: taken.new("dtype") for choice in self._declaration.dtype_choices}
        self._length, self._bodies = taken.new("length"), taken.new("Bodies")

    def parameters(self) -> list[str]:
        def type_of(name: str) -> str:
            if self._tensors[name].is_optional:
                return "const typename R::Tensor*"
            return f"{'' if name in self._outputs else 'const '}typename R::Tensor&"

        return [
            f"{TYPES[type_] if isinstance(type_, str) else type_of(name)} {self._names[name]}"
            for name, _, type_, _ in self._declaration.leaves
        ]

    def lines(self) -> list[str]:
        lines = [*self._rank_and_dtype_checks(), *self._size_checks(), *self._output_checks()]
        lines.append("if (!context.computes) return;")
        if sizes := ", ".join(f"R::number({size})" for size in self._sizes.values()):
            lines.append(f"if (!context.finish(py::check_sizes({sizes}))) return;")
        if self._declaration.bounded:
            lines.append(f"int64_t {self._length} = 0;")
        for dtypes in product(*self._dtypes):
            lines += self._body_call(dict(zip(self._dtypes, dtypes, strict=True)))
        bounded = (self._names[name] for name in self._declaration.bounded)
        return lines + [f"context.shorten({name}, {self._length});" for name in bounded]

    def _tensor(self, name: str) -> str:
        return f"{'*' if self._tensors[name].is_optional else ''}{self._names[name]}"

    def _pointer(self, name: str) -> str:
        return f"{'' if self._tensors[name].is_optional else '&'}{self._names[name]}"

    def _check(self, method: str, name: str, *arguments: object, subject: str = "") -> str:
        """Prints a line that runs R's check `method` on a tensor, and leaves `call` if it fails."""
        guard = f"{self._names[name]} && " if self._tensors[name].is_optional else ""
        words = [f'"{name}"', subject or self._tensor(name), *map(str, arguments)]
        return f"if ({guard}!context.{method}({', '.join(words)})) return;"

    def _first_given(self, values: list[tuple[str, str]], otherwise: str) -> str:
        """Given (tensor, value) pairs, prints the value of the first tensor that is not None."""
        for name, value in reversed(values):
            is_optional = self._tensors[name].is_optional
            otherwise = f"{self._names[name]} ? {value} : {otherwise}" if is_optional else value
        return otherwise

    def _rank_and_dtype_checks(self) -> Iterator[str]:
        for name in self._inputs:
            type_ = self._tensors[name]
            allowed = f"{{{', '.join(map(_dtype, type_.dtypes))}}}"
            rank, words = len(type_.sizes), f'"{" or ".join(type_.dtypes)}"'
            yield self._check("has_layout", name, rank, literal(type_.is_mapped), allowed, words)
        for choice, variable in self._dtypes.items():
            dtype_inputs = self._declaration.dtype_inputs(choice)
            dtypes = [(name, f"({self._tensor(name)}).scalar_type()") for name in dtype_inputs]
            yield f"const auto {variable} = {self._first_given(dtypes, _dtype(choice[0]))};"
            for name in self._inputs:
                if self._tensors[name].dtypes == choice and name != dtype_inputs[0]:
                    yield self._check("has_dtype", name, f'"{dtype_inputs[0]}"', variable)

    def _leading(self, name: str | None) -> str:
        """Prints the sizes of a tensor's batch dimensions, or `{}` if it has none."""
        if name is None or not self._tensors[name].is_mapped:
            return "{}"
        return f"R::leading({self._tensor(name)}, {len(self._tensors[name].sizes)})"

    def _size(self, size: Size, dimension: str = "") -> str:
        def leaf(part: int | str) -> str:
            return dimension if part == DIMENSION else self._sizes.get(str(part), str(part))

        return size_text(size, leaf, _DIVIDE)

    def _size_checks(self) -> Iterator[str]:
        declaration, shape_input = self._declaration, self._declaration.shape_input
        for name in self._inputs:
            if self._tensors[name].is_mapped and name != shape_input:
                expected_shape = f'"{shape_input}"', self._leading(shape_input)
                yield self._check("has_leading", name, *expected_shape, subject=self._leading(name))
        values = {name: self._names[name] for name in declaration.size_parameters}
        # If a size is read directly from a dimension, neither it nor that dimension needs a check.
        needs_no_check = set()
        for name, (places, formula) in declaration.size_sources.items():
            dimensions = [
                (t, f"R::size({self._tensor(t)}, {self._tensors[t].dimension(i)})")
                for t, i in places
            ]
            values[name] = self._size(formula, self._first_given(dimensions, "typename R::Size(0)"))
            if formula == DIMENSION:
                needs_no_check |= {places[0], name}
        for name, value in values.items():
            yield f"const typename R::Size {self._sizes[name]} = {value};"
            if name not in needs_no_check:
                label = string_literal(f"'{name}'")
                yield f"if (!context.is_size({label}, {self._sizes[name]})) return;"
        for name in self._inputs:
            for index, size in enumerate(self._tensors[name].sizes):
                if (name, index) not in needs_no_check:
                    dimension, label = self._tensors[name].dimension(index), size_text(size)
                    expected = self._size(size)
                    yield self._check("has_size", name, dimension, expected, string_literal(label))

    def _output_checks(self) -> Iterator[str]:
        required_first = sorted(self._inputs, key=lambda name: self._tensors[name].is_optional)
        for name in self._declaration.written:
            type_ = self._tensors[name]
            earlier = self._outputs[: self._outputs.index(name)] if name in self._outputs else []
            others = ", ".join(self._pointer(n) for n in required_first + earlier if n != name)
            if type_.is_mutable:
                yield self._check("is_apart", name, f"{{{others}}}")
                continue
            yield self._check(
                "prepare",
                name,
                self._dtypes.get(type_.dtypes) or _dtype(type_.dtypes[0]),
                self._leading(self._declaration.shape_input if type_.is_mapped else None),
                f"{{{', '.join(map(self._size, type_.sizes))}}}",
                literal(type_.is_bounded),
                f"{{{others}}}",
            )

    def _body_call(self, chosen: Mapping[tuple[str, ...], str]) -> list[str]:
        """Returns the lines that run the body for one combination of dtypes."""
        kernel, declaration, struct = self._kernel, self._declaration, struct_of(self._kernel)
        dtypes = {name: chosen.get(t.dtypes, t.dtypes[0]) for name, t in self._tensors.items()}
        real = "double" if "float64" in dtypes.values() or not kernel.fastmath else "float"
        elements = [ELEMENT_TYPES[dtype] for dtype in chosen.values()]
        kinds = tuple(element.kind for element in elements)
        cpp_types = [element.cpp for element in elements]
        types = ", ".join([real, *cpp_types] if kernel.fastmath else cpp_types)
        body = f"{struct}::{body_name(kernel, kinds)}" + (f"<{types}>" if types else "")
        sizes = [f"R::number({self._size(size)})" for size in kernel.bodies[kinds].sizes.values()]
        arguments = [
            self._view(name, dtypes[name]) if name in dtypes else cpp
            for name, cpp in self._names.items()
        ]
        if shape_input := declaration.shape_input:
            are_independent = set(declaration.written) <= set(declaration.mapped)
            cost = f"{struct}::cost_of_slice({', '.join(sizes)})" if are_independent else "0"
            slices = f"{cost}, {self._tensor(shape_input)}, {len(self._tensors[shape_input].sizes)}"
            head = f"py::run_slices<{self._bodies}>(R::threads, {slices}"
        else:
            length = f"&{self._length}" if declaration.bounded else "nullptr"
            head = f"{self._bodies}::run({{R::threads, {length}}}"
        test = " && ".join(f"{self._dtypes[c]} == {_dtype(dtype)}" for c, dtype in chosen.items())
        return [
            f"if ({test}) {{" if test else "{",
            f"  using {self._bodies} = py::Bodies<{struct}::kFastmath, {body}>;",
            f"  if (!context.finish({head},",
            f"      {', '.join(arguments + sizes)}))) return;",
            "}",
        ]

    def _view(self, name: str, dtype: str) -> str:
        type_, const = self._tensors[name], "" if name in self._declaration.written else "const "
        element = const + ELEMENT_TYPES[dtype].cpp
        function = "mapped" if type_.is_mapped else "view_of"
        loose = ", /*IsLoose=*/true" if self._declaration.is_scalar_per_slice(name) else ""
        view = f"py::{function}<{element}, {len(type_.sizes)}{loose}>({self._pointer(name)})"
        # If an output has no batch dimensions, every batch index writes to the same tensor, so
        # zero it once, before the first run of the body.
        is_shared = name in self._outputs and self._declaration.mapped and not type_.is_mapped
        return f"py::zeroed({view})" if is_shared else view


def _dtype(name: str) -> str:
    return f"R::Dtype::{ELEMENT_TYPES[name].enum}"
