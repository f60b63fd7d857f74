"""`compare` passes a model exactly if the built program runs it."""

import random
import shutil

import pytest
from executorch.exir.scalar_type import ScalarType

from tests.support.assembled import Assembler
from tests.support.commands import command, generate, run, write
from tests.support.environment import ROOT
from tests.support.stand_in import runner_object
from tests.support.toolchain import (
    EXECUTORCH_FLAGS,
    EXECUTORCH_LIBRARIES,
    link,
    objects,
    sources_in,
)
from tests.support.wheels import TORCH_SCHEMAS

DTYPES = [ScalarType.FLOAT, ScalarType.INT, ScalarType.LONG, ScalarType.DOUBLE]
# `copy` has no dtype switch, and `keyed` has a kernel only for vectors of two dtypes.
MORE_KERNELS = """
    #include "util/shapes.h"
    namespace tiny::native {
    Tensor& copy_out(Context&, const Tensor& x, Tensor& out) {
      __builtin_memcpy(out.mutable_data_ptr(), x.const_data_ptr(), x.nbytes());
      return out;
    }
    }
"""
MORE_ENTRIES = """
    - func: tiny::copy.out(Tensor x, *, Tensor(a!) out) -> Tensor(a!)
      kernels: [{kernel_name: tiny::copy_out}]
    - func: tiny::keyed.out(Tensor x, *, Tensor(a!) out) -> Tensor(a!)
      type_alias: {T: [Float, Int]}
      dim_order_alias: {D: [0]}
      kernels: [{arg_meta: {x: [T, D], out: [T, D]}, kernel_name: tiny::copy_out}]
"""
OPERATORS = [
    "aten::add.out",
    "aten::mul.out",
    "aten::neg.out",
    "aten::relu.out",
    "tiny::copy.out",
    "tiny::keyed.out",
]


def save(path, calls, oddity=None):
    p = Assembler()
    for name, dtype in calls:
        x, out = p.tensor(2, data=bytes(16), scalar_type=dtype), p.tensor(2, scalar_type=dtype)
        arguments = {"aten::add.out": [x, x, 1], "aten::mul.out": [x, x]}.get(name, [x])
        p.call(name, *arguments, *[x] * (oddity == "another schema"), out)
    if oddity == "a prim op":
        p.call("aten::sym_numel", x, 0)
    elif oddity == "a delegate":
        p.delegate("NotLinkedBackend", bytes(16), {}, x)
    return p.save(path, [], [out])


@pytest.mark.parametrize("seed", range(3))
def test_seeded_pairs(seed, tmp_path):
    choices = random.Random(seed)
    kernels = shutil.copytree(ROOT / "examples/small_binary/kernels", tmp_path / "k")
    write(kernels / "op_copy.cpp", MORE_KERNELS)
    shipped = [
        (name, choices.choice(DTYPES[:2] if "keyed" in name else DTYPES))
        for name in (*choices.sample(OPERATORS, 4), *choices.sample(OPERATORS, 2))
    ]
    folder = generate(
        tmp_path / "out",
        *("-s", TORCH_SCHEMAS, "--select", save(tmp_path / "old.pte", shipped)),
        *("--kernels", kernels / "kernels.yaml", write(tmp_path / "more.yaml", MORE_ENTRIES)),
        *("--kernel-sources", kernels, "--narrow-dtypes", "*"),
        *("--unpruned", "prim_ops"),  # The wheel's runtime has them all.
    )
    built = objects(sources_in(folder), EXECUTORCH_FLAGS, [folder, kernels])
    program = link([runner_object(), *built], *EXECUTORCH_LIBRARIES)
    kept = shutil.copy(folder / "capabilities.json", tmp_path / "release-1.json")

    verdicts = []
    for _ in range(50):
        name, dtype = choices.choice(shipped)
        changed = [(name, choices.choice(DTYPES))] * 3 + [(choices.choice(OPERATORS), dtype)]
        calls = [*choices.sample(shipped, 2), choices.choice(changed)]
        oddity = choices.choice([*[None] * 9, "another schema", "a prim op", "a delegate"])
        model = save(tmp_path / "new.pte", calls, oddity)
        outcome = command("compare", kept, model)
        runs = run(program, model, check=False).returncode == 0
        assert outcome.status == (0 if runs else 1), (shipped, calls, oddity, outcome)
        verdicts.append(runs)
    assert 10 <= sum(verdicts) <= 40
