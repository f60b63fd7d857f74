"""Runs under each release of torch, in a folder with `library.so` and its generated module."""

import ctypes
import gc
import importlib

import pytest
import torch
from behaviour_checks import *  # noqa: F403
from torch.testing import assert_close

torch.ops.load_library("library.so")
lab = importlib.import_module("stable_ops")
KEEPS_MESSAGES = torch.__version__ >= (2, 13)
X = torch.arange(6.0).view(2, 3)
FULL = (
    *(X, [X, X], [None, X], [-1, 2**40], [0], [[1], [], [2, 3]], [0.5], [True, False], [False] * 3),
    *(-7, torch.bfloat16, torch.sparse_csr, torch.channels_last, torch.device("meta")),
)
EMPTY = (
    *(None, [], [], [], None, [], None, [False, True], []),
    *(0, None, torch.strided, torch.contiguous_format, torch.device("cpu")),
)


@pytest.fixture(scope="module")
def ops():
    return torch.ops.lab


def test_every_type_in_and_out():
    # torch.ops returns an enum as its number.
    assert lab.echo(*FULL) == (*FULL[:10], 15, 2, 2, FULL[-1])
    assert lab.echo(*EMPTY) == (*EMPTY[:11], 0, 0, EMPTY[-1])
    assert lab.length("a\0b") == 5 and lab.length("", None) == 0
    assert lab.existing(X, [1, 2, 3], "é") == "é5"
    with pytest.raises(RuntimeError, match="expected 2 bools, but got 1"):
        lab.echo(*FULL[:7], [True], *FULL[8:])


def test_lists_of_ints():
    assert_close(lab.sums(X), [X.sum(1)] * 5 + [X.sum(0)] * 2 + [X.sum()] * 3)


def test_an_out_variant_and_tags():
    out = torch.empty(0)
    assert_close(lab.product(X, X.t(), out=out), X @ X.t())
    assert_close(out, X @ X.t())
    tags = torch.ops.lab.product.default.tags
    assert (torch.Tag.needs_contiguous_strides in tags) == (torch.__version__ >= (2, 12))


def test_autograd_works_through_calls_and_notices_writes():
    assert torch.autograd.gradcheck(lab.composite, X.double().requires_grad_())
    for write in (
        lab.square_,
        lambda saved: lab.negate_each([saved], X.clone()),
        lambda saved: lab.accumulate(saved[0], X[0]),
    ):
        saved = X.clone()
        loss = (X.clone().requires_grad_() * saved).sum()
        write(saved)
        assert not saved.equal(X)
        with pytest.raises(RuntimeError, match="modified by an inplace operation"):
            loss.backward()
    with torch.inference_mode():
        assert_close(lab.square_(X.clone()), X * X)


def test_backward_through_a_write_raises():
    for write in (lab.square_, lab.double_, lambda y: lab.negate_each([], y[0])):
        y = X.clone().requires_grad_() * 1
        write(y)
        with pytest.raises(RuntimeError, match=r"derivative for \w+::\w+ is not implemented"):
            y.sum().backward()
    total = torch.zeros(3)
    for tensor in (lab.accumulate(total, X[0].clone().requires_grad_()), total):
        with pytest.raises(RuntimeError, match="derivative for features::accumulate"):
            tensor.sum().backward()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: lab.product(X, X), "mat1 and mat2 shapes cannot be multiplied"),
        (lambda: lab.fails(X, 1), "Dimension out of range"),
    ],
)
def test_atens_message_arrives(call, message, capfd):
    with pytest.raises(RuntimeError) as caught:
        call()
    assert message in (str(caught.value) if KEEPS_MESSAGES else capfd.readouterr().err)
    assert KEEPS_MESSAGES or "printed the reason to stderr" in str(caught.value)


class _MallocInfo(ctypes.Structure):
    _fields_ = [
        ("before", ctypes.c_size_t * 7),
        ("used", ctypes.c_size_t),
        ("after", ctypes.c_size_t * 2),
    ]


def failing(call, *arguments, match):
    def run():
        with pytest.raises(RuntimeError, match=match):
            call(*arguments)

    return run


@pytest.mark.parametrize(
    "call",
    [
        lambda: lab.echo(*FULL),
        lambda: lab.length("a text that is too long for a string's own buffer"),
        lambda: lab.sums(X),
        lambda: lab.silu_and_mul(X[:, :2], out=torch.empty(0)),
        failing(lab.echo, *FULL[:7], [True], *FULL[8:], match="bools"),
        failing(lab.fails, X, 0, match="my own words"),
        failing(lab.fails, X, 2, match="QInt8"),
        failing(lab.fails, X, 3, match="QInt8"),
        failing(lab.product, X, X, match="aten::mm"),
    ],
)
def test_nothing_leaks(call, capfd):
    library = ctypes.CDLL(None)
    library.mallinfo2.restype = _MallocInfo

    def growth():
        before = library.mallinfo2().used
        for _ in range(300):
            call()
        gc.collect()
        return library.mallinfo2().used - before

    gc.freeze()  # Or each collection would visit all of torch's objects.
    references = X._use_count()
    assert min(growth() for _ in range(3)) < 300 * 8  # The smallest block has 32 bytes.
    assert X._use_count() == references


def gated(x):
    a, b = x.float().chunk(2, -1)
    return (torch.nn.functional.silu(a) * b).to(x.dtype)


def test_python_kernels():
    for x in (torch.randn(3, 400, 256), torch.randn(4, 6).half().t()):
        assert_close(lab.silu_and_mul(x), gated(x))
    assert_close(lab.dequantize(torch.zeros(2, 1, dtype=torch.uint8), 2)[0], -torch.ones(2, 2))
    assert torch.autograd.gradcheck(lab.powered, X[0].double().requires_grad_())
    with torch.autocast("cpu"):
        assert lab.powered(X[0].bfloat16()).dtype == torch.float32
    with pytest.raises(RuntimeError, match=r"of 'x' must be 2 ?. ?d = 2, but is 3"):
        lab.silu_and_mul(X)
    with pytest.raises(RuntimeError, match="'total' shares memory"):
        lab.accumulate(X.flatten()[:3], X.flatten()[1:4])
    assert lab.positives(X[0] - 0.5).tolist() == [1, 2]
    ops = torch.ops.features
    for op, arguments in [
        (ops.accumulate, X.clone()),
        (ops.double_, [X.clone()]),
        (ops.positives, [X[0]]),
    ]:
        torch.library.opcheck(op.default, tuple(each.clone() for each in arguments))


def test_their_sizes_stay_symbolic():
    class Model(torch.nn.Module):
        def forward(self, x):
            return lab.silu_and_mul(x) + 1

    graphs = []
    compiled = torch.compile(
        Model(), fullgraph=True, dynamic=True, backend=lambda g, _: graphs.append(g) or g
    )
    shapes = {"x": {0: torch.export.Dim("batch"), 1: 2 * torch.export.Dim("d", min=2, max=99)}}
    program = torch.export.export(Model(), (torch.ones(3, 8),), dynamic_shapes=shapes).module()
    for x in (torch.randn(3, 8), torch.randn(5, 12), torch.randn(9, 30)):
        assert_close((compiled(x), program(x)), (gated(x) + 1,) * 2)
    assert len(graphs) == 1
