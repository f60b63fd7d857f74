"""Checks a program's tensors, and computes their strides and sizes in bytes."""

from math import prod

from codegen.diagnostics import quoted
from codegen.model.dtypes import ScalarType
from codegen.model.program import Dynamism, ProgramTensor
from codegen.targets.executorch.direct.refusals import CannotCompile, damaged

_MAX_DIMENSIONS = 16
_MAX_ELEMENTS = 2**31 - 1  # ExecuTorch's strides have 32 bits.
_DTYPES_BY_SIZE = {  # Every other dtype has one byte.
    2: ("Short", "Half", "BFloat16", "Bits16", "UInt16"),
    4: ("Int", "Float", "ComplexHalf", "QInt32", "UInt32"),
    8: ("Long", "Double", "ComplexFloat", "UInt64"),
    16: ("ComplexDouble",),
}


def label(tensor: ProgramTensor, index: int) -> str:
    return f"the tensor {quoted(tensor.name)}" if tensor.name else f"the tensor in value {index}"


def check_tensor(tensor: ProgramTensor, index: int) -> None:
    """Raises CannotCompile unless the generated code can make a TensorImpl for the tensor."""
    sizes, name = tensor.sizes, label(tensor, index)
    if tensor.dtype >= len(ScalarType):
        raise CannotCompile(f"{name} has the unknown dtype {tensor.dtype}")
    if tensor.is_external:
        hint = "export without external_constants, so that the .pte has the weights"
        raise CannotCompile(f"the data of {name} is in another file", hint)
    if not tensor.is_on_cpu:
        raise CannotCompile(f"{name} is in the memory of another device")
    if tensor.dynamism is Dynamism.UNBOUNDED:
        hint = "give each dynamic dimension a maximum, as in Dim('n', max=64)"
        raise CannotCompile(f"{name} has a dynamic shape with no upper bound", hint)
    if tensor.storage_offset:
        raise damaged(f"{name} has a storage offset")
    if len(sizes) > _MAX_DIMENSIONS:
        raise damaged(f"{name} has more than {_MAX_DIMENSIONS} dimensions")
    if sorted(tensor.dim_order) != list(range(len(sizes))):
        raise damaged(f"{name} has a dim order that is not a permutation of its dimensions")
    if min(sizes, default=0) < 0:
        raise damaged(f"{name} has a negative size")
    if prod(size or 1 for size in sizes) > _MAX_ELEMENTS:
        raise damaged(f"{name} has sizes too large for 32-bit strides")


def element_size(tensor: ProgramTensor) -> int:
    name = ScalarType(tensor.dtype).name
    return next((size for size, names in _DTYPES_BY_SIZE.items() if name in names), 1)


def byte_count(tensor: ProgramTensor) -> int:
    return prod(tensor.sizes) * element_size(tensor)


def strides(tensor: ProgramTensor) -> list[int]:
    result, stride = [0] * len(tensor.sizes), 1
    for dimension in reversed(tensor.dim_order):
        result[dimension] = stride
        stride *= tensor.sizes[dimension] or 1
    return result


def shape_text(tensor: ProgramTensor) -> str:
    text = f"{ScalarType(tensor.dtype).name}{list(tensor.sizes)}"
    if tensor.dynamism is not Dynamism.STATIC:
        text += " at most"
    if list(tensor.dim_order) != sorted(tensor.dim_order):
        text += f", dim order {list(tensor.dim_order)}"
    return text
