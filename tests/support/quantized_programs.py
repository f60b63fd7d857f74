"""Assembles quantized programs call by call, and runs each call in Python to get its result."""

import random
from typing import NamedTuple

import executorch.backends.cortex_m.passes  # noqa: F401 (It defines the operators.)
import torch
from executorch.exir import schema
from executorch.exir.tensor import scalar_type_enum

from tests.support.assembled import Assembler
from tests.support.c_models import as_bytes
from tests.support.replay import functional_call


class Value(NamedTuple):
    slot: int
    example: torch.Tensor

    @property
    def shape(self):
        return self.example.shape


class QuantizedProgram:
    def __init__(self, seed):
        torch.manual_seed(seed)
        self.random, self.assembler = random.Random(seed), Assembler()
        self.inputs, self.results = [], []

    def _tensor(self, x, **fields):
        order = list(x.dim_order()) if x.dim() else []
        fields |= {"scalar_type": scalar_type_enum(x.dtype), "dim_order": order}
        return self.assembler.tensor(*x.shape, **fields)

    def input(self, x):
        self.inputs.append(Value(self._tensor(x), x))
        return self.inputs[-1]

    def ints(self, *sizes, dtype=torch.int8):
        """Returns values that are uniform, small, or at the ends of their range."""
        low, high = torch.iinfo(dtype).min, torch.iinfo(dtype).max
        kind = self.random.choice(["uniform", "uniform", "small", "ends"])
        if kind == "ends":
            return torch.tensor([low, high], dtype=dtype)[torch.randint(2, sizes)]
        spread = 8 if kind == "small" else (high - low + 1) // 2
        middle = (low + high + 1) // 2
        return torch.randint(middle - spread, middle + spread, sizes).to(dtype)

    def zero_point(self):
        return self.random.choice([-128, -128, 0, 127, *self.random.sample(range(-128, 128), 4)])

    def call(self, name, *arguments):
        """A tensor among the arguments becomes a constant. "scratch" becomes an empty tensor."""

        def slot(each):
            if isinstance(each, str) and each == "scratch":
                return self._tensor(example(each))
            if isinstance(each, list) and isinstance(each[0], float):
                return schema.DoubleList(each)
            if isinstance(each, list):
                return [slot(item) for item in each]
            if isinstance(each, torch.Tensor):
                return self._tensor(each, data=as_bytes(each))
            if isinstance(each, torch.dtype):
                return int(scalar_type_enum(each))
            return each.slot if isinstance(each, Value) else each

        def example(each):
            if isinstance(each, list):
                return [example(item) for item in each]
            if isinstance(each, str) and each == "scratch":
                return torch.empty(0, dtype=torch.uint8)
            return each.example if isinstance(each, Value) else each

        result = functional_call(name, list(map(example, arguments)))
        if name.startswith("aten::") or result.dim() != 4:
            result = result.contiguous()
        out = self._tensor(result)
        self.assembler.call(name, *map(slot, arguments), out)
        self.results.append(Value(out, result))
        return self.results[-1]

    def moved(self, x, keeps_shape=False):
        """Returns `x` flipped, permuted, cut or repeated."""
        r, rank = self.random, len(x.shape)
        dimension, order = r.randrange(rank), r.sample(range(rank), rank)
        length = r.randint(1, x.shape[dimension])
        start = r.randint(0, x.shape[dimension] - length)
        options = [
            ("flip.out", x, [dimension]),
            ("permute_copy.out", x, order),
            ("narrow_copy.out", x, dimension, start, length),
            ("cat.out", [x, x], dimension),
        ]
        name, *arguments = r.choice(options[: 2 if keeps_shape else 4])
        x = self.call(f"aten::{name}", *arguments)
        if keeps_shape and name == "permute_copy.out":
            x = self.call("aten::neg.out", x) if x.example.is_floating_point() else x
            x = self.call(f"aten::{name}", x, [order.index(each) for each in range(rank)])
        return x

    def with_dead_channels(self, weight):
        """Sometimes zeroes most of the output and of the input channels."""
        for dimension in (0, -1) if self.random.random() < 0.3 else ():
            weight.movedim(dimension, 0)[torch.rand(weight.shape[dimension]) < 0.6] = 0
        return weight

    def save(self, path, outputs):
        return self.assembler.save(path, [x.slot for x in self.inputs], [x.slot for x in outputs])

    def runs(self):
        """Returns the example inputs, and then other and extreme ones."""

        def like(x, fill):
            if x.is_floating_point():
                return torch.randn_like(x) * (1000 if fill else 1)
            limits = torch.iinfo(x.dtype)
            values = getattr(limits, fill) if fill else self.ints(*x.shape, dtype=x.dtype)
            return torch.empty_like(x).copy_(torch.as_tensor(values))

        examples = [each.example for each in self.inputs]
        return [examples, *([like(x, fill) for x in examples] for fill in ("", "", "min", "max"))]
