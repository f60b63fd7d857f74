"""Kernels of language and vision models, each written once for PyTorch and for devices."""

# ruff: noqa: F821 (A linter does not know that named sizes are variables.)

import math
from typing import Annotated, NamedTuple

import codegen

Rows = Annotated[codegen.Tensor, "float32|float64|float16|bfloat16[..., d]"]


@codegen.kernel("examples::softmax_backward", fastmath=True)
def softmax_backward(grad_out: Rows, out: Rows, *, grad_x: Rows):
    dot = 0.0
    for j in range(d):
        dot += grad_out[j] * out[j]
    for j in range(d):
        grad_x[j] = out[j] * (grad_out[j] - dot)


@codegen.kernel("examples::softmax", fastmath=True, backward=softmax_backward)
def softmax(x: Rows, *, out: Rows):
    """Softmax over the last dimension. The body runs once for each row."""
    top = -math.inf
    for j in range(d):
        top = max(top, x[j])
    total = 0.0
    for j in range(d):
        total += math.exp(x[j] - top)
    for j in range(d):
        out[j] = math.exp(x[j] - top) / total


Heads = Annotated[codegen.Tensor, "float32|bfloat16[..., heads, 2*half]"]
Angles = Annotated[codegen.Tensor, "float32[..., half]"]


@codegen.kernel("examples::rotary", fastmath=True)
def rotary(x: Heads, cos: Angles, sin: Angles, *, out: Heads):
    """Rotary embedding: rotates each pair of features (j, half + j) by its token's angle."""
    for h in range(heads):
        for j in range(half):
            out[h, j] = x[h, j] * cos[j] - x[h, half + j] * sin[j]
            out[h, half + j] = x[h, half + j] * cos[j] + x[h, j] * sin[j]


@codegen.kernel("examples::update_cache")
def update_cache(
    cache: Annotated[codegen.MutableTensor, "float32|float16[..., slots, d]"],
    new: Annotated[codegen.Tensor, "float32|float16[..., tokens, d]"],
    positions: Annotated[codegen.Tensor, "int64[tokens]"],
    *,
    end: Annotated[codegen.Tensor, "int64[]"],  # ExecuTorch exports no kernel without an output.
):
    """Writes new keys or values into a KV cache. `end` is one past the highest slot written."""
    for t in range(tokens):
        end[()] = max(end[()], positions[t] + 1)
        for j in range(d):
            cache[positions[t], j] = new[t, j]


GROUP = 32
Columns = Annotated[codegen.Tensor, "float32[..., n]"]


@codegen.kernel("examples::int4_matmul", fastmath=True)
def int4_matmul(
    x: Annotated[codegen.Tensor, "float32[..., GROUP*groups]"],
    packed: Annotated[codegen.Tensor, "uint8[n, groups, GROUP//2]"],
    scales: Annotated[codegen.Tensor, "float16[n, groups]"],
    bias: Annotated[codegen.Tensor, "float32[n]"] | None = None,
    *,
    out: Columns,
):
    """A linear layer with 4-bit weights, which are stored with an offset of 8.

    A group's first 16 weights are in the low nibbles of its bytes, and the rest in the high ones.
    """
    for i in codegen.prange(n):
        sums = [0.0] * (GROUP // 2)
        for g in range(groups):
            for j in range(GROUP // 2):
                low = ((packed[i, g, j] & 15) - 8) * x[g * GROUP + j]
                high = ((packed[i, g, j] >> 4) - 8) * x[g * GROUP + GROUP // 2 + j]
                sums[j] += (low + high) * scales[i, g]
        total = 0.0 if bias is None else bias[i]
        for j in range(GROUP // 2):
            total += sums[j]
        out[i] = total


class Detections(NamedTuple):
    boxes: Annotated[codegen.Tensor, "float32[count, 4]"]  # Left, top, right, bottom.
    scores: Annotated[codegen.Tensor, "float32[count]"]


@codegen.macro
def area(boxes, i):
    return (boxes[i, 2] - boxes[i, 0]) * (boxes[i, 3] - boxes[i, 1])


@codegen.macro
def overlap(boxes, a, b):
    """Returns the intersection over union of boxes a and b."""
    width = min(boxes[a, 2], boxes[b, 2]) - max(boxes[a, 0], boxes[b, 0])
    height = min(boxes[a, 3], boxes[b, 3]) - max(boxes[a, 1], boxes[b, 1])
    if width <= 0 or height <= 0:
        return 0.0
    return width * height / (area(boxes, a) + area(boxes, b) - width * height)


@codegen.kernel("examples::nms")
def nms(
    found: Detections,
    threshold: float = 0.5,
    *,
    kept: Annotated[codegen.Tensor, "int64[<=count]"],
    is_gone: Annotated[codegen.Tensor, "bool[count]"],
):
    """Non-maximum suppression. `kept` gets the indices, best first; `is_gone` is scratch space."""
    length = 0
    while True:
        best = -1
        for i in range(count):
            if not is_gone[i] and (best < 0 or found.scores[i] > found.scores[best]):
                best = i
        if best < 0:
            return length
        kept[length] = best
        length += 1
        for i in range(count):
            if i == best or overlap(found.boxes, best, i) > threshold:
                is_gone[i] = True
