"""The int8 kernels that store nothing of their own: pooling, softmax, tables and products."""

from dataclasses import dataclass

from codegen.graph.windows import Window
from codegen.kernels.layers import Layer, MacroKernel, TemplateKernel
from codegen.lang.frontend.tensor_types import Tensor
from codegen.lang.frontend.values import macro

Pair = tuple[int, int]


@dataclass(frozen=True)
class AveragePool(TemplateKernel):
    """Pools one plane, [height, width], as `cortex_m::quantized_avg_pool2d` does."""

    size: Pair
    stride: Pair
    padding: Pair
    zero_point: int
    scale: float

    template = "average_pool"

    @property
    def margin(self) -> int:
        """Bounds the error of the mean in floats, in units of 1 / (2 * count) of a step."""
        count = self.size[0] * self.size[1]
        error = (count + 3) * 255 / 2**24 if 1e-30 < self.scale < 1e30 else 1
        return min(int(2 * count * error), 2**31 - 1)


@dataclass(frozen=True)
class Softmax(TemplateKernel):
    zero_point: int
    scale: float

    template, may_overwrite = "softmax", "x"


@dataclass(frozen=True)
class Products(TemplateKernel):
    """Multiplies each row of `x` with each row of `y`. Both are known only at run time."""

    offsets: Pair
    multiplier: int
    shift: int
    zero_point: int
    low: int = -128
    high: int = 127
    wraps: bool = True  # Whether the sum with the bias is taken modulo 2**32.

    template = "products"

    def multiply_adds(self, layer: Layer) -> int:
        return layer.out.numel * layer.operands["x"].sizes[-1]


@macro
def look_up(x: Tensor, table: Tensor, out: Tensor, first: int) -> None:
    out[()] = table[x[()] - first]


def table_layer(x: Window, table: Window, first: int, out: Window) -> Layer:
    """The table has the result for each value of `x` from `first` on."""
    operands = {"x": x, "table": table.broadcast((*out.sizes, table.numel)), "out": out}
    return Layer(MacroKernel(look_up, (("first", first),), may_overwrite="x"), operands, out.rank)
