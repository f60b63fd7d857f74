"""A very large kernel is compiled, or refused by a stated limit."""

import cProfile
import pstats

import pytest

from tests.support.commands import command, generate, write
from tests.support.kernel_text import source

HEAD = 'from typing import Annotated\nimport codegen\nV = Annotated[codegen.Tensor, "int64[n]"]\n'


def macros(count, body):
    first = "@codegen.macro\ndef m0(v):\n    return v\n"
    rest = (
        f"@codegen.macro\ndef m{n + 1}(v):\n    return {body.format(n)}\n" for n in range(count)
    )
    return first + "".join(rest), f"m{count}(x[0])"


@pytest.mark.parametrize(
    ("before", "value", "limit"),
    [
        (*macros(300, "m{}(v) + 1"), ""),
        ("", " + ".join(["x[0]"] * 500), ""),
        (*macros(25, "m{0}(v) + m{0}(v)"), "limit of 10,000 macros"),
        (*macros(1100, "m{}(v) + 1"), "limit of 2,000 levels"),
    ],
    ids=["chain", "sum", "doubling", "longer chain"],
)
def test_large_kernels(before, value, limit, tmp_path):
    kernel = f'@codegen.kernel("a::k")\ndef k(x: V, *, out: V):\n    out[0] = {value}\n'
    path = write(tmp_path / "k.py", HEAD + before + kernel)
    status, _, err = command(
        "generate", "--target", "executorch", "--custom-ops", path, "-d", tmp_path
    )
    assert status == bool(limit) and limit in err and err.count("\n") < 9
    if not limit:  # clang takes 256 levels of brackets.
        lines = (tmp_path / "PythonKernelBodies.h").read_text().splitlines()
        assert max(line.count("py::add(") for line in lines) < 40


@pytest.mark.parametrize(
    "statement", ["out[i] += x[i] * {0}", "out[i] += x[i + {0}]", "if a > {0}: out[i] += x[i]"]
)
def test_the_work_is_linear_in_the_length_of_a_loop(statement, tmp_path):
    def calls(count):
        lines = (f"    {statement.format(number)}" for number in range(count))
        path = source(tmp_path, "\n".join(["for i in codegen.prange(n):", *lines]))
        with cProfile.Profile() as profile:
            generate(tmp_path / "out", "--target", "executorch", "--custom-ops", path)
        return pstats.Stats(profile).total_calls

    calls(1)  # Keeps the imports out of the counts.
    assert calls(160) < 4.5 * calls(40)
