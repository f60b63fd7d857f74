from typing import Annotated

import codegen

Vector = Annotated[codegen.Tensor, "float32[n]"]
Indices = Annotated[codegen.Tensor, "int64[n]"]


@codegen.kernel("direct::pick")
def pick(x: Vector, indices: Indices, k: float, *, out: Vector):
    for i in range(len(out)):
        out[i] = x[indices[i]] * k
