import re
import sys

import torch

from benchmarks import executorch_oracle
from tests.support import exported
from tests.support.commands import command, registrations, run
from tests.support.wheels import PORTABLE_KERNELS, TORCH_SCHEMAS

WRAPPERS = "RegisterCodegenUnboxedKernelsEverything.cpp"


def test_selectors_and_flags_pass_between_the_two_generators(tmp_path):
    model = exported.pte(torch.nn.Linear(2, 2), [torch.ones(1, 2)], tmp_path / "m.pte")
    expected = exported.operators_of(model)
    ours, theirs = tmp_path / "ours.yaml", tmp_path / "theirs.yaml"
    assert command("ops", model, "-o", ours).status == 0
    run(*executorch_oracle.generator_command(tmp_path / "a", TORCH_SCHEMAS, PORTABLE_KERNELS, ours))
    assert (
        sorted(re.findall('"(aten::.*?)"', (tmp_path / "a/out" / WRAPPERS).read_text())) == expected
    )

    listing = [sys.executable, "-m", "executorch.codegen.tools.gen_oplist"]
    run(*listing, f"--model_file_path={model}", f"--output_path={theirs}")
    flags = executorch_oracle.flags(tmp_path / "b", TORCH_SCHEMAS, PORTABLE_KERNELS, theirs)
    assert command("generate", *flags, "--depfile", tmp_path / "d") == (0, "", "")
    assert [row[0] for row in registrations(tmp_path / "b/out")] == expected
    assert str(PORTABLE_KERNELS) in (tmp_path / "d").read_text()
    assert command("generate", *flags, "--check") == (0, "", "")
