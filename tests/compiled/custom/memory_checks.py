"""Run by test_kernel_memory.py, in a process for each target and set of vector instructions."""

import math
import os
import random
from itertools import product

import pytest
import torch
from torch.testing import assert_close

import codegen
from tests.compiled.custom import memory_kernels

LARGE = 1_000_003


@pytest.fixture(scope="module")
def ops():
    return codegen.load("memory", ops=memory_kernels.ALL, stable=os.environ["TARGET"] == "stable")


@pytest.fixture(autouse=True)
def seeded_on_two_threads():
    torch.manual_seed(0)
    torch.set_num_threads(2)


def assert_equal(found, expected):
    assert_close(found, expected, rtol=0, atol=0, equal_nan=True)


def test_iterations_that_share_an_element_run_in_order(ops):
    places = torch.randint(4, (LARGE,))
    assert_equal(ops.histogram(places), places.bincount())
    assert_equal(ops.running_sum(places), places.cumsum(0))
    assert ["one thread" in str(each.message) for each in memory_kernels.WARNINGS] == [True, True]


@pytest.mark.parametrize("size", [1, 1000, LARGE])
def test_reductions_give_the_same_bits_on_any_number_of_threads(ops, size):
    x = torch.randn(size)
    x[size * 2 // 3] = 60 if size > 1000 else -10
    found, doubled = ops.statistics(x)
    wide, is_large = x.double(), size > 1000
    expected = [0.5 + wide.sum(), 2 * (1 + wide / 4096).prod(), x.min(), max(x.max(), -9)]
    expected += [3 - torch.arange(size)[x < 0].sum(), is_large, not is_large]
    assert found.tolist() == pytest.approx(list(map(float, expected)), rel=1e-11)
    assert_equal(doubled, 2 * x)
    for threads in (1, 3):
        torch.set_num_threads(threads)
        assert_equal(ops.statistics(x)[0], found)


def test_columns_overlap_only_if_they_share_elements(ops):
    table = torch.arange(12.0).view(6, 2)
    with pytest.raises(RuntimeError, match="'y' shares memory"):
        ops.axpy(table[1:, 0], table[:-1, 0])
    with pytest.raises(RuntimeError, match="'out' shares memory"):
        ops.axpy(torch.ones(5), table[1:, 0], out=table[:-1, 0])
    with pytest.raises(RuntimeError, match="elements of 'y' share their memory"):
        ops.axpy(torch.ones(1).expand(6), table[:, 0])
    assert_equal(table, torch.arange(12.0).view(6, 2))
    assert ops.axpy(table[:, 0], table[:, 1]).tolist() == [11] * 6


def test_overlap_is_found_exactly(ops):
    rng, memory = random.Random(0), torch.zeros(600, dtype=torch.int64)

    def view(dtype):
        sizes, strides = ([rng.randrange(1, top) for _ in range(2)] for top in (5, 14))
        first = rng.randrange(64) // dtype.itemsize
        places = (first + i * strides[0] + j * strides[1] for i, j in product(*map(range, sizes)))
        used = [p * dtype.itemsize + byte for p in places for byte in range(dtype.itemsize)]
        return memory.view(dtype).as_strided(sizes, strides, first), used

    outcomes = []
    for _ in range(3000):
        (y, written), (x, read) = view(torch.int16), view(rng.choice([torch.int16, torch.int64]))
        try:
            ops.mark_(y, x)
            error = ""
        except RuntimeError as raised:
            error = str(raised)
        if len(set(written)) < len(written):
            assert "elements of 'y'" in error
        elif "elements of 'y'" not in error:  # That check may refuse interleaved dimensions.
            outcomes.append(bool(set(written) & set(read)))
            assert ("'y' shares memory" in error) == outcomes[-1], (written, read)
    assert min(outcomes.count(True), outcomes.count(False)) > 400


def test_a_size_that_proofs_do_not_cover_fails_the_call(ops):
    y, x = torch.zeros(1, 1, dtype=torch.int16), torch.ones(1, 1, dtype=torch.int16)
    with pytest.raises(RuntimeError, match="a size is too large"):
        ops.mark_(y, x.expand(2**40, 1))
    ops.mark_(y, x.expand(2**40 - 1, 1))
    assert y.item() == 1


def test_every_float16_converts_as_in_torch(ops):
    every = torch.arange(-(2**15), 2**15).short().view(torch.float16)
    middles = every.float()[:-1] / 2 + every.float()[1:] / 2
    beside = [middles.nextafter(torch.tensor(end)) for end in (-math.inf, math.inf)]
    floats = torch.cat([every.float(), middles, *beside, torch.tensor([65520.0, -1e9, 1e-30])])
    assert_equal(ops.convert(every, floats), (every.float(), floats.half()))


@pytest.mark.parametrize("size", [0, 1, 15, 16, 17, 33, 64, 100])
@pytest.mark.parametrize("step", [1, 2])
def test_rows_of_float16_mean_what_python_does(ops, size, step):
    x, state = (torch.randint(-40, 40, (2, 2, size * step)) / 4).half()[..., ::step]
    for bias in (None, x[0].clone()):
        own = state.clone()
        found = ops.halves(x, own, bias)
        names = ("twice", "some", "chain", "pairs", "total")
        expected = dict(zip(names, map(torch.empty_like, found), strict=True))
        memory_kernels.halves(x, state, bias, **expected)
        assert_equal((own, *found), (state, *expected.values()))


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.float64])
@pytest.mark.parametrize("step", [1, 2])
def test_a_reduction_takes_each_element_of_a_row_once(ops, dtype, step):
    for size, first in product([0, 1, 31, 32, 33, 64, 97, 255, 256, 259, 288, 383], [0, 3]):
        x = torch.randint(1, 9, (2, size * step)).to(dtype)[:, ::step]
        weights, expected = torch.randint(-128, 128, (size,), dtype=torch.int8), torch.empty(2, 5)
        memory_kernels.row_totals(x, weights, first, out=expected)
        assert_equal(ops.row_totals(x, weights, first), expected)


def test_half_powers_in_whole_vectors_are_not_square_roots(ops):
    x = torch.tensor([-math.inf, -0.0, 0.0, 4.0, math.inf, math.nan]).repeat(11)
    root = torch.tensor([math.inf, 0.0, 0.0, 2.0, math.inf, math.nan]).repeat(11)
    assert_equal(ops.roots(x), (root, 1 / root))
