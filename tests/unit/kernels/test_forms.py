"""A fitted rescaling equals the operator's two roundings at every sum that a layer can have."""

import numpy as np
import pytest

from codegen.kernels.quantized.forms import constants
from codegen.kernels.quantized.rescaling import Rescaling, fixed_point, requantized

CHANNELS = 6


def layer(seed, has_relu):
    random = np.random.default_rng(seed)
    multiplier, shift = fixed_point(2 ** random.uniform(-10, -5, CHANNELS))
    zero_point = int(random.integers(-128, 100))
    bias, low = random.integers(-20_000, 20_000, CHANNELS), zero_point if has_relu else -128
    return Rescaling("exact", bias, multiplier, shift, zero_point, low, 127)


def limits(largest):
    return np.array([[-largest], [largest]]).repeat(CHANNELS, 1)


def test_a_half_is_rounded_up_and_then_away_from_zero():
    assert requantized([1, -1, 3, -3], 2**30, 0).tolist() == [1, 0, 2, -1]
    assert requantized([2, -2, 1, -3], 2**30, -1).tolist() == [1, -1, 1, -1]


@pytest.mark.parametrize("seed", range(8))
def test_a_fit_has_the_same_result_for_every_sum(seed):
    rescaling, offset = layer(seed, has_relu=True), np.arange(CHANNELS) * 1000
    form, (factor,), table = constants(rescaling, limits(150_000), offset, unit=256)
    assert form.name == "fitted" and factor % 256 == 0
    sums, (bias, multiplier) = np.arange(-150_000, 150_001)[:, None], table.T.astype("int64")
    scaled = ((sums - offset) * int(factor) + bias).astype("int32") * multiplier >> 32 + form.shift
    np.testing.assert_array_equal(scaled.clip(form.low, form.high), rescaling.results(sums))


def test_a_layer_without_a_fit_rounds_twice():
    """Its negative results round the other way, which no straight line does."""
    form, _, _ = constants(layer(0, has_relu=False), limits(150_000), np.zeros(CHANNELS, int), 1)
    assert form.name == "rounded"


def test_sums_that_may_pass_30_bits_take_the_plain_form():
    form, _, _ = constants(layer(0, has_relu=True), limits(2**30), np.zeros(CHANNELS, int), 1)
    assert form.name == "plain"
