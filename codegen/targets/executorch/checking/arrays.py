"""Converts between a tensor's bytes and a NumPy array, and reads either from a file."""

from collections.abc import Sequence
from io import BytesIO
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from codegen.diagnostics import Position, counted, fault, opened
from codegen.graph.values import Tensor

Array = NDArray[Any]  # Indexed as in PyTorch, whatever the tensor's dim order is.
_NPY_MAGIC, _ZIP_MAGIC = b"\x93NUMPY", b"PK\x03\x04"
_SAVE_HINT = "save each tensor with numpy.save(path, tensor.detach().numpy())"


def numpy_dtype(tensor: Tensor) -> np.dtype[Any]:
    return np.dtype(tensor.dtype.torch_name).newbyteorder("<")


def from_memory(data: bytes, tensor: Tensor) -> Array:
    flat = np.frombuffer(data, numpy_dtype(tensor))
    flat = flat.view("uint8") != 0 if flat.dtype == bool else flat
    stored = flat.reshape([tensor.sizes[dimension] for dimension in tensor.dim_order])
    return stored.transpose(np.argsort(tensor.dim_order))


def in_memory_order(array: Array, tensor: Tensor) -> Array:
    """Returns the elements as one row, in the order in which the tensor stores them."""
    return array.transpose(tensor.dim_order).astype(numpy_dtype(tensor)).ravel()


def read_arrays(path: str, name: str, tensor: Tensor) -> list[Array]:
    """Reads a .npy or raw file. A .npy may stack the values of several test cases."""
    with opened(path) as stream:
        data = stream.read()
    if not (data.startswith(_NPY_MAGIC) or path.lower().endswith(".npy")):
        if len(data) == tensor.nbytes:
            return [from_memory(data, tensor)]
        message = f"this file has {counted(len(data), 'byte')}, but {name} is {tensor.short_text}"
        hint = _SAVE_HINT if data.startswith(_ZIP_MAGIC) else "a raw file holds only the elements"
        raise fault(f"{message}, which has {tensor.nbytes:,}", Position(path), hint)
    try:
        array = np.lib.format.read_array(BytesIO(data), allow_pickle=False)
    except Exception as error:  # A damaged header raises errors of many types.
        raise fault(f"this is no valid .npy file: {error}", Position(path), _SAVE_HINT) from None
    return fitted(array, name, tensor, Position(path))


def fitted(array: Array, name: str, tensor: Tensor, position: Position) -> list[Array]:
    """Returns the test cases in an array, with the tensor's dtype and rank. No value changes,
    except that floats are rounded to the tensor's precision."""
    dtype, shape = numpy_dtype(tensor), array.shape
    text = f"this is {array.dtype.name}[{','.join(map(str, shape))}]"
    text += f", but {name} is {tensor.short_text}" + " at most" * tensor.is_dynamic
    if array.dtype.kind not in "biuf":
        raise fault(text, position)
    with np.errstate(all="ignore"):
        converted = array.astype(dtype)
    # Ints in place of floats may be a quantized tensor, which has another scale.
    if (array.dtype.kind == "f") != (dtype.kind == "f"):
        raise fault(text, position, "quantize, dequantize or convert it as the model does")
    if dtype.kind != "f" and not np.array_equal(converted, array):
        raise fault(text, position, "some of its values do not fit")
    if tensor.is_dynamic and len(shape) == len(tensor.sizes):
        if all(size <= bound for size, bound in zip(shape, tensor.sizes, strict=True)):
            return [converted]
        raise fault(text, position)
    is_flat = shape == (prod(tensor.sizes),) and tensor.is_contiguous
    if is_flat or _without_ones(shape) == _without_ones(tensor.sizes):
        return [converted.reshape(tensor.sizes)]
    if shape and shape[0] and _without_ones(shape[1:]) == _without_ones(tensor.sizes):
        return [each.reshape(tensor.sizes) for each in converted]
    raise fault(text, position, "a .npy has the shape that PyTorch shows, whatever the dim order")


def _without_ones(sizes: Sequence[int]) -> list[int]:
    return [size for size in sizes if size != 1]
