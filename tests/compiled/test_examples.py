import re

from tests.support.commands import run
from tests.support.environment import need_program
from tests.support.examples import follow_readme
from tests.support.toolchain import CACHE


def test_lite_app(tmp_path):
    printed = follow_readme("lite", tmp_path)
    assert re.search("result: (.*)", printed)[1] == re.search("eager: (.*)", printed)[1]
    assert "generated wrapper: aten::conv2d" in printed


def test_executorch_app(tmp_path):
    printed = follow_readme("executorch", tmp_path)
    assert re.search("result: (.*)", printed)[1] == re.search("eager: (.*)", printed)[1]
    assert "registered: aten::gelu.out" in printed and "aten::relu.out" not in printed


def test_python_kernels(tmp_path, monkeypatch):
    monkeypatch.setenv("ATEN_CODEGEN_CACHE", str(CACHE / "load"))
    printed = follow_readme("python_kernels", tmp_path)
    assert "5 passed" in printed


def test_direct_app(tmp_path):
    printed = follow_readme("direct", tmp_path)
    assert re.search("result: (.*)", printed)[1] == re.search("eager: (.*)", printed)[1]
    symbols = run("nm", "--demangle", tmp_path / "direct/out/app").stdout
    assert "relu_loop<float>" in symbols and "relu_loop<double>" not in symbols
    assert not re.search(r"\b(Program|Method|register_kernels|malloc|operator new)\b", symbols)


def test_bare_metal_app(tmp_path):
    need_program("arm-none-eabi-gcc")
    need_program("qemu-system-arm")
    printed = follow_readme("bare_metal", tmp_path)
    for frame in range(3):
        ours, eager = (
            re.search(f"{who} {frame}: (.*)", printed)[1].split() for who in ("result", "eager")
        )
        assert len(ours) == 4 and all(
            abs(int(a) - int(b)) <= 1 for a, b in zip(ours, eager, strict=True)
        )
    symbols = run("nm", tmp_path / "bare_metal/out/app").stdout
    assert "wake_forward" in symbols and not re.search("malloc|sbrk", symbols)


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
