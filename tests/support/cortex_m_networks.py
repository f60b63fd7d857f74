"""Seeded random networks of the `cortex_m` operators, with odd sizes and extreme constants."""

import math

import torch
import torch.nn.functional as F
from executorch.backends.cortex_m.passes.passes_utils import (
    is_channels_last,
    quantize_multiplier_aot,
)

from tests.support.quantized_programs import QuantizedProgram

_CHANNELS = [1, 2, 3, 4, 4, 5, 7, 8, 8, 12, 16, 17, 24, 32]


def _last(x):
    return x.contiguous(memory_format=torch.channels_last)


class CortexMNetwork(QuantizedProgram):
    """Each layer takes an image and returns one. With `is_nhwc`, it uses the `_nhwc` operators."""

    has_extremes = True

    def __init__(self, seed, is_nhwc=False):
        super().__init__(seed)
        self.is_nhwc = is_nhwc

    def op(self, name, *arguments):
        return self.call(f"cortex_m::{name}.out", *arguments)

    def spatial(self, name, x, *arguments):
        return self.op(name + "_nhwc" * self.is_nhwc, x, *arguments)

    def nchw(self, x):
        return x.example.permute(0, 3, 1, 2) if self.is_nhwc else x.example

    def image(self, *sizes):
        x = self.ints(*sizes)
        return self.input(x.permute(0, 2, 3, 1).contiguous() if self.is_nhwc else _last(x))

    def bounds(self, zero_point):
        narrow = sorted(self.random.sample(range(-128, 128), 2))
        return self.random.choice([(-128, 127), (-128, 127), (zero_point, 127), narrow])

    def scales(self, sums, count):
        """Returns biases, multipliers and shifts that spread `sums`, with a few extreme ones."""
        spread, r = max(sums.float().std(correction=0).item(), 1), self.random
        scales = [r.uniform(20, 80) / spread for _ in range(count)]
        scales = scales[:1] * count if r.random() < 0.2 else scales
        biases = [round(r.gauss(-sums.float().mean().item(), spread)) for _ in range(count)]
        for _ in range(r.choice([0, 0, 0, 1, 2]) * self.has_extremes):
            channel = r.randrange(count)
            scales[channel] = r.choice([0, 1e-12, 2**-24, 2**-9, 0.5, 3, 3000, -scales[channel]])
            biases[channel] = r.choice([0, 2**31 - 1, -(2**31), 2**28, biases[channel]])
        multipliers, shifts = zip(*map(quantize_multiplier_aot, scales), strict=True)
        return [torch.tensor(each, dtype=torch.int32) for each in (biases, multipliers, shifts)]

    def window(self, x, may_dilate=True):
        """Returns a kernel's size, stride, padding and dilation."""
        axes, r = [], self.random
        for length in self.nchw(x).shape[2:]:
            size, gap = r.choice([1, 1, 2, 3, 3, 3, 4, 5, 7]), r.choice([1, 1, 1, 2, 3])
            span = (size - 1) * (gap if may_dilate else 1) + 1
            padding = r.choice([0, span // 2, span // 2, r.randrange(span + 1)])
            padding = max(padding, -((length - span) // 2))
            axes.append((size, r.choice([1, 1, 1, 2, 3]), padding, gap if may_dilate else 1))
        return [list(each) for each in zip(*axes, strict=True)]

    def convolution(self, x, outputs=None, groups=None, window=None, weight=None):
        inputs, r = self.nchw(x).shape[1], self.random
        groups = groups or r.choice([1, 1, 1, *(n for n in (2, 3, 4) if inputs % n == 0)])
        outputs = outputs or r.choice(_CHANNELS[: 14 // groups]) * groups
        size, *shape = window or r.choice([self.window(x), [[1, 1], [1, 1], [0, 0], [1, 1]]])
        if weight is None:
            weight = self.ints(outputs, *size, inputs // groups)
            weight = self.with_dead_channels(weight) if self.has_extremes else weight
        return self._convolve("conv2d", x, weight, weight.permute(0, 3, 1, 2), shape, groups)

    def depthwise(self, x, multiplier=None, window=None):
        inputs = self.nchw(x).shape[1]
        multiplier = multiplier or (self.random.choice([1, 1, 1, 2, 3]) if inputs < 16 else 1)
        size, *shape = window or self.window(x)
        weight = self.ints(1, *size, inputs * multiplier)
        plain = weight.permute(3, 0, 1, 2)
        return self._convolve("depthwise_conv2d", x, weight, plain, shape, inputs, multiplier)

    def _convolve(self, name, x, weight, plain, shape, groups, *others):
        offset, zero_point = -self.zero_point(), self.zero_point()
        sums = F.conv2d(self.nchw(x).double() + offset, plain.double(), None, *shape, groups)
        bias, *scales = self.scales(sums, len(plain))
        bias = bias if self.random.random() < 0.9 else None
        rest = offset, zero_point, *scales, *self.bounds(zero_point), "scratch"
        return self.spatial(f"quantized_{name}", x, weight, bias, *shape, *others, *rest)

    def transposed(self, x):
        """The definition sums in floats, so the sums and biases here stay below 2**24."""
        r, inputs = self.random, self.nchw(x).shape[1]
        size, stride, gap = ([r.randint(1, most) for _ in "hw"] for most in (4, 3, 2))
        padding = [r.randint(0, (k - 1) * d // 2) for k, d in zip(size, gap, strict=True)]
        weight = self.ints(r.choice(_CHANNELS), *size, inputs) // (1 + inputs // 24)
        bias, *scales = self.scales(torch.randn(9) * 5000 * inputs**0.5, len(weight))
        shape = stride, padding, [r.randrange(each) for each in stride], gap
        rest = -self.zero_point(), (zero := self.zero_point()), *scales, *self.bounds(zero)
        name, bias = "quantized_transpose_conv2d", bias.clamp(-(2**20), 2**20)
        return self.spatial(name, x, weight, bias, *shape, *rest, "scratch", "scratch")

    def _pool_window(self, x):
        sizes = self.nchw(x).shape[2:]
        size = [self.random.randint(1, min(4, each)) for each in sizes]
        padding = [self.random.randint(0, each // 2) for each in size]
        return size, [self.random.randint(1, 2) for _ in size], padding

    def average_pool(self, x, window=None):
        scale = quantize_multiplier_aot(self.random.uniform(0.001, 0.2))
        window, is_ceil = window or self._pool_window(x), self.random.random() < 0.3
        rest = is_ceil, self.zero_point(), *scale, "scratch"
        return self.spatial("quantized_avg_pool2d", x, *window, *rest)

    def max_pool(self, x):
        zero = self.zero_point()
        rest = [1, 1], False, zero, zero, *self.bounds(zero)
        return self.spatial("quantized_max_pool2d", x, *self._pool_window(x), *rest)

    def _partner(self, x):
        earlier = [each for each in self.results if each.shape == x.shape]
        earlier = [each for each in earlier if each.example.dtype == torch.int8]
        if not self.is_nhwc and is_channels_last(x.example) and self.random.random() < 0.2:
            return self.input(self.ints(1, x.shape[1], 1, 1))
        return self.random.choice(earlier or [x])

    def add(self, x, y=None):
        r = self.random
        first, second, out = (r.choice([r.uniform(0.01, 0.05), 2**-5, 2**-6]) for _ in range(3))
        widest, out = 2 * max(first, second), out * r.choice([1, 1, 2, 2, 1e-7])
        scales = first / widest, r.choice([1, 1, -1]) * second / widest, widest / out / 2**20
        a, b, c = ((self.zero_point(), *quantize_multiplier_aot(each)) for each in scales)
        return self.op("quantized_add", x, *a, y or self._partner(x), *b, *c, *self.bounds(c[0]))

    def multiply(self, x):
        scale = quantize_multiplier_aot(self.random.choice([0.003, 0.01, 2**-7, 1.5]))
        zero = self.zero_point
        return self.op("quantized_mul", x, zero(), self._partner(x), zero(), zero(), *scale)

    def divide(self, x):
        zero, y = (
            self.zero_point,
            self.input(torch.empty_like(x.example).copy_(self.ints(*x.shape))),
        )
        return self.op(
            "quantized_div", x, zero(), y, zero(), zero(), self.random.choice([7.3, 8.0])
        )

    def activation(self, x):
        return self.op("quantized_activation", x, torch.randperm(256).to(torch.int8))

    def extreme(self, x):
        y = self.random.choice([self._partner(x), self.ints(1), self.ints(1)[0]])
        return self.op(self.random.choice(["minimum", "maximum"]), x, y)

    def pad(self, x):
        before, after = ([0, *(self.random.randint(0, 2) for _ in range(3))] for _ in range(2))
        return self.op("pad", x, before, after, self.zero_point())

    def requantize(self, x):
        first, second = (self.random.choice([self.random.uniform(0.01, 0.03), 2**-6]) for _ in "ab")
        x = self.op("dequantize_per_tensor", x, first, self.zero_point(), -128, 127, torch.int8)
        zero = self.zero_point()
        return self.op("quantize_per_tensor", x, second, zero, *self.bounds(zero), torch.int8)

    def linear(self, x, outputs=None, weight=None):
        r, offset, zero_point = self.random, -self.zero_point(), self.zero_point()
        weight_offset = r.choice([0, 0, 0, 0, -3]) if weight is None else 0
        weight = (
            self.ints(outputs or r.choice(_CHANNELS), x.shape[-1]) if weight is None else weight
        )
        sums = F.linear(x.example.double() + offset, weight.double())
        bias, multipliers, shifts = self.scales(sums, len(weight))
        biases = r.choice([(bias, None), (bias, None), (None, None), (None, bias[None])])
        scale = multipliers[:1].tolist(), shifts[:1].tolist()
        rest = offset, weight_offset, zero_point, *scale, *self.bounds(zero_point)[::-1]
        return self.op("quantized_linear", x, weight, *biases, *rest)

    def batch_matmul(self, x):
        """The definition sums in floats, which is exact up to a depth of 258."""
        y = self.ints(x.shape[0], self.random.randint(1, 9), x.shape[2])
        y, zero = self.random.choice([y, self.input(y), x]), self.zero_point
        scale = quantize_multiplier_aot(0.004 / math.sqrt(x.shape[2]))
        return self.op("quantized_batch_matmul", x, -zero(), y, -zero(), zero(), *scale, "scratch")

    def softmax(self, x):
        multiplier, shift = quantize_multiplier_aot(self.random.uniform(0.005, 0.3) * 2**26)
        dimension = self.random.randrange(-len(x.shape), len(x.shape))
        return self.op("softmax", x, dimension, self.zero_point(), -128, multiplier, shift, -248)


def random_network(seed):
    """Returns the program and its last values."""
    net = CortexMNetwork(seed, is_nhwc=seed % 4 == 3)
    r = net.random
    x = net.image(r.choice([1, 1, 1, 2]), r.choice(_CHANNELS), r.randint(1, 17), r.randint(1, 17))
    layers = [net.convolution] * 6 + [net.depthwise] * 4 + [net.add] * 2
    layers += [net.transposed, net.average_pool, net.max_pool, net.multiply, net.divide]
    layers += [net.activation, net.extreme, net.pad, net.requantize, net.moved, net.moved]
    for _ in range(10):
        is_large = math.prod(net.nchw(x).shape[2:]) > 500
        x = (
            net.depthwise(x, 1, [[3, 3], [2, 3], [1, 1], [1, 1]])
            if is_large
            else r.choice(layers)(x)
        )
    rows = net.input(net.ints(r.randint(1, 3), r.randint(1, 7), r.choice([1, 5, 8, 33, 70, 200])))
    rows = net.linear(net.op("transpose", net.batch_matmul(net.linear(rows)), [2, 0, 1]))
    row = net.linear(net.linear(net.input(net.ints(1, r.choice([3, 36, 64, 130, 700])))))
    return net, [x, net.softmax(rows), row]
