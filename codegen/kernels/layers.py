"""A layer: one kernel on strided windows, which becomes one C function."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from itertools import groupby

from codegen.graph.windows import Window
from codegen.kernels.dtypes import dtype_of
from codegen.kernels.memory import Memory
from codegen.kernels.terms import Term, parts_of, windows_in, with_windows
from codegen.kernels.writer import Writer
from codegen.lang import ir
from codegen.lang.frontend.values import Macro
from codegen.model.schema import OperatorName

_DECORATIONS = r"^_*(native_)?|(_legit.*|_copy|_with_indices|_+)$"
CLONE = OperatorName("aten", "clone", "out")  # The operator of a copy that no call asked for.
Views = Mapping[str, ir.TensorVar]


class Kernel:
    """Writes a layer's loops. Subclasses are frozen dataclasses, so equal layers share code."""

    lane_counts: tuple[int, ...] = (1,)  # It has a version for each of these vector widths.
    is_fusable = False  # Whether it writes all of `out` and never reads it.
    may_overwrite = ""  # An operand that may be at the same place as `out`.
    uses_double = False

    @property
    def stores_once(self) -> bool:
        """Whether it is fusable, and writes each element of `out` only once."""
        return self.is_fusable

    def write(self, writer: Writer, views: Views) -> None:
        """Emits the code for one index of the batch dimensions, which `views` lack."""
        raise NotImplementedError

    def multiply_adds(self, layer: Layer) -> int | None:
        """Counts those of a convolution or a matrix product, before the layer is `finished`."""
        return 0

    def finished(self, layer: Layer, memory: Memory) -> Layer:
        """Returns the layer in its final form, once nothing more will be fused into it."""
        return layer

    def lead(self, layer: Layer) -> tuple[Window, int] | None:
        """Returns an input that `out` may overlap, and the distance, as in `graph.nodes.Lead`."""
        return None


class TemplateKernel(Kernel):
    """Has its C in a template, in place of `write`. See `templated.py`."""

    template = ""
    has_helper = False  # Whether the template's macro `helper` prints a function that it calls.


@dataclass(frozen=True)
class Map(Kernel):
    """Stores the layer's term. All its dimensions are batch dimensions."""

    is_fusable = True

    def write(self, writer: Writer, views: Views) -> None:
        writer.builder.emit(ir.Store(ir.Load(views["out"], ()), ir.Const(0)))


@dataclass(frozen=True)
class MacroKernel(Kernel):
    """Calls a macro with the operands and `constants`, by name. Other parameters get None."""

    macro: Macro
    constants: tuple[tuple[str, object], ...] = ()
    is_fusable: bool = True
    may_overwrite: str = ""

    def write(self, writer: Writer, views: Views) -> None:
        absent = dict.fromkeys(each.arg for each in self.macro.source.definition.args.args)
        writer.call(self.macro, **{**absent, **dict(self.constants), **views})


@dataclass(frozen=True, eq=False)
class Layer:
    kernel: Kernel
    operands: Mapping[str, Window]  # The first `batch` dimensions are the same in each.
    batch: int
    results: tuple[str, ...] = ("out",)  # The operands that it writes.
    updates: tuple[str, ...] = ()  # The results whose earlier values matter.
    term: Term = None  # If not None, `out` gets this in place of what the kernel stores.
    operators: tuple[OperatorName, ...] = ()  # Those of the calls whose work it does.
    multiply_adds: int | None = 0  # Set when it is finished. None for a kernel of the user's.

    @property
    def title(self) -> str:
        """Its operators' short names, such as `convolution+batch_norm+relu`."""
        names = (re.sub(_DECORATIONS, "", each.name) or each.name for each in self.operators)
        return "+".join(name for name, _ in groupby(names))

    @property
    def macro(self) -> Macro | None:
        return self.kernel.macro if isinstance(self.kernel, MacroKernel) else None

    @property
    def out(self) -> Window:
        return self.operands["out"]

    @property
    def written(self) -> list[Window]:
        return [self.operands[name] for name in self.results]

    @property
    def inputs(self) -> dict[str, Window]:
        """The operands that the kernel reads. The term may read others."""
        names = (name for name in self.operands if name not in self.results or name in self.updates)
        return {name: self.operands[name] for name in names}

    @property
    def read(self) -> list[Window]:
        return [*self.inputs.values(), *windows_in(self.term)]

    @property
    def uses_double(self) -> bool:
        """Whether it computes its floats in double."""
        dtypes = {getattr(part, "dtype", "") for part in parts_of(self.term)}
        dtypes |= set(map(dtype_of, (*self.read, *self.written)))
        return self.kernel.uses_double or "float64" in dtypes

    def with_windows(self, change: Callable[[Window], Window]) -> Layer:
        operands = {name: change(window) for name, window in self.operands.items()}
        return replace(self, operands=operands, term=with_windows(self.term, change))
