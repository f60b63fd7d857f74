"""A corrupt program that the direct target accepts still stays inside its arena and weights."""

import os
import random
import re

import pytest

from tests.support import direct, programs
from tests.support.commands import command, run, write
from tests.support.toolchain import (
    EXECUTORCH_FLAGS,
    EXECUTORCH_LIBRARIES,
    in_one_file,
    link,
    objects,
)

KINDS = [programs.state, programs.dynamic_unplanned, programs.cond_on_size, programs.loops]
KINDS += [programs.item, programs.views, programs.unplanned]
TRIED = 540
SEED = int(os.environ.get("FUZZ_SEED", 0))


def calls_in(folder, stem):
    return re.sub(r"//.*", "", (folder / f"{stem}.cpp").read_text()).replace(stem, "")


@pytest.fixture(scope="module")
def accepted(tmp_path_factory):
    """The folder and paths of the corrupt programs that are accepted, without duplicates."""
    scratch = tmp_path_factory.mktemp("mutants")
    originals = [programs.saved(kind, scratch)[0].read_bytes() for kind in KINDS]
    rng, models = random.Random(SEED), [scratch / f"mutant{n}.pte" for n in range(TRIED)]
    for model in models:
        model.write_bytes(programs.damaged(rng, rng.choice(originals)))
    flags = ["--target", "direct", *direct.KERNEL_FLAGS, "--dry-run", "--select", *models]
    refused = re.findall(r"(mutant\d+).pte: error", command("generate", *flags).err)
    models = [model for model in models if model.stem not in refused]
    folder = direct.compiled(scratch / "accepted", "--select", *models)
    models = list({calls_in(folder, model.stem): model for model in models}.values())
    models = [model for model in models if "kSteps" in calls_in(folder, model.stem)]
    assert len(set(refused)) > TRIED / 4 and len(models) > TRIED / 20
    return direct.compiled(scratch / "distinct", "--select", *models), models


def outcomes(folder, models):
    lines = ['#include "touching_kernels.h"', in_one_file(folder).read_text()]
    declared = r"^(.*) (\w+)\((::executorch::runtime::KernelRuntimeContext& context, (.*))\);"
    header = (folder / "NativeFunctions.h").read_text()
    for result, name, parameters, own in re.findall(declared, header, re.MULTILINE):
        names = re.findall(r"(\w+)(?:,|$)", own)
        body = f"touch_all({', '.join(names)}); return {'out' if 'out' in names else names[0]};"
        lines.append(f"{result} torch::executor::native::{name}({parameters}) {{ {body} }}")
    lines.append("int main() {")
    for stem in (model.stem for model in models):
        method = re.search(r"^class (\w+)", (folder / f"{stem}.h").read_text(), re.MULTILINE)[1]
        weights = f"{stem}::{method}::kPlan.weights, {stem}::kWeightBytes"
        lines.append(f'try_method<{stem}::{method}>("{stem}", {weights});')
    source = write(folder / "main.cc", "\n".join([*lines, "}"]))
    flags = [*EXECUTORCH_FLAGS, *direct.SANITISERS, "-DATEN_CODEGEN_KEEP_ALL_TENSORS=0"]
    built = objects([source], flags, [folder, direct.HERE])
    return run(link(built, *direct.SANITISERS, *EXECUTORCH_LIBRARIES)).stdout.splitlines()


def test_accepted_mutants_stay_inside(accepted):
    folder, models = accepted
    assert outcomes(folder, models) == [f"{model.stem} inside" for model in models]


def test_the_check_sees_a_tensor_outside_the_arena(tmp_path):
    model, _ = programs.saved(programs.views, tmp_path)
    code = direct.compiled(tmp_path / "out", "--select", model) / "views.cpp"
    code.write_text(re.sub(r"kArena, (\d+)}", r"kArena, \1 + 16}", code.read_text()))
    assert outcomes(code.parent, [model]) == ["views FAILED"]
