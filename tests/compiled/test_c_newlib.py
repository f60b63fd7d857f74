"""With newlib's libm on a Cortex-M4, --target c treats NaN and infinities as eager PyTorch does."""

import math

import pytest
import torch

from benchmarks.boards import M4
from tests.support import programs
from tests.support.c_models import CModel, as_bytes, from_bytes
from tests.support.commands import run
from tests.support.environment import need_program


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
    need_program("arm-none-eabi-gcc")
    need_program("qemu-system-arm")
    path, case = programs.saved(special_values, tmp_path, dtype)
    ((_, (pairs,)),) = case.runs
    folder = CModel(path, tmp_path / "out", "--model-names", f"net={path}").folder
    (tmp_path / "input").write_bytes(as_bytes(pairs))
    run(*M4.qemu(M4.build(folder, "-O2")), cwd=tmp_path)
    expected = case.methods["forward"](pairs)
    actual = from_bytes((tmp_path / "output").read_bytes(), expected, range(2))
    torch.testing.assert_close(actual, expected, equal_nan=True)
