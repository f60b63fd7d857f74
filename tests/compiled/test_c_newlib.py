"""With newlib's libm on a Cortex-M4, --target c treats NaN and infinities as eager PyTorch does."""

import math

import pytest
import torch

from codegen.measure.cpus import M4
from tests.support import programs
from tests.support.c_models import CModel, on


def special_values(dtype):
    unary = """acos acosh asin asinh atan atanh ceil cos cosh erf exp expm1 floor log log10 log1p
        log2 round rsqrt sigmoid sin sinh sqrt tan tanh trunc"""
    binary = "pow atan2 fmod remainder"

    def each_function(pairs):
        x, y = pairs.unbind(1)
        results = [getattr(torch, name)(x) for name in unary.split()]
        return torch.stack(results + [getattr(torch, name)(x, y) for name in binary.split()])

    values = torch.tensor([math.nan, math.inf, 0, 0.5, 1, 2, 3], dtype=getattr(torch, dtype))
    values = torch.cat([values, -values])
    return programs.forward(each_function, [torch.cartesian_prod(values, values)])


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_special_values_agree(dtype, tmp_path):
    path, case = programs.saved(special_values, tmp_path, dtype)
    (result,) = CModel(path, tmp_path / "out").run(case.runs, on(M4, "-O2"))
    expected = case.methods["forward"](*case.runs[0][1])
    torch.testing.assert_close(result.output(0, expected), expected, equal_nan=True)
