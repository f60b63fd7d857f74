"""Each operator of --target c agrees with eager PyTorch on PyTorch's own sample inputs.

The tensors get random dim orders, and some become constants. C_SAMPLES=N tests N samples of each
operator, and FUZZ_SEED picks others.
"""

import inspect
import os
import random
from importlib.metadata import version
from itertools import count

import pytest
import torch
from executorch.exir import schema
from executorch.exir.tensor import scalar_type_enum

from codegen.kernels.lowering import BUILT_IN_OPERATORS
from tests.support import op_samples
from tests.support.assembled import Assembler
from tests.support.c_models import CHECKED, NATIVE, CModel, as_bytes
from tests.support.op_samples import SCHEMAS
from tests.support.toolchain import cached

SAMPLES, SEED = int(os.environ.get("C_SAMPLES", "10")), os.environ.get("FUZZ_SEED", "0")
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")  # Of the samples.
GROUPS = max(1, SAMPLES * 4 // 5)
# Only these have indices in tensors, or divide ints.
MAY_FAIL = "index embedding gather scatter repeat_interleave div remainder fmod"
QUANTIZED = ("cortex_m::", "quantized_decomposed::")


@pytest.fixture(scope="module")
def samples():
    key = inspect.getsource(op_samples), sorted(SCHEMAS), version("torch"), SAMPLES
    path = cached(
        key, ".pt", lambda path: torch.save(op_samples.recorded(max(3, SAMPLES // 4)), path)
    )
    found, choices = torch.load(path, weights_only=False), random.Random(SEED)
    return {
        name: choices.sample(each, min(SAMPLES, len(each))) for name, each in sorted(found.items())
    }


def test_every_operator_has_a_schema_and_samples(samples):
    assert {name.qualified for name in BUILT_IN_OPERATORS} == set(SCHEMAS)
    # test_c_int8.py and test_c_quantized_pairs.py have the quantized ones.
    assert {name for name in SCHEMAS if not name.startswith(QUANTIZED)} <= set(samples)
    assert len(samples) >= 150


class Program:
    """One method with an independent call for each sample."""

    def __init__(self, choices):
        self.assembler, self.choices = Assembler(), choices
        self.inputs, self.data, self.outputs = [], [], []

    def tensor(self, x, is_given, may_vary, may_be_constant=False):
        order = list(range(x.dim()))
        if may_vary and self.choices.random() < 0.4:
            self.choices.shuffle(order)
        fields = {"scalar_type": scalar_type_enum(x.dtype), "dim_order": order}
        if may_be_constant and x.numel() and self.choices.random() < 0.35:
            return self.assembler.tensor(*x.shape, data=as_bytes(x, order), **fields)
        slot = self.assembler.tensor(*x.shape, **fields)
        if is_given:
            self.inputs.append(slot)
            self.data.append(as_bytes(x, order))
        return slot

    def add(self, sample):
        p, declared = self.assembler, SCHEMAS[sample.operator]
        may_vary = "as_strided" not in sample.operator

        def slot(value, argument):
            if isinstance(value, torch.Tensor):
                return self.tensor(value, True, may_vary, not argument.is_write)
            if not isinstance(value, list | tuple):
                return p.slot(value)
            if "float" in str(argument.type):
                return p.slot(schema.DoubleList(list(value)))
            kinds = {"Tensor?": schema.OptionalTensorList, "Tensor": schema.TensorList}
            kind = kinds.get(str(argument.type).partition("[")[0], schema.IntList)
            return p.slot(kind([-1 if each is None else slot(each, argument) for each in value]))

        stack = [slot(*pair) for pair in zip(sample.arguments, declared.arguments, strict=False)]
        outs = [self.tensor(x, False, True) for x in sample.results] if declared.outs else stack[:1]
        if declared.outs:
            is_list = declared.outs[0].type.is_list
            stack += [p.slot(schema.TensorList(outs))] if is_list else outs
        stack.append(outs[0] if len(outs) == 1 else p.slot(schema.TensorList(outs)))
        p.call(sample.operator, *stack[: -1 if sample.operator.endswith("out") else None])
        self.outputs += outs


def compare(sample, actual):
    name, expected = sample.operator, sample.results
    if "empty" in name:
        expected = [torch.zeros_like(expected[0])]
    if "topk" in name:  # The order of equal elements is not defined.
        x, _, dimension, _, is_sorted = sample.arguments
        torch.testing.assert_close(x.gather(dimension, actual[1]), actual[0], equal_nan=True)
        actual, expected = (
            [each[0] if is_sorted else each[0].sort(dimension)[0]] for each in (actual, expected)
        )
    if "norm" in name or "var_mean" in name:  # PyTorch's mean depends on where an infinity is.
        actual, expected = (
            [x[0], *(y.where(y.isfinite(), torch.nan) for y in x[1:])] for x in (actual, expected)
        )
    if "prod" in name and expected[0].is_floating_point():  # Underflow depends on the order.
        actual, expected = ([x[0].nan_to_num(9, 9, 9)] for x in (actual, expected))
    for ours, theirs in zip(actual, expected, strict=True):
        tolerances = {}
        if theirs.is_floating_point():
            finite = theirs[theirs.isfinite()].abs()
            is_a_sum = "Tensor" not in name and any(
                word in name for word in ("mm", "conv", "sum", "mean", "norm", "pool", "bilinear")
            )
            scale = max(1.0, finite.max().item()) if is_a_sum and finite.numel() else 1.0
            tolerances = {"rtol": 2e-5, "atol": 2e-5 * scale}
        torch.testing.assert_close(ours, theirs, equal_nan=True, **tolerances)


@pytest.mark.parametrize("group", range(GROUPS))
def test_operators_agree_with_eager(group, samples, tmp_path):
    chosen = [each for of_one in samples.values() for each in of_one][group::GROUPS]
    program = Program(random.Random(f"{SEED} {group}"))
    for sample in chosen:
        program.add(sample)
    path = program.assembler.save(tmp_path / "calls.pte", program.inputs, program.outputs)
    model = CModel(path, tmp_path / "out")
    compilers = [CHECKED, [*CHECKED, "-DATEN_CODEGEN_LANES=1"], ["clang", *CHECKED[1:3]], NATIVE]
    (result,) = model.run([("forward", program.data)], compilers[group % len(compilers)])
    assert result.status == 0, model.layers[result.status - 1]

    failures, numbers = [], count()
    for sample in chosen:
        actual = [result.output(next(numbers), like) for like in sample.results]
        try:
            compare(sample, actual)
        except AssertionError as error:
            failures.append(" ".join(f"{sample.operator}: {error} {sample} {actual}".split()))
    assert not failures, "\n".join(failures)
    checked = [line for line in model.code.splitlines() if line.startswith("PY_LAYER int")]
    assert [line for line in checked if not any(word in line for word in MAY_FAIL.split())] == []
