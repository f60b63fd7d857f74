"""An operator library for every torch from 2.10 on. `_C` is generated from ops.yaml."""

import torch

from acme._C import scale

__all__ = ["scale"]


# The stable ABI has no symbolic sizes, so the shape function is written in Python.
@torch.library.register_fake("acme::scale")
def _shape(x, k=2.0):
    return x.new_empty(x.shape)


torch.library.register_autograd(
    "acme::scale",
    lambda ctx, gradient: (scale(gradient, ctx.k), None),
    setup_context=lambda ctx, inputs, output: setattr(ctx, "k", inputs[1]),
)
