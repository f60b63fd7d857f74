import torch
from kernels import Detections, nms, rms_norm

import codegen

ops = codegen.load("examples", ops=[rms_norm, nms])

x, weight = torch.randn(4, 8), torch.randn(8)
expected = torch.nn.functional.rms_norm(x, [8], weight, eps=1e-6)
print("rms_norm agrees with torch:", torch.allclose(ops.rms_norm(x, weight), expected, atol=1e-6))

boxes = torch.tensor([[0, 0, 10, 10], [1, 1, 11, 11], [20, 20, 30, 30]], dtype=torch.float32)
kept, _ = ops.nms(Detections(boxes, torch.tensor([0.8, 0.9, 0.7])), 3)
print("nms keeps:", kept.tolist())
