"""Assembles a random program from every operator that the passes know as a copy.

The exporter rewrites most of these into a few others, so no export would cover them.
"""

import random

import torch
from executorch.exir.scalar_type import ScalarType

from tests.support import programs
from tests.support.assembled import Assembler, Slot

DTYPES = {torch.float: ScalarType.FLOAT, torch.double: ScalarType.DOUBLE}


class _Copies:
    """Each method adds calls on a tensor `x`, and returns their last result."""

    def __init__(self, seed):
        self.p, self.rng, self.examples = Assembler(), random.Random(seed), {}

    def tensor(self, example, **fields):
        slot = self.p.tensor(*example.shape, scalar_type=DTYPES[example.dtype], **fields)
        self.examples[slot] = example
        return slot

    def call(self, name, *arguments, result=None):
        """Adds a call. PyTorch finds the result's shape, unless `result` is an example of it."""

        def example(x):
            if isinstance(x, list):
                return list(map(example, x))
            return self.examples[x] if isinstance(x, Slot) else x

        if result is None:
            result = getattr(torch.ops.aten, name.partition(".")[0])(*map(example, arguments))
        is_list = isinstance(result, list)
        out = list(map(self.tensor, result)) if is_list else self.tensor(result)
        self.p.call(name if "::" in name else f"aten::{name}", *arguments, out)
        return self.rng.choice(out) if is_list else out

    def dimension(self, x):
        """Returns a dimension, which is the first in half of all cases, and its size."""
        rank = self.examples[x].dim()
        dimension = self.rng.choice([0, self.rng.randrange(-rank, rank)])
        return dimension, self.examples[x].shape[dimension]

    def same(self, x):
        name, *others = self.rng.choice(
            [
                *(["alias_copy.out"], ["detach_copy.out"], ["lift_fresh_copy.out"]),
                *(["clone.out", None], ["_to_copy.out", False, None], ["copy.out", x, False]),
                ["dim_order_ops::_clone_dim_order.out", False, None],
                ["constant_pad_nd.out", [0, 0], 1.0],
            ]
        )
        return self.call(name, x, *others, result=self.examples[x])

    def converted(self, x):
        name, example = "dim_order_ops::_to_dim_order_copy.out", self.examples[x]
        wide = self.call(name, x, False, None, result=example.double())
        return self.call("_to_copy.out", wide, False, None, result=example)

    def reordered(self, x):
        name = "dim_order_ops::_clone_dim_order.out"
        x = self.call("view_copy.out", x, [1, self.examples[x].shape[0], 1, -1])
        last = self.tensor(self.examples[x], dim_order=[0, 2, 3, 1])
        self.p.call(name, x, False, [0, 2, 3, 1], last)
        return self.call(name, last, False, [0, 1, 2, 3], result=self.examples[x])

    def permuted(self, x):
        order = self.rng.sample(range(rank := self.examples[x].dim()), rank)
        x = self.call("permute_copy.out", x, order)
        back = [order.index(each) - rank for each in range(rank)]
        return self.call("permute_copy.out", x, back) if self.rng.random() < 0.5 else x

    def transposed(self, x):
        if self.examples[x].dim() <= 2 and self.rng.random() < 0.5:
            return self.call("t_copy.out", x)
        return self.call("transpose_copy.int_out", x, self.dimension(x)[0], self.dimension(x)[0])

    def squeezed(self, x):
        dimension = self.dimension(x)[0]
        x = self.call("unsqueeze_copy.out", x, dimension)
        if self.rng.random() < 0.5:
            return self.call("squeeze_copy.dims_out", x, [dimension])
        return self.call("squeeze_copy.dim_out", x, dimension)

    def expanded(self, x):
        twice = torch.stack([self.examples[x]] * 2)
        x = self.call("expand_copy.out", x, list(twice.shape), False, result=twice)
        return self.call("select_copy.int_out", x, 0, self.rng.randrange(-2, 2))

    def sliced(self, x):
        dimension, size = self.dimension(x)
        start = self.rng.choice([0, -size, size // 2, -1])
        if self.rng.random() < 0.3:
            # ExecuTorch's kernel takes no negative numbers.
            return self.call(
                "narrow_copy.out", x, dimension % self.examples[x].dim(), start % size, 1
            )
        end, step = self.rng.choice([None, size, 2**62]), self.rng.choice([1, 1, 2])
        return self.call("slice_copy.Tensor_out", x, dimension, start, end, step)

    def padded(self, x):
        size = self.examples[x].shape[-1]
        x = self.call("constant_pad_nd.out", x, [1, 2], 7.0)
        start = self.rng.choice([0, 1, 1])
        return self.call("slice_copy.Tensor_out", x, -1, start, start + size, 1)

    def joined(self, x):
        (dimension, size), parts = self.dimension(x), self.rng.sample([x, self.shuffled(x)], 2)
        if self.rng.random() < 0.4:
            both = self.call("stack.out", parts, dimension)
            return self.call("unbind_copy.int_out", both, dimension)
        both = self.call("cat.out", parts, dimension)
        if self.rng.random() < 0.5:
            return self.call("split_copy.Tensor_out", both, size, dimension)
        return self.call("split_with_sizes_copy.out", both, [1, 2 * size - 1], dimension)

    def shuffled(self, x):
        """Returns a tensor of the same shape with other values."""
        example = self.examples[x]
        turned = self.call("t_copy.out", self.call("view_copy.out", x, [example.shape[0], -1]))
        return self.call("view_copy.out", turned, list(example.shape))


def random_copies(folder, seed):
    """Returns the program's path and its case. It has chains from constants, inputs and state."""
    torch.manual_seed(seed)
    c = _Copies(seed)
    steps = [c.same, c.same, c.converted, c.reordered, c.permuted, c.transposed, c.squeezed]
    steps += [c.expanded, c.sliced, c.padded, c.joined, c.joined]
    x, state, outputs = c.tensor(torch.ones(2, 3, 4)), c.tensor(torch.ones(2, 3, 4)), []
    c.p.call("aten::copy_", state, x, False, state)
    for source in ("constant", "input", "state", "result") * 2:
        weight = torch.randn(c.rng.choice([(4, 4), (2, 3, 4), (8,)]))
        y = c.tensor(weight, data=weight.numpy().tobytes())
        y = (
            c.call("neg.out", y)
            if source == "result"
            else {"input": x, "state": state}.get(source, y)
        )
        for step in c.rng.sample(steps, 5):
            y = step(y)
            if source == "state" and c.rng.random() < 0.3:
                c.p.call("aten::copy_", state, c.call("sin.out", state), False, state)
        outputs.append(c.call("neg.out", y))
    model = c.p.save(folder / f"random_copies_{seed}.pte", [x], outputs)
    return model, programs.forward(None, *programs.several((2, 3, 4)))
