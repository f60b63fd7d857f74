"""Files of tensors are read with the right values, or refused; and the rule of tolerance."""

import io

import numpy as np
import pytest

from codegen.diagnostics import InputError
from codegen.graph.values import Tensor
from codegen.model.dtypes import ScalarType
from codegen.targets.executorch.checking.arrays import in_memory_order, read_arrays
from codegen.targets.executorch.checking.tolerance import Tolerance, distances

IMAGE = Tensor("%0", ScalarType.Float, (1, 2, 3, 4), (0, 2, 3, 1))
BYTES = Tensor("%0", ScalarType.Char, (2, 3), (0, 1))
VALUES = np.arange(24, dtype="float32").reshape(IMAGE.sizes)
IN_MEMORY = VALUES.transpose(0, 2, 3, 1).ravel()


def npy(array, save=np.save):
    save(stream := io.BytesIO(), array)
    return stream.getvalue()


def read(data, tensor, folder, name="x.bin"):
    (folder / name).write_bytes(data)
    return read_arrays(str(folder / name), "input_0", tensor)


@pytest.mark.parametrize(
    "data",
    [
        IN_MEMORY.tobytes(),
        *map(npy, [VALUES, VALUES[0], np.asfortranarray(VALUES), VALUES[None]]),
        *(npy(VALUES.astype(each)) for each in ("float64", ">f4", "float16")),
    ],
    ids=range(8),
)
def test_each_way_to_save_a_tensor_gives_its_values(data, tmp_path):
    (array,) = read(data, IMAGE, tmp_path)
    assert array.dtype == "float32" and np.array_equal(array, VALUES)
    assert np.array_equal(in_memory_order(array, IMAGE), IN_MEMORY)


def test_a_stack_has_several_cases(tmp_path):
    arrays = read(npy(np.concatenate([VALUES, -VALUES])), IMAGE, tmp_path)
    assert np.array_equal(arrays, [VALUES, -VALUES])


@pytest.mark.parametrize(
    ("data", "tensor", "message"),
    [
        (b"", IMAGE, "has 0 bytes, but input_0 is float32[1,2,3,4], which has 96"),
        (npy(VALUES, np.savez), IMAGE, "numpy.save"),
        (npy(VALUES)[:-4], IMAGE, "no valid .npy file"),
        (npy(VALUES).replace(b"(1, 2", b"(1,,2"), IMAGE, "no valid .npy file"),
        (npy(np.array([{}])), IMAGE, "no valid .npy file"),
        (npy(VALUES.ravel()), IMAGE, "this is float32[24]"),  # Its order would be a guess.
        (npy(VALUES.transpose(0, 2, 3, 1)), IMAGE, "the shape that PyTorch shows"),
        (npy(VALUES[:0]), IMAGE, "this is float32[0,2,3,4]"),
        (npy(VALUES.astype("int8")), IMAGE, "quantize, dequantize"),
        (npy(np.ones((2, 3))), BYTES, "quantize, dequantize"),
        (npy(np.full((2, 3), 200, "uint8")), BYTES, "do not fit"),
        (npy(np.full((2, 3), "a")), BYTES, "but input_0 is int8[2,3]"),
    ],
    ids=range(12),
)
def test_a_wrong_file_is_refused(data, tensor, message, tmp_path):
    with pytest.raises(InputError) as caught:
        read(data, tensor, tmp_path)
    assert "x.bin: error" in str(caught.value) and message in str(caught.value)


def test_the_default_tolerance_follows_the_size_of_the_values():
    for scale in (1e-20, 0.1):
        expected = np.array([1, -2, 0, 3, 1e6], "float32") * np.float32(scale)
        assert not Tolerance().mismatches(expected + 2e-3 * scale, expected).any()
        assert Tolerance().mismatches(expected * 0, expected).tolist() == [1, 1, 0, 1, 1]


def test_large_elements_do_not_hide_an_error_in_small_ones():
    expected = np.array([-1e9, -1e9, -1e9, 0.1], "float32")
    assert Tolerance().mismatches(expected + 0.01, expected).tolist() == [0, 0, 0, 1]
    assert Tolerance(atol=1).mismatches(np.array([True]), np.array([False])).all()


def test_special_values_match_only_themselves():
    values = np.array([np.nan, np.inf, -np.inf, 1], "float32")
    actual, expected = np.meshgrid(values, values)
    assert np.array_equal(Tolerance(1, 1e9).mismatches(actual, expected), np.eye(4) == 0)
    ends = np.array([-(2**63), 2**63 - 1, 2**62 + 1])
    assert distances(ends, np.array([2**63 - 1, -(2**63), 2**62])).tolist() == [2**64 - 1] * 2 + [1]
