"""The C++ types that ExecuTorch gives to schema types. They must match to link its kernels."""

from __future__ import annotations

from codegen.model.schema import Argument

NAMESPACE = "::executorch::aten::"
CONTEXT = "::executorch::runtime::KernelRuntimeContext& context"

# `@` stands for the namespace.
_VALUES = {
    "Tensor": "@Tensor", "Scalar": "@Scalar", "int": "int64_t", "SymInt": "int64_t",
    "float": "double", "bool": "bool", "SymBool": "bool", "str": "std::string_view",
    "ScalarType": "@ScalarType", "MemoryFormat": "@MemoryFormat", "Layout": "@Layout",
    "Device": "@Device", "int[]": "@ArrayRef<int64_t>", "SymInt[]": "@ArrayRef<int64_t>",
    "float[]": "@ArrayRef<double>", "bool[]": "@ArrayRef<bool>", "Tensor[]": "@TensorList",
    "Scalar[]": "@ArrayRef<@Scalar>", "Tensor?[]": "@ArrayRef<std::optional<@Tensor>>",
}  # fmt: skip
_STORABLE = ("Tensor", "Scalar", "int", "SymInt", "float", "bool", "SymBool")


def parameter_type(argument: Argument, namespace: str = NAMESPACE) -> str | None:
    """None if no EValue can hold it."""
    required = argument.type.required
    value = _VALUES.get(required.base + required.shape)
    if value is None:
        return None
    if argument.type.is_optional:
        value = f"std::optional<{value}>"
    if str(required) in ("Tensor", "Scalar"):
        is_mutable = argument.is_write and not argument.type.is_optional
        value = f"{value}&" if is_mutable else f"const {value}&"
    return value.replace("@", namespace)


def result_type(result: Argument, namespace: str = NAMESPACE) -> str | None:
    if str(result.type) not in _STORABLE:
        return None
    return _VALUES[result.type.base].replace("@", namespace) + ("&" if result.is_write else "")
