"""One kernel's source, in PyTorch and ExecuTorch, against the plain Python function."""

import pytest
import torch

import codegen
from tests.compiled.custom import python_kernels
from tests.compiled.custom.python_kernels import Limits, fill, roll_rows
from tests.support import exported
from tests.support.commands import generate
from tests.support.toolchain import CACHE

LIMITS = Limits(-1.0, 1.5)
X = torch.randn(3, 5, generator=torch.Generator().manual_seed(0))
SHIFTS = torch.tensor([0, 2, 5])


@pytest.fixture(scope="module")
def written():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ATEN_CODEGEN_CACHE", str(CACHE / "load"))
        return codegen.load("written", ops=[roll_rows, fill], extra_cflags=["-O0"])


def in_python(x, shifts):
    out = torch.zeros(x.shape, dtype=x.dtype)
    roll_rows(x, shifts, LIMITS, out=out)
    return out


class Model(torch.nn.Module):
    def forward(self, x, shifts):
        return torch.ops.written.roll_rows(x, shifts, -1.0, 1.5)


@pytest.mark.parametrize("x", [X, X.double(), X.t().contiguous().t(), X[:, :0]])
def test_eager(written, x):
    torch.testing.assert_close(written.roll_rows(x, SHIFTS, LIMITS), in_python(x, SHIFTS))
    out = x.new_empty(0)
    assert written.roll_rows(x, SHIFTS, LIMITS, out=out) is out
    torch.testing.assert_close(out, in_python(x, SHIFTS))


@pytest.mark.parametrize(
    ("x", "shifts", "message"),
    [
        (X.half(), SHIFTS, "'x' must be float32"),
        (X[0], SHIFTS, "'x' must have 2 dimensions"),
        (X, SHIFTS[:2], "of 'shifts' must be rows = 3"),
        (X, SHIFTS + 1, r"out of range"),
    ],
)
def test_errors_name_their_cause(written, x, shifts, message):
    with pytest.raises(RuntimeError, match=message):
        written.roll_rows(x, shifts, LIMITS)


def test_an_out_call_marks_its_tensor_as_written_and_warns_of_a_resize(written, capfd):
    saved = torch.ones(3, 5)
    loss = (X.clone().requires_grad_() * saved).sum()
    written.roll_rows(X, SHIFTS, LIMITS, out=saved)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()
    written.roll_rows(X, SHIFTS, LIMITS, out=torch.ones(2))
    # Through torch.ops, ATen's own warning goes there too.
    assert "An output with one or more elements was resized" in capfd.readouterr().err


def test_a_tuple_has_its_length(written):
    assert written.fill(SHIFTS, (2, 1)).tolist() == [1, 5, 11]
    for line in [(2,), (2, 1, 0)]:
        with pytest.raises(TypeError, match="'line' must have 2 items"):
            written.fill(SHIFTS, line)


def test_compile_export_and_opcheck(written):
    class Structured(torch.nn.Module):
        def forward(self, x, shifts):
            return written.roll_rows(x, shifts, Limits(-1.0, 1.5))

    compiled = torch.compile(Structured(), fullgraph=True, dynamic=True)
    torch.testing.assert_close(compiled(X, SHIFTS), in_python(X, SHIFTS))
    nodes = torch.export.export(Structured(), (X, SHIFTS)).graph.nodes
    operator = torch.ops.written.roll_rows.default
    assert [node.target for node in nodes if node.op == "call_function"] == [operator]
    assert set(torch.library.opcheck(operator, (X, SHIFTS, -1.0, 1.5)).values()) == {"SUCCESS"}


def test_executorch(written, tmp_path):
    model = exported.pte(Model(), [X, SHIFTS], tmp_path / "model.pte")
    flags = ["--target", "executorch", "--custom-ops", python_kernels.__file__, "--select", model]
    program = exported.runner(generate(tmp_path / "out", *flags))
    exported.assert_runs_as_eager(program, model, in_python, [X, SHIFTS])
    failed = exported.start(program, model, [X, SHIFTS + 1])
    assert failed.returncode > 0
