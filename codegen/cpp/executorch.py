"""Maps schema types to the exact C++ types that ExecuTorch's kernels use, so that calls link."""

from collections.abc import Mapping
from functools import partial
from typing import NamedTuple

from codegen.cpp.signatures import Signature
from codegen.model.kernels import ValueTag
from codegen.model.schema import Argument, FunctionSchema
from codegen.model.types import BaseType, CustomClass, Type

NAMESPACE = "::executorch::aten::"
CONTEXT = "::executorch::runtime::KernelRuntimeContext& context"


class ExecuTorchType(NamedTuple):
    """The C++ forms of one base type. In them, `@` stands for ExecuTorch's namespace."""

    tags: tuple[ValueTag, ...]  # The tags that an EValue of this type may have.
    value: str
    lists: Mapping[str, str] = {}  # The list types, keyed by suffix: `[]` or `?[]`.
    is_result: bool = False  # Whether a kernel may return this type.
    is_by_reference: bool = False

    @property
    def tag(self) -> str:
        """The tags as a phrase, such as "Int, Double or Bool"."""
        *others, last = (tag.name.capitalize() for tag in self.tags)
        return f"{', '.join(others)} or {last}" if others else last


_INTEGER = ExecuTorchType((ValueTag.INT,), "int64_t", {"[]": "@ArrayRef<int64_t>"}, is_result=True)

# None means that no EValue can hold the type.
TYPES: Mapping[BaseType | CustomClass, ExecuTorchType | None] = {
    BaseType.TENSOR: ExecuTorchType(
        (ValueTag.TENSOR,),
        "@Tensor",
        {"[]": "@TensorList", "?[]": "@ArrayRef<std::optional<@Tensor>>"},
        is_result=True,
        is_by_reference=True,
    ),
    BaseType.SCALAR: ExecuTorchType(
        (ValueTag.INT, ValueTag.DOUBLE, ValueTag.BOOL),
        "@Scalar",
        {"[]": "@ArrayRef<@Scalar>"},
        is_result=True,
        is_by_reference=True,
    ),
    BaseType.INT: _INTEGER,
    BaseType.SYM_INT: _INTEGER,
    BaseType.FLOAT: ExecuTorchType(
        (ValueTag.DOUBLE,), "double", {"[]": "@ArrayRef<double>"}, is_result=True
    ),
    BaseType.BOOL: ExecuTorchType(
        (ValueTag.BOOL,), "bool", {"[]": "@ArrayRef<bool>"}, is_result=True
    ),
    BaseType.SYM_BOOL: ExecuTorchType((ValueTag.BOOL,), "bool", is_result=True),
    BaseType.STR: ExecuTorchType((ValueTag.STRING,), "std::string_view"),
    BaseType.SCALAR_TYPE: ExecuTorchType((ValueTag.INT,), "@ScalarType"),
    BaseType.MEMORY_FORMAT: ExecuTorchType((ValueTag.INT,), "@MemoryFormat"),
    BaseType.LAYOUT: ExecuTorchType((ValueTag.INT,), "@Layout"),
    BaseType.DEVICE: ExecuTorchType((ValueTag.INT,), "@Device"),
    BaseType.DEVICE_INDEX: None,
    BaseType.QSCHEME: None,
    BaseType.GENERATOR: None,
    BaseType.STORAGE: None,
    BaseType.STREAM: None,
    BaseType.DIMNAME: None,
    BaseType.COMPLEX: None,
    BaseType.DIM_VECTOR: None,
    BaseType.CONST_QUANTIZER_PTR: None,
    BaseType.GRAPH_MODULE: None,
}


def supported_type(base: BaseType | CustomClass) -> ExecuTorchType:
    """Returns the `TYPES` entry of a type that `parameter_type` or `result_type` has accepted."""
    row = TYPES.get(base)
    assert row, base
    return row


def value_type(required: Type, namespace: str = "") -> str | None:
    """Returns the C++ type for a non-optional schema type, or None if no EValue can hold it."""
    row = TYPES.get(required.base)
    value = row and (row.lists.get(required.shape) if required.is_list else row.value)
    return value.replace("@", namespace) if value else None


def parameter_type(argument: Argument, namespace: str = NAMESPACE) -> str | None:
    """Returns an argument's C++ type, or None if no EValue can hold it."""
    required = argument.type.required
    value = value_type(required, namespace)
    if value is None:
        return None
    if argument.type.is_optional:
        value = f"std::optional<{value}>"
    if supported_type(required.base).is_by_reference and not required.is_list:
        is_mutable = argument.is_write and not argument.type.is_optional
        return f"{value}&" if is_mutable else f"const {value}&"
    return value


def result_type(result: Argument, namespace: str = NAMESPACE) -> str | None:
    """Returns a result's C++ type, or None if a wrapper cannot store the result in an EValue."""
    row = TYPES.get(result.type.base)
    if row is None or not row.is_result or result.type.suffixes:
        return None
    return row.value.replace("@", namespace) + ("&" if result.is_write else "")


def signature_of(schema: FunctionSchema, namespace: str = NAMESPACE) -> Signature:
    """Returns a kernel's signature, without its first parameter, the KernelRuntimeContext."""
    return Signature.of(
        schema,
        partial(parameter_type, namespace=namespace),
        partial(result_type, namespace=namespace),
    )
