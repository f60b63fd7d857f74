"""Compiled programs against ExecuTorch's interpreter, bit for bit, under the sanitisers."""

import os
import shutil
from itertools import product

import pytest
import torch
from executorch.exir import schema
from executorch.exir.scalar_type import ScalarType
from torch.utils._pytree import tree_leaves

from codegen.graph.prim_ops import COPY_INDEX, VIEW
from codegen.runtimes import executorch_operators
from tests.support import direct, programs
from tests.support.assembled import Assembler
from tests.support.random_copies import random_copies

FIRST_SEED = int(os.environ.get("FUZZ_SEED", 0))
SEEDS = range(FIRST_SEED, FIRST_SEED + 4)
CASES = {
    **{kind.__name__: (kind,) for kind in programs.KINDS},
    **{f"random {n}": (programs.random_graph, n) for n in SEEDS},
}
# Programs near faults of the exporter, which are compared with PyTorch alone.
ONLY_EAGER = {"put in place": (programs.put_in_place,), "carry": (programs.viewed_carry, False)}
COPIES = {f"copies {seed}": seed for seed in SEEDS}
REUSING = {f"reusing {name}": name for name in ("resnet", "loops", f"random {FIRST_SEED}")}


def prim_ops(folder):
    """Returns a program that calls each prim op on operands whose result is defined."""
    p, results = Assembler(), []
    ints, floats, bools = [7, -7, 2, -2, 0], [2.5, -2.5, 3.5, -0.4, 0.0], [True, False]
    numbers, divisors = [*ints, *floats], ints[:-1]
    pairs = [*product(numbers[1::2], numbers[::3]), (2**53 + 1, 2.0**53), (2**53 + 1, 2**53)]
    operands = {
        "add sub truediv": pairs,
        "mul": pairs[:-1],
        "eq gt lt ge le": [*pairs, *product(bools, bools)],
        "floordiv": [*product(numbers, [*divisors, *floats]), (6, -2), (1.5, 0)],
        # Where the signs differ, the interpreter's result is not PyTorch's.
        "floordiv.int mod.int mod": [(a, b) for a in ints for b in divisors if a * b >= 0],
        "sym_max sym_min": [(1, 2), (2, -1)],
        "ceil trunc round": [*product([*floats, 0.5, 1e15 + 0.5])],
        "sym_float sym_int": [*product([*numbers, *bools])],
        "neg": [*product(numbers)],
        "sym_not": [*product(bools)],
        "sym_ite": [(b, *pair) for b in bools for pair in (ints[:2], floats[:2], bools)],
    }
    for name, stacks in ((n, each) for names, each in operands.items() for n in names.split()):
        overload = name if "." in name else f"{name}.Scalar"
        for stack in stacks:
            if not (
                name == "truediv" and stack[0] == stack[1] == 0
            ):  # A NaN's sign is not defined.
                results.append(p.call(f"executorch_prim::{overload}", *stack, None))
    for dtype in ("BYTE", "CHAR", "SHORT", "INT", "LONG", "FLOAT", "DOUBLE", "BOOL"):
        data = b"\1" if dtype == "BOOL" else bytes(range(200, 216))
        tensor = p.tensor(1, data=data, scalar_type=ScalarType[dtype])
        results.append(p.call("aten::_local_scalar_dense", tensor, 0))
    results.append(p.call("aten::sym_numel", p.tensor(2, 3), 0))
    p.move(results[0], moved := p.slot(0))
    p.emit(schema.FreeCall(p.tensor(1)))
    model = p.save(folder / "prim_ops.pte", [], [*results, moved])
    called = {f"{op.name}.{op.overload}".rstrip(".") for op in p.operators}
    exported = {
        "aten::sym_size.int",
        VIEW.qualified,
        COPY_INDEX.qualified,
    }  # The other programs have these.
    assert called | exported == executorch_operators().overloads
    return model, programs.forward(None, [])


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("programs")
    saved = {
        name: programs.saved(kind, folder, *seed)
        for name, (kind, *seed) in (CASES | ONLY_EAGER).items()
    }
    saved["prim ops"] = prim_ops(folder)
    saved |= {name: random_copies(folder, seed) for name, seed in COPIES.items()}
    for name, original in REUSING.items():
        model, case = saved[original]
        saved[name] = shutil.copy(model, model.with_stem(f"reusing_{model.stem}")), case
    return direct.comparers(folder, [model for model, _ in saved.values()]), saved


def both_ways(built, name, runs=None):
    (lean, ample), (model, case) = built[0], built[1][name]
    runs = runs or case.runs
    ours = direct.outputs(lean, "direct", model, runs)
    assert direct.outputs(ample, "direct", model, runs) == ours
    return ours, direct.outputs(lean, "interpreter", model, runs)


@pytest.mark.parametrize("name", [*CASES, "prim ops", *COPIES, *REUSING])
def test_outputs_are_the_interpreters(built, name):
    ours, theirs = both_ways(built, name)
    assert len(theirs) == len(built[1][name][1].runs)
    assert all(" | tag " in line and line.endswith("error 0x0") for line in theirs), theirs
    assert ours == theirs


@pytest.mark.parametrize(
    "name", ["state", "cond_results", *ONLY_EAGER, *(f"random {n}" for n in SEEDS)]
)
def test_outputs_are_eager_pytorchs(built, name):
    case = built[1][name][1]
    for line, (_, inputs) in zip(both_ways(built, name)[0], case.runs, strict=True):
        results = case.methods["forward"](*inputs)
        for text, result in zip(line.split(" | ")[1:-1], tree_leaves(results), strict=True):
            ours = torch.frombuffer(bytearray.fromhex(text.split()[-1]), dtype=torch.float)
            torch.testing.assert_close(ours, result.flatten(), rtol=1e-4, atol=1e-3)


@pytest.mark.parametrize(
    ("name", "method", "bad"),
    [
        ("dynamic", "forward", [torch.ones(10, 4)]),
        ("dynamic", "forward", [torch.ones(4)]),
        ("dynamic", "forward", [torch.ones(5, 4).double()]),
        ("dynamic_unplanned", "forward", [torch.ones(10, 4)]),
        ("views", "forward", [torch.ones(4, 3, 2)]),
        ("in_python", "forward", [torch.ones(3), torch.tensor([0, 1, 3])]),
        ("methods", "mix_up", [torch.ones(2, 3), 4, torch.ones(2, 3), None]),
        ("methods", "mix_up", [torch.ones(2, 3), 3, torch.ones(2, 3), "text"]),
    ],
)
def test_a_bad_input_fails_alike_and_the_next_run_works(built, name, method, bad):
    good = next(run for run in built[1][name][1].runs if run[0] == method)
    ours, theirs = both_ways(built, name, [(method, bad), good])
    assert ours[1] == theirs[1] and ours[1].endswith("error 0x0")
    assert not ours[0].endswith("error 0x0") and not theirs[0].endswith("error 0x0")
