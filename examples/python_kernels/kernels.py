"""RMS norm and non-maximum suppression, each written once for PyTorch and for devices."""

import math
from typing import Annotated, NamedTuple

import codegen

Matrix = Annotated[codegen.Tensor, "float32|float64[rows, cols]"]
Weights = Annotated[codegen.Tensor, "float32|float64[cols]"]


@codegen.kernel("examples::rms_norm")
def rms_norm(x: Matrix, weight: Weights, eps: float = 1e-6, *, out: Matrix):
    """Scales each row to a root mean square of one, then by `weight`."""
    rows, cols = x.shape
    for i in range(rows):
        squares = 0.0
        for j in range(cols):
            squares += x[i, j] * x[i, j]
        scale = 1 / math.sqrt(squares / float(cols) + eps)
        for j in range(cols):
            out[i, j] = x[i, j] * scale * weight[j]


class Detections(NamedTuple):
    boxes: Annotated[codegen.Tensor, "float32[count, 4]"]  # Left, top, right, bottom.
    scores: Annotated[codegen.Tensor, "float32[count]"]


@codegen.macro
def area(boxes, i):
    return (boxes[i, 2] - boxes[i, 0]) * (boxes[i, 3] - boxes[i, 1])


@codegen.macro
def overlap(boxes, a, b):
    """Intersection over union."""
    width = min(boxes[a, 2], boxes[b, 2]) - max(boxes[a, 0], boxes[b, 0])
    height = min(boxes[a, 3], boxes[b, 3]) - max(boxes[a, 1], boxes[b, 1])
    if width <= 0 or height <= 0:
        return 0.0
    return width * height / (area(boxes, a) + area(boxes, b) - width * height)


@codegen.kernel("examples::nms")
def nms(
    found: Detections,
    limit: int,
    threshold: float = 0.5,
    *,
    kept: Annotated[codegen.Tensor, "int64[limit]"],
    is_gone: Annotated[codegen.Tensor, "bool[count]"],
):
    """The best boxes that no better one overlaps, then -1s; and which boxes were used up."""
    for slot in range(limit):
        best = -1
        for i in range(len(found.scores)):
            if not is_gone[i] and (best < 0 or found.scores[i] > found.scores[best]):
                best = i
        kept[slot] = best
        if best < 0:
            continue
        for i in range(len(found.scores)):
            if i == best or overlap(found.boxes, best, i) > threshold:
                is_gone[i] = True
