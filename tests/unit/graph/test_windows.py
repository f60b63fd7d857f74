"""A window has the elements that NumPy's view with the same strides has."""

import random
from math import prod

import numpy as np
import pytest

from codegen.graph.values import Tensor
from codegen.graph.windows import Window
from codegen.model.dtypes import ScalarType


def offsets(window):
    result = np.full(window.sizes, window.offset)
    for index, stride in zip(np.indices(window.sizes), window.strides, strict=True):
        result += index * stride
    return result


def random_window(rng):
    sizes = tuple(rng.choice([1, 2, 3, 4, 6]) for _ in range(rng.randint(1, 4)))
    order = tuple(
        rng.sample(range(len(sizes)), len(sizes)) if rng.random() < 0.5 else range(len(sizes))
    )
    window = Window.of(Tensor("%0", ScalarType.Float, sizes, order))
    for dimension, size in enumerate(sizes):
        if rng.random() < 0.2:
            window = window.sliced(dimension, range(size)[:: rng.choice([-1, 2])])
    return window.repeated(0, 2) if rng.random() < 0.1 else window


def test_a_reshape_exists_exactly_if_strides_can_express_it():
    rng, outcomes = random.Random(0), set()
    for _ in range(1000):
        window, sizes = random_window(rng), []
        while (left := window.numel // prod(sizes)) > 1:
            sizes.append(rng.choice([n for n in range(1, left + 1) if left % n == 0]))
        wanted = offsets(window).reshape(sizes)
        strides = tuple(
            int(np.diff(wanted, axis=d).flat[0]) if n > 1 else 0 for d, n in enumerate(sizes)
        )
        best = window._replace(sizes=tuple(sizes), strides=strides)
        assert window.reshaped(sizes) == (best if (offsets(best) == wanted).all() else None)
        outcomes.add(window.reshaped(sizes) is None)
    assert outcomes == {True, False}


def test_the_span_and_density():
    rng = random.Random(0)
    for window in (random_window(rng) for _ in range(300)):
        every = sorted(offsets(window).flat)
        assert window.span == range(every[0], every[-1] + 1)
        runs_forward = all(
            s >= 0 for n, s in zip(window.sizes, window.strides, strict=True) if n > 1
        )
        assert window.is_dense == (every == list(window.span) and runs_forward)


def test_sizes_that_do_not_broadcast():
    window = Window.of(Tensor("%0", ScalarType.Float, (2, 1), (0, 1)))
    assert window.broadcast((4, 2, 3)).strides == (0, 1, 0)
    for sizes in ((3, 3), (2,)):
        with pytest.raises(ValueError, match="do not broadcast"):
            window.broadcast(sizes)
