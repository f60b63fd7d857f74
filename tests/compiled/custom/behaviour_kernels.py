"""The kernels in Python that behaviour_checks.py calls."""

from typing import Annotated

import torch

import codegen

Vector = Annotated[codegen.Tensor, "float32[n]"]


@codegen.kernel("behaviour::cube_backward")
def cube_backward(grad_out: Vector, x: Vector, *, grad_x: Vector):
    for i in range(len(x)):
        grad_x[i] = 3 * x[i] ** 2 * grad_out[i]


@codegen.kernel("behaviour::cube", backward=cube_backward)
def cube(x: Vector, *, out: Vector):
    for i in range(len(x)):
        out[i] = x[i] ** 3


def scale_backward(grad_out, weight):
    return grad_out * weight, None


@codegen.kernel("behaviour::scale", backward=scale_backward)
def scale(x: Vector, weight: Vector, *, out: Vector):
    for i in range(len(x)):
        out[i] = x[i] * weight[i]


WEIGHTS = torch.tensor([3.0, 5.0, 7.0])


@codegen.kernel("behaviour::weigh", backward=lambda grad_out: grad_out * WEIGHTS)
def weigh(x: Vector, *, out: Vector):
    for i in range(len(x)):
        out[i] = x[i] * WEIGHTS[i]


@codegen.kernel("behaviour::store")
def store(
    into: Annotated[codegen.MutableTensor, "float32[rows, cols]"],
    v: Annotated[codegen.Tensor, "float32[rows, cols]"],
):
    for i in range(v.shape[0]):
        for j in range(v.shape[1]):
            into[i, j] = v[i, j]
