import re
import sys

from tests.support.commands import run, write
from tests.support.examples import follow_readme
from tests.support.toolchain import CACHE
from tests.support.wheels import TORCH


def test_lite_app(tmp_path):
    printed = follow_readme("lite", tmp_path)
    assert re.search("result: (.*)", printed)[1] == re.search("eager: (.*)", printed)[1]
    assert "generated wrapper: aten::conv2d" in printed


def test_executorch_app(tmp_path):
    printed = follow_readme("executorch", tmp_path)
    assert re.search("result: (.*)", printed)[1] == re.search("eager: (.*)", printed)[1]
    assert "registered: aten::gelu.out" in printed and "aten::relu.out" not in printed


def test_custom_operator_and_its_wheel(tmp_path, monkeypatch):
    monkeypatch.setenv("ATEN_CODEGEN_CACHE", str(tmp_path / "cache"))
    printed = follow_readme("custom_op", tmp_path)
    assert "eager: [0.0, 3.0, 6.0]\ncompiled: [0.0, 2.0, 4.0]" in printed
    programs = tmp_path / "venv" / "bin"
    run(sys.executable, "-m", "venv", programs.parent)
    run(programs / "pip", "install", "--no-deps", *tmp_path.glob("custom_op/dist/*.whl"))
    # The venv borrows torch, which is large, and has no aten-codegen.
    write(next(programs.parent.glob("lib/*/site-packages")) / "torch.pth", str(TORCH.parent))
    script = "import acme, sys, torch; print(acme.scale(torch.ones(1)), 'codegen' in sys.modules)"
    assert run(programs / "python", "-c", script, cwd=programs).stdout == "tensor([2.]) False\n"


def test_python_kernels(tmp_path, monkeypatch):
    monkeypatch.setenv("ATEN_CODEGEN_CACHE", str(CACHE / "load"))
    printed = follow_readme("python_kernels", tmp_path)
    assert "rms_norm agrees with torch: True\nnms keeps: [1, 2, -1]" in printed


def test_small_binary(tmp_path):
    printed = follow_readme("small_binary", tmp_path)
    assert re.search("result: (.*)", printed)[1] == re.search("eager: (.*)", printed)[1]
    compiled = ["op_add", "op_mul", "op_relu", "op_tanh", "util/shapes", "util/unary"]
    assert re.findall(r"^kernels/(.*)\.cpp$", printed, re.MULTILINE) == compiled
    symbols = run("nm", "--demangle", tmp_path / "small_binary/out/app").stdout
    assert set(re.findall(r"(\w+)_loop<(\w+)>", symbols)) == {
        *((name, "float") for name in ("add", "mul", "relu", "unary")),
        ("add", "long"),  # A kernel that is not ExecuTorch's may switch on its scalar, alpha.
    }
