"""Runs every Python example of the manual."""

import re
import shutil

import pytest

from tests.support.commands import write
from tests.support.environment import ROOT
from tests.support.forked import run_forked
from tests.support.toolchain import CACHE

EXAMPLES = {
    page.name: "".join(blocks)
    for page in sorted((ROOT / "docs").glob("*.md"))
    if (blocks := re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL))
}
# What the pages take for granted.
GIVEN = """
import codegen, sys, torch
from setuptools import setup
x, model, small, large = torch.ones(3), torch.nn.ReLU(), torch.ones(2), torch.ones(9)
mask, model.forward = None, lambda x, attention_mask: x.relu()
sys.argv[1:] = ["--name"]
"""
EFFECTS = {
    "custom-operators.md": "assert acme.scale(x).tolist() == [2, 2, 2]",
    "explain.md": "assert 'aten::relu' in open('ops.yaml').read()",
    "generating.md": "assert 'aten::relu(' in open('build/schemas/schemas.txt').read()",
    "kernels.md": "y = x[None] * 0; scale_rows(x[None], Limits(0, 1), out=y); assert y.all()\n"
    "more = codegen.load('more', ops=[silu_and_mul, cube], extra_cflags=['-O0'])\n"
    "x.requires_grad_()\n"
    "more.cube(x).sum().backward(); assert x.grad.tolist() == [3, 3, 3]\n"
    "assert more.silu_and_mul(torch.ones(2, 4)).shape == (2, 2)\n"
    "from codegen.__main__ import main\n"
    "open('kernels.py', 'w').write(open('example.py').read().split('from executorch')[0])\n"
    "assert not main('generate --strict --target executorch --select model.pte --custom-ops"
    " kernels.py'.split())",
}


@pytest.mark.parametrize("page", EXAMPLES)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.setenv("ATEN_CODEGEN_CACHE", str(CACHE / "load"))
    shutil.copytree(ROOT / "yaml", tmp_path / "yaml")
    shutil.copy(ROOT / "examples/custom_op/ops.yaml", tmp_path)
    shutil.copy(ROOT / "examples/custom_op/scale.cpp", tmp_path)
    script = write(tmp_path / "example.py", GIVEN + EXAMPLES[page] + EFFECTS.get(page, ""))
    run_forked(script, tmp_path)
