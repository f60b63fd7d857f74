"""Python kernels in --target c: they are specialised, fused, and may replace ATen's."""

import os
import random
from collections import Counter

import pytest
import torch
from executorch.exir import schema
from executorch.exir.tensor import scalar_type_enum

from tests.support import random_kernels
from tests.support.assembled import Assembler
from tests.support.c_models import CHECKED, NATIVE, CModel, assert_outputs
from tests.support.commands import command, write
from tests.support.environment import ROOT, SAMPLE
from tests.support.kernel_oracle import expected, outcome, python_functions, random_arguments
from tests.support.random_kernels import HEADER, OUTPUTS
from tests.support.strided import Strided

SEED = os.environ.get("FUZZ_SEED", "0")
EXAMPLES = ROOT / "examples" / "python_kernels" / "kernels.py"
KERNELS = """
import math
from typing import Annotated

import codegen

Rows = Annotated[codegen.Tensor, "float32[..., n]"]
Images = Annotated[codegen.Tensor, "float32[..., h, w]"]

@codegen.kernel("aten::gelu", fastmath=True)
def gelu(x: Rows, *, out: Rows):
    for i in range(len(x)):
        out[i] = x[i] / (1 + math.exp(-1.702 * x[i]))

@codegen.kernel("aten::add.Scalar_out")
def add(x: Rows, other: float, *, out: Rows):
    for i in range(len(x)):
        out[i] = x[i] + 100 * other

@codegen.kernel("aten::roll")
def roll(x: Images, shifts: tuple[int, int], dims: tuple[int, int], *, out: Images):
    for i in range(x.shape[0]):
        for j in range(x.shape[1]):
            out[i, j] = shifts[0] * 1000 + shifts[1] * 100 + dims[0] * 10 + dims[1]

@codegen.kernel("aten::cummax.out")
def cummax(x: Rows, dim: int, *, values: Rows):
    assert dim == -1
    for i in range(len(x)):
        values[i] = x[i] if i == 0 else max(values[i - 1], x[i])

@codegen.kernel("my::pad_rows", fastmath=True)
def pad_rows(
    x: Annotated[codegen.Tensor, "float32[3, 5]"],
    *,
    out: Annotated[codegen.Tensor, "float32[11, 5]"]
):
    for i in range(11):
        if 4 <= i < 7:
            a, b, c, d, e = x[i - 4, 0], x[i - 4, 1], x[i - 4, 2], x[i - 4, 3], x[i - 4, 4]
            out[i, 0], out[i, 1], out[i, 2], out[i, 3], out[i, 4] = a, b, c, d, e
        else:
            out[i, 0] = out[i, 1] = out[i, 2] = out[i, 3] = out[i, 4] = 0.0

@codegen.kernel("my::histogram")
def histogram(x: Rows, *, out: Annotated[codegen.Tensor, "int32[..., 1000]"]):
    counts = [0] * 1000
    for i in range(len(x)):
        counts[int(x[i])] += 1
    for i in range(1000):
        out[i] = counts[i]
"""


