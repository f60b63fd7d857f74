from typing import Annotated

import torch

import codegen

Vector = Annotated[codegen.Tensor, "float32[n]"]


def test_a_plain_call_has_numbers_for_elements_and_zeroed_outputs():
    @codegen.kernel("acme::k")
    def kernel(x: Vector, *, out: Vector):
        out[0] += round(x[0])
        out[0], out[1] = out[1], out[0]

    out = torch.ones(2)
    kernel(torch.tensor([2.6, 0.0]), out=out)
    assert out.tolist() == [0.0, 3.0]
