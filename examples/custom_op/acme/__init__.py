"""An operator library. `_C` is generated from ops.yaml; everything else is written by hand."""

import torch

from acme._C import scale

__all__ = ["scale"]


def _save(ctx, inputs, output):
    ctx.k = inputs[1]


def _backward(ctx, gradient):
    return scale(gradient, ctx.k), None


torch.library.register_autograd("acme::scale", _backward, setup_context=_save)
