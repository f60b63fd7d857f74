"""For mutated schemas, --strict passes exactly if the real runtime can run the generated wrappers."""
# ruff: noqa: E501

import os
import random
import re
from collections import Counter

import torch
import torch.nn.functional as F

from codegen import FunctionSchema, parse_native_yaml
from tests.support import exported
from tests.support.commands import command, generate, run, write
from tests.support.toolchain import (
    CPP,
    EXECUTORCH_FLAGS,
    EXECUTORCH_LIBRARIES,
    link,
    objects,
    sources_in,
)
from tests.support.wheels import PORTABLE_KERNELS, TORCH_SCHEMAS

MUTANTS = 170
TYPES = """Tensor Tensor? Tensor[] Tensor?[] Scalar Scalar? Scalar[] int int? SymInt int[] int[]?
    float float? float[] bool bool? bool[] str str? ScalarType? MemoryFormat Layout Device""".split()  # noqa: SIM905


class Convolutional(torch.nn.Module):
    def forward(self, x):
        y = F.avg_pool2d(F.gelu(F.conv2d(x, x)) + x.mean(), 1, divisor_override=20)
        return y.clamp(max=0.5).softmax(1), F.layer_norm(x, [4]), *x.topk(2)


class Indexing(torch.nn.Module):
    def forward(self, x):
        n = torch.cat(x.split([1, 3], 1), 1)[:, 1:3].argmax(1)
        return (
            x[:, n[0, 0]],
            x.sum(1, dtype=torch.double),
            n < x.shape[0],
            torch.div(x, x, rounding_mode="floor"),
        )


def schemas_of(models):
    native = parse_native_yaml(TORCH_SCHEMAS / "native/native_functions.yaml").native_functions
    own = map(FunctionSchema.parse, re.findall("- func: (.*)", PORTABLE_KERNELS.read_text()))
    known = {schema.name.qualified: schema for schema in [*(f.func for f in native), *own]}
    used = [(model, name) for model in models for name in exported.operators_of(model)]
    return [(m, known[name]) for m, name in used if known.get(name) and known[name].outs]


def mutant_of(schema, rng):
    inputs = [
        a._replace(default=None, keyword_only=False) for a in schema.arguments if not a.is_out
    ]
    at, other = rng.randrange(len(inputs)), rng.randrange(len(inputs))
    (new,) = FunctionSchema.parse(f"f({rng.choice(TYPES)} added) -> ()").arguments
    match rng.choice(["drop", "add", "swap", "retype", "retype", "retype"]):
        case "drop":
            del inputs[at]
        case "add":
            inputs.insert(at, new)
        case "swap":
            inputs[at], inputs[other] = inputs[other], inputs[at]
        case "retype":
            inputs[at] = new
    return schema._replace(arguments=(*inputs, *schema.outs))


def entry(schema, namespace=None):
    name = schema.name
    if namespace:
        name = name._replace(namespace=namespace, name=f"{name.namespace}__{name.name}")
    kernel = f"{name.namespace}::{name.name}_{name.overload}"
    return f"- func: |-\n    {name.qualified}{schema.signature}\n  dispatch: {{CPU: {kernel}}}\n"


def idle_kernels(header):
    """Defines each declared kernel, to return its out arguments."""

    def define(match):
        outs = ", ".join(re.findall(r"(?<!const )::executorch::aten::Tensor& (\w+)[,)]", match[2]))
        return f"{match[1]}{match[2]} {{ return {'' if match[1].startswith('void') else '{' + outs + '}'}; }}"

    return re.sub(r"^([^(\n]*)(\(::executorch::runtime::Kernel.*);$", define, header, flags=re.M)


def test_our_verdict_is_the_runtimes(tmp_path):
    x, rng = torch.ones(2, 4, 4, 4), random.Random(int(os.environ.get("FUZZ_SEED", "0")))
    dynamic = {"dynamic_shapes": ({0: torch.export.Dim("n", min=2, max=3)},)}
    models = [
        exported.pte(Convolutional(), [x], tmp_path / "a.pte"),
        exported.pte(Indexing(), [x], tmp_path / "b.pte", **dynamic),
    ]
    used = schemas_of(models)
    originals = list(dict.fromkeys(schema for _, schema in used))
    mutants = [(model, mutant_of(schema, rng)) for model, schema in rng.choices(used, k=MUTANTS)]

    entries = [entry(schema, "base") for schema in originals]
    entries += [entry(schema, f"m{n}") for n, (_, schema) in enumerate(mutants)]
    kernels = write(tmp_path / "all.yaml", "".join(entries))
    folder = generate(tmp_path / "out", "--kernels", kernels, "--strict")
    write(folder / "kernels.cpp", idle_kernels((folder / "NativeFunctions.h").read_text()))
    built = objects([*sources_in(folder), CPP / "run_renamed.cpp"], [*EXECUTORCH_FLAGS, "-w"])
    program = link(built, *EXECUTORCH_LIBRARIES)
    assert [run(program, model, "base").stdout for model in models] == ["0", "0"]

    base, errors = write(tmp_path / "base.yaml", "".join(map(entry, originals))), Counter()
    for number, (model, schema) in enumerate(mutants):
        flags = ["--kernels", write(tmp_path / "m.yaml", entry(schema)), base, "--select", model]
        status, _, err = command("validate", "--strict", *flags)
        error = run(program, model, f"m{number}", "base").stdout
        assert (status == 0) == (error == "0"), (str(schema), error, err)
        assert ("stack slots" in err) == (error == "23")
        errors[error] += 1
    assert errors.keys() == {"0", "13", "23"} and min(errors.values()) > 0.08 * MUTANTS
