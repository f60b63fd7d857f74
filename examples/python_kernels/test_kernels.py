"""Each kernel agrees with eager PyTorch, and passes PyTorch's own checks of an operator."""

import torch
from kernels import GROUP, Detections, int4_matmul, nms, rotary, softmax, update_cache
from torch.library import opcheck
from torch.testing import assert_close

import codegen

ops = codegen.load("examples", ops=[softmax, rotary, update_cache, int4_matmul, nms])
torch.manual_seed(0)


def test_softmax():
    for dtype in (torch.float32, torch.float16, torch.bfloat16):
        x = torch.randn(2, 3, 50, dtype=dtype)
        assert_close(ops.softmax(x), x.softmax(-1))
    x = torch.randn(3, 5, dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(ops.softmax, [x])
    opcheck(torch.ops.examples.softmax.default, (x,))


def test_rotary():
    x, angles = torch.randn(2, 5, 4, 16), torch.randn(2, 5, 8)
    cos, sin = angles.cos()[..., None, :], angles.sin()[..., None, :]
    a, b = x.chunk(2, -1)
    expected = torch.cat([a * cos - b * sin, b * cos + a * sin], -1)
    assert_close(ops.rotary(x, angles.cos(), angles.sin()), expected)
    opcheck(torch.ops.examples.rotary.default, (x, angles.cos(), angles.sin()))


def test_update_cache():
    cache, new = torch.randn(2, 4, 16, 8).half(), torch.randn(2, 4, 3, 8).half()
    positions = torch.tensor([5, 6, 7])
    expected = cache.index_copy(2, positions, new)
    assert ops.update_cache(cache, new, positions) == 8
    assert_close(cache, expected)
    opcheck(torch.ops.examples.update_cache.default, (cache, new, positions))


def test_int4_matmul():
    levels, scales = torch.randint(16, (10, 3, GROUP)), torch.rand(10, 3).half()
    low, high = levels.chunk(2, -1)
    packed, weight = (low | high << 4).byte(), ((levels - 8) * scales[..., None].float()).flatten(1)
    x = torch.randn(2, 7, 3 * GROUP)
    for bias in (None, torch.randn(10)):
        expected = torch.nn.functional.linear(x, weight, bias)
        assert_close(ops.int4_matmul(x, packed, scales, bias), expected, atol=1e-4, rtol=1e-5)
        opcheck(torch.ops.examples.int4_matmul.default, (x, packed, scales, bias))


def test_nms():
    boxes = torch.tensor([[0, 0, 10, 10], [1, 1, 11, 11], [20, 20, 30, 30]], dtype=torch.float32)
    found = Detections(boxes, torch.tensor([0.8, 0.9, 0.7]))
    assert ops.nms(found)[0].tolist() == [1, 2]
    opcheck(torch.ops.examples.nms.default, found)
