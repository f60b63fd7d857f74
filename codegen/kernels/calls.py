"""The table of operators, and the object through which each turns a call into layers."""

from collections.abc import Callable, Mapping, Sequence, Set
from dataclasses import replace
from typing import TypeVar

from codegen.graph.nodes import Node
from codegen.graph.values import Buffer
from codegen.graph.windows import Window
from codegen.kernels import terms
from codegen.kernels.dtypes import dtype_of, kind_of
from codegen.kernels.layers import Kernel, Layer, MacroKernel, Map
from codegen.kernels.memory import Memory
from codegen.kernels.terms import Produced, Term
from codegen.lang.frontend.values import Macro
from codegen.model.schema import OperatorName

# Takes a Call and then the schema's arguments: a window for a tensor, and a list for a list.
Lowering = Callable[..., None]
LoweringT = TypeVar("LoweringT", bound=Lowering)
LOWERINGS: dict[OperatorName, Lowering] = {}


def lowers(names: str) -> Callable[[LoweringT], LoweringT]:
    """Registers a function for the operators that are named, with spaces between them."""

    def register(function: LoweringT) -> LoweringT:
        LOWERINGS.update(dict.fromkeys(map(OperatorName.split, names.split()), function))
        return function

    return register


def require(condition: object) -> None:
    """Rejects arguments that PyTorch would reject. Only a damaged program has them."""
    if not condition:
        raise ValueError("invalid arguments")


def axis(dimension: int, rank: int) -> int:
    """Returns a dimension that may count from the end. A 0-dim tensor counts as having one."""
    require(-max(rank, 1) <= dimension < max(rank, 1))
    return dimension % max(rank, 1)


def viewed(window: Window, *sizes: int) -> Window:
    """Reshapes a window by splitting dimensions, and adding or dropping those of size 1."""
    result = window.reshaped(sizes)
    require(result is not None)
    assert result is not None
    return result


def at_least_1d(window: Window) -> Window:
    return window if window.rank else window.repeated(0)


def pair(values: Sequence[int]) -> tuple[int, int]:
    """Returns the height and width of an `int[2]`, which may have one item for both."""
    require(len(values) in (1, 2))
    return values[0], values[-1]


def require_floats(*windows: Window) -> None:
    require(all(kind_of(dtype_of(window)) == "float" for window in windows))


class Call:
    """Collects the layers of one call. `needed` has the buffers that anything reads."""

    def __init__(self, node: Node, memory: Memory, needed: Set[Buffer]) -> None:
        self.node, self.memory, self._needed = node, memory, needed
        self._layers: list[Layer] = []
        self._last_copies: list[tuple[Window, Window]] = []

    def layers(self) -> list[Layer]:
        for source, target in self._last_copies:
            self.map(target, source)
        return self._layers

    def add(self, layer: Layer) -> None:
        windows = [*layer.written, *layer.read]
        for window in windows:
            inside = range(window.tensor.nbytes // window.tensor.element_size)
            require(not window.numel or (window.span[0] in inside and window.span[-1] in inside))
            require(window.sizes[: layer.batch] == windows[0].sizes[: layer.batch])
        if any(window.numel for window in layer.written):
            term = terms.with_windows(layer.term, self._number_if_constant)
            self._layers.append(replace(layer, term=term, operators=(self.node.operator,)))

    def _number_if_constant(self, window: Window) -> Term:
        values = self.memory.values(window) if len(window.span) == 1 else None
        return window if values is None else terms.converted(values.item(0), dtype_of(window))

    def map(self, out: Window, term: Term) -> None:
        """Stores a term, whose windows are broadcast to `out`."""
        term = terms.with_windows(term, lambda window: window.broadcast(out.sizes))
        self.add(Layer(Map(), {"out": out}, out.rank, term=terms.converted(term, dtype_of(out))))

    def run(
        self,
        kernel: Kernel | Macro,
        batch: int,
        inputs: Mapping[str, Window | None],
        results: Mapping[str, Window | None],
        term: Term = None,
        **constants: object,
    ) -> None:
        """Adds a kernel that writes each element of its results once, and reads none of them."""
        if isinstance(kernel, Macro):
            kernel = MacroKernel(kernel, tuple(constants.items()), results.get("out") is not None)
        operands = {name: each for name, each in {**inputs, **results}.items() if each is not None}
        if term is not None:
            out = operands["out"]
            term = terms.with_windows(term, lambda window: window.broadcast(out.sizes))
        written = tuple(name for name in results if name in operands)
        self.add(Layer(kernel, operands, batch, written, term=term))

    def if_needed(self, result: Window) -> Window | None:
        return result if result.numel and self.memory.buffer(result) in self._needed else None

    def copied(self, window: Window, dtype: str = "") -> Window:
        """Returns a contiguous copy."""
        copy = self.memory.scratch(window.sizes, dtype or dtype_of(window))
        self.map(copy, window)
        return copy

    def reshaped(self, window: Window, *sizes: int) -> Window:
        """Reshapes an input, through a copy if its strides require one."""
        return window.reshaped(sizes) or viewed(self.copied(window), *sizes)

    def reshaped_result(self, out: Window, *sizes: int) -> Window:
        """Reshapes a result. If its strides do not allow that, it is written through a copy."""
        if result := out.reshaped(sizes):
            return result
        copy = self.memory.scratch(out.sizes, dtype_of(out))
        self._last_copies.append((copy, out))
        return viewed(copy, *sizes)


def produced(out: Window) -> Produced:
    return Produced(dtype_of(out))
