"""A strided tensor in plain Python, which converts stored values to its dtype as C++ does."""

import ctypes
import math
import struct
from copy import copy
from itertools import product

_C_TYPES = {
    "float32": ctypes.c_float, "float64": ctypes.c_double, "int32": ctypes.c_int32,
    "int64": ctypes.c_int64, "uint8": ctypes.c_uint8, "int8": ctypes.c_int8, "bool": ctypes.c_bool,
    "int16": ctypes.c_int16, "float16": ctypes.c_uint16, "bfloat16": ctypes.c_uint16,
}  # fmt: skip


def _stored(dtype, value):
    if not dtype.endswith("float16"):
        return value
    value = ctypes.c_float(value).value  # As in PyTorch, a double becomes a float first.
    if dtype == "float16":
        value = math.copysign(math.inf, value) if abs(value) >= 65520 else value
        return int.from_bytes(struct.pack("<e", value), "little")
    return round(int.from_bytes(struct.pack("<f", value), "little") / 65536)


def _read(dtype, item):
    if dtype == "float16":
        return struct.unpack("<e", item.to_bytes(2, "little"))[0]
    return struct.unpack("<f", (item << 16).to_bytes(4, "little"))[0] if dtype[:2] == "bf" else item


class Strided:
    """A tensor with random strides. `noise()` fills its storage, gaps included."""

    def __init__(self, rng, dtype, shape, is_dense, noise):
        self.dtype, self.shape, self.start = dtype, shape, 0
        order, self.strides = list(range(len(shape)))[::-1], [0] * len(shape)
        if not is_dense and rng.random() < 0.5:
            rng.shuffle(order)
        length = 1 if is_dense else rng.randint(1, 2)
        for dimension in order:
            self.strides[dimension] = length
            length = length * max(shape[dimension], 1) + (rng.random() < 0.3)
        self.storage = (_C_TYPES[dtype] * length)(*(_stored(dtype, noise()) for _ in range(length)))

    def _offset(self, key):
        key = key if isinstance(key, tuple) else [key]
        steps = zip(key, self.shape, self.strides, strict=False)
        return self.start + sum(range(size)[index] * stride for index, size, stride in steps)

    def __getitem__(self, key):
        return _read(self.dtype, self.storage[self._offset(key)])

    def __setitem__(self, key, value):
        self.storage[self._offset(key)] = _stored(self.dtype, value)

    def __len__(self):
        return self.shape[0]

    def slice(self, leading):
        view = copy(self)
        view.start, rank = self._offset(leading), len(leading)
        view.shape, view.strides = self.shape[rank:], self.strides[rank:]
        return view

    def zero(self):
        for index in product(*map(range, self.shape)):
            self[index] = 0

    def values(self, data=None):
        """Returns every number in the storage, or in `data` read as such a storage."""
        storage = self.storage if data is None else type(self.storage).from_buffer_copy(data)
        return [_read(self.dtype, item) for item in storage]

    def __str__(self):
        layout = [number for pair in zip(self.shape, self.strides, strict=True) for number in pair]
        data = bytes(self.storage)
        return " ".join(map(str, [len(self.shape), *layout, len(data), *data]))