def test_the_examples_kernels(tmp_path):
    p, long = Assembler(), {"scalar_type": schema.ScalarType.LONG}
    x, cos, sin, positions = p.tensor(2, 3, 4), p.tensor(2, 2), p.tensor(2, 2), p.tensor(3, **long)
    turned = p.call("examples::rotary.out", x, cos, sin, p.tensor(2, 3, 4))
    weights = p.call("examples::softmax.out", turned, p.tensor(2, 3, 4))
    doubled = p.call("aten::mul.Scalar_out", weights, 2, p.tensor(2, 3, 4))
    cache = p.tensor(2, 5, 4)
    end = p.call("examples::update_cache.out", cache, doubled, positions, p.tensor(**long))
    path = p.save(tmp_path / "m.pte", [x, cos, sin, positions], [cache, end])
    model = CModel(path, tmp_path / "out", "--custom-ops", EXAMPLES)
    assert model.layers[:2] == ["rotary", "softmax + mul"]
    assert model.code.count("return 1;") == 1, "only the position needs a check"

    x, angles = torch.randn(2, 3, 4), torch.randn(2, 1, 2)
    a, b, cos, sin = x[..., :2], x[..., 2:], angles.cos(), angles.sin()
    rows = 2 * torch.cat([a * cos - b * sin, b * cos + a * sin], -1).softmax(-1)
    places = [[0, 1, 3], [4, 2, 1], [0, 5, 1]]
    first, second, third = model.run(
        [("forward", [x, cos, sin, torch.tensor(each)]) for each in places]
    )
    cache = torch.zeros(2, 5, 4)
    for result, each in ((first, places[0]), (second, places[1])):
        cache[:, each] = rows
        assert_outputs(result, (cache, torch.tensor(max(each) + 1)))
    assert model.layers[third.status - 1] == "update_cache"


def test_a_kernel_replaces_an_aten_operator(tmp_path):
    p = Assembler()
    x = p.tensor(2, 3)
    results = [
        p.call("aten::gelu.out", x, "none", p.tensor(2, 3)),
        p.call("aten::add.Scalar_out", x, 2, 1, p.tensor(2, 3)),
        p.call("aten::roll.out", x, [1, 2], [0, 1], p.tensor(2, 3)),
        p.call("aten::cummax.out", x, -1, p.tensor(2, 3)),
        p.call("my::histogram.out", x, p.tensor(2, 1000, scalar_type=schema.ScalarType.INT)),
    ]
    kernels = write(tmp_path / "kernels.py", KERNELS)
    model = CModel(
        p.save(tmp_path / "m.pte", [x], results), tmp_path / "out", "--custom-ops", kernels
    )
    x = torch.tensor([[1.5, 0.5, 7.0], [3.0, 3.5, 1.0]])
    counts = torch.stack([row.long().bincount(minlength=1000) for row in x]).int()
    (result,) = model.run([("forward", [x])], [*CHECKED[:2], "-O1", "-Wstack-usage=256"])
    rolled = torch.full((2, 3), 1201.0)
    assert_outputs(result, (x * (1.702 * x).sigmoid(), x + 200, rolled, x.cummax(-1)[0], counts))


@pytest.mark.parametrize(
    ("operator", "arguments", "sizes", "problem"),
    [
        ("aten::gelu.out", ["tanh"], [3], "it has no parameter for 'approximate', which is 'tanh'"),
        ("aten::add.Scalar_out", [2, 3], [3], "it has no parameter for 'alpha', which is 3"),
        ("aten::roll.out", [[1], [0]], [2, 3], "the call has no argument for 'dims_0'"),
        ("aten::gelu.out", ["none"], [], "'x' has the sizes [], and not [..., n]"),
        ("my::histogram.out", [], [3], "'out' is float32"),
    ],
)
def test_a_call_that_does_not_fit_is_refused(operator, arguments, sizes, problem, tmp_path):
    p = Assembler()
    x = p.tensor(*sizes)
    path = p.save(tmp_path / "m.pte", [x], [p.call(operator, x, *arguments, p.tensor(*sizes))])
    kernels = write(tmp_path / "kernels.py", KERNELS)
    status, _, err = command(
        "generate", "--target", "c", "--select", path, "--custom-ops", kernels, "--dry-run"
    )
    assert status == 1 and f"does not fit: {problem}" in err and "the kernel at kernels.py:" in err


def test_conditional_loads_survive_the_vectoriser(tmp_path):
    p = Assembler()
    x = p.tensor(3, 5)
    path = p.save(tmp_path / "m.pte", [x], [p.call("my::pad_rows.out", x, p.tensor(11, 5))])
    model = CModel(path, tmp_path / "out", "--custom-ops", write(tmp_path / "kernels.py", KERNELS))
    x = torch.arange(1.0, 16).view(3, 5)
    (result,) = model.run([("forward", [x])], NATIVE)
    assert_outputs(result, torch.nn.functional.pad(x, [0, 0, 4, 4]))


