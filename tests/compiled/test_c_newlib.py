"""With newlib's libm on a Cortex-M4, --target c treats NaN and infinities as eager PyTorch does."""

import math

import pytest
import torch

from tests.support import programs
from tests.support.c_models import CModel, as_bytes, from_bytes
from tests.support.commands import run, write
from tests.support.environment import ROOT, need_program

BOARD = ROOT / "examples" / "bare_metal"
FOR_THE_M4 = [
    *("-O2", "-mcpu=cortex-m4", "-mthumb", "-mfloat-abi=hard", "-mfpu=fpv4-sp-d16"),
    *("--specs=nano.specs", "-nostartfiles", "-Wl,--gc-sections", f"-T{BOARD}/board.ld"),
]
QEMU = ["-M", "mps2-an386", "-display", "none", "-nic", "none", "-semihosting"]
MAIN = """
#include "board.h"
#include "m.h"
enum { kOpen = 1, kWrite = 5, kRead = 6 };
static _Alignas(16) unsigned char arena[M_ARENA_BYTES];
static void transfer(int operation, const char* letter, void* data, uintptr_t size) {
  const uintptr_t file[] = {(uintptr_t)letter, operation == kRead ? 1 : 5, 1};
  const uintptr_t block[] = {board_semihost(kOpen, file), (uintptr_t)data, size};
  board_semihost(operation, block);
}
int main(void) {
  void *x = m_forward_input_0(arena), *y = m_forward_output_0(arena);
  const uintptr_t size = sizeof *m_forward_input_0(arena);
  m_init(arena);
  transfer(kRead, "x", x, M_FORWARD_INPUT_0_COUNT * size);
  const int status = m_forward(arena, x, y);
  transfer(kWrite, "y", y, M_FORWARD_OUTPUT_0_COUNT * size);
  return status;
}
"""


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
    ((_, (pairs,)),) = case.runs
    folder = CModel(path, tmp_path / "out", "--model-names", f"m={path}").folder
    sources = [write(tmp_path / "main.c", MAIN), BOARD / "board.c", *folder.glob("*.c")]
    words = [*FOR_THE_M4, f"-I{BOARD}", f"-I{folder}", *sources, "-lm", "-o", "app"]
    run(need_program("arm-none-eabi-gcc"), *words, cwd=tmp_path)
    (tmp_path / "x").write_bytes(as_bytes(pairs))
    run(need_program("qemu-system-arm"), *QEMU, "-kernel", "app", cwd=tmp_path)
    expected = case.methods["forward"](pairs)
    actual = from_bytes((tmp_path / "y").read_bytes(), expected, range(2))
    torch.testing.assert_close(actual, expected, equal_nan=True)
