import torch

import codegen

acme = codegen.load("acme", ops=["ops.yaml"], sources=["scale.cpp"])
x = torch.arange(3.0)
print("eager:", acme.scale(x, k=3.0).tolist())
print("compiled:", torch.compile(acme.scale, fullgraph=True, backend="aot_eager")(x).tolist())