def test_a_replacement_for_another_overload_is_reported(tmp_path):
    p = Assembler()
    x = p.tensor(3)
    path = p.save(tmp_path / "m.pte", [x], [p.call("aten::add.out", x, x, 1, p.tensor(3))])
    flags = ["--select", path, "--custom-ops", write(tmp_path / "kernels.py", KERNELS), "--dry-run"]
    status, _, err = command("generate", "--target", "c", *flags)
    assert status == 0 and "no model calls 'aten::add.Scalar_out'" in err
    status, _, err = command("generate", "-s", SAMPLE, "--target", "executorch", *flags)
    assert status == 1 and "only --target c lets a Python kernel replace an aten:: operator" in err


def _without_gaps(rng, tensor):
    """Returns a tensor with the same dtype and shape, in a random dim order, and that order."""
    order, length = rng.sample(range(len(tensor.shape)), len(tensor.shape)), 1
    for dimension in reversed(order):
        tensor.strides[dimension], length = length, length * tensor.shape[dimension]
    tensor.storage = (tensor.storage._type_ * length)(*tensor.storage[:length])
    return order


def test_random_kernels_agree_with_python(tmp_path, monkeypatch):
    monkeypatch.setitem(random_kernels.DTYPES, "float", ["float32", "float64"])
    programs = [each for each in random_kernels.programs(SEED, 50) if not each.is_bounded]
    text = "\n".join([HEADER, *(program.text for program in programs)])
    rng, calls, plans = random.Random(SEED), [], []
    for program in programs * 3:
        p, arguments, slots = Assembler(), random_arguments(rng, program), {}
        tensors = {name: each for name, each in arguments.items() if isinstance(each, Strided)}
        for name, each in tensors.items():
            dtype = scalar_type_enum(getattr(torch, each.dtype))
            slots[name] = p.tensor(
                *each.shape, scalar_type=dtype, dim_order=_without_gaps(rng, each)
            )
        outs = [slots[name] for name in OUTPUTS.values()]
        given = ["x", "k", "mask", "bias", "a", "f", "p"]
        stack = [*(slots.get(name, arguments[name]) for name in given), *outs]
        returned = p.slot(schema.TensorList(outs[program.is_mutable :]))
        p.call(f"fuzz::{program.name}.out", *stack, returned)
        p.instructions[-1].instr_args.args.pop()
        inputs = [name for name in [*given, *["out"] * program.is_mutable] if name in slots]
        plans.append(p.plan(f"call{len(plans)}", [slots[name] for name in inputs], outs))
        calls.append((program, arguments, [bytes(tensors[name].storage) for name in inputs]))
    path = Assembler().save_plans(tmp_path / "m.pte", plans)
    model = CModel(path, tmp_path / "out", "--custom-ops", write(tmp_path / "kernels.py", text))
    results = model.run([(f"call{n}", data) for n, (_, _, data) in enumerate(calls)])

    functions, kinds = python_functions(text), Counter()
    for (program, arguments, _), result in zip(calls, results, strict=True):
        kind, values = expected(program, functions[program.name], arguments)
        kinds[kind] += 1
        has_results = any(len(arguments[name].storage) for name in OUTPUTS.values())
        if kind == "ok":
            pairs = enumerate(OUTPUTS.values())
            actual = [arguments[name].values(result.data[f"output_{n}"]) for n, name in pairs]
            assert (result.status, outcome(program, -1, actual)[1]) == (0, values), program.text
        elif kind != "differs" and has_results:
            assert result.status > 0, program.text
    assert kinds["ok"] > 0.3 * len(calls) and kinds["IndexError"], kinds
