"""The C++ types that PyTorch gives to schema types."""

from __future__ import annotations

from functools import cache

from codegen.cpp.signatures import Signature
from codegen.model.schema import Argument, FunctionSchema
from codegen.model.types import Type

_MOST_BOOLS = 1024  # A type code in UnboxingAdapters.h has ten bits for the size.
_BY_VALUE = {
    "int": "int64_t", "float": "double", "bool": "bool", "SymInt": "c10::SymInt",
    "SymBool": "c10::SymBool", "str": "std::string_view", "ScalarType": "at::ScalarType",
    "Layout": "at::Layout", "Device": "at::Device", "DeviceIndex": "at::DeviceIndex",
    "MemoryFormat": "at::MemoryFormat", "QScheme": "at::QScheme", "Generator": "at::Generator",
    "Storage": "at::Storage", "Stream": "at::Stream", "Dimname": "at::Dimname",
}  # fmt: skip
_PARAMETERS = {
    **_BY_VALUE,
    **{f"{base}?": f"std::optional<{cpp}>" for base, cpp in _BY_VALUE.items()},
    "Tensor": "const at::Tensor&",
    "Tensor?": "const std::optional<at::Tensor>&",
    "Tensor[]": "at::TensorList",
    "Tensor?[]": "const c10::List<std::optional<at::Tensor>>&",
    "Scalar": "const at::Scalar&",
    "Scalar?": "const std::optional<at::Scalar>&",
    "Scalar[]": "at::ArrayRef<at::Scalar>",
    "int[]": "at::IntArrayRef",
    "int[]?": "at::OptionalIntArrayRef",
    "SymInt[]": "c10::SymIntArrayRef",
    "SymInt[]?": "at::OptionalSymIntArrayRef",
    "float[]": "at::ArrayRef<double>",
    "float[]?": "std::optional<at::ArrayRef<double>>",
    "Dimname[]": "at::DimnameList",
    "Dimname[]?": "std::optional<at::DimnameList>",
}
_RETURNS = {
    **{base: _BY_VALUE[base] for base in ("int", "float", "bool", "SymInt", "SymBool")},
    **{base: f"at::{base}" for base in ("Tensor", "Scalar", "ScalarType", "QScheme")},
    **{base: f"at::{base}" for base in ("Layout", "MemoryFormat", "Device")},
    "str": "std::string",
    "Tensor?": "std::optional<at::Tensor>",
    "Tensor[]": "std::vector<at::Tensor>",
    "int[]": "std::vector<int64_t>",
    "SymInt[]": "std::vector<c10::SymInt>",
    "float[]": "std::vector<double>",
}


@cache
def parameter_type(argument: Argument, const_ref_for_mutable: bool = False) -> str | None:
    """None if PyTorch has no C++ parameter for it."""
    type_ = argument.type
    if _is_mutable_tensor(argument) and not const_ref_for_mutable:
        return "at::Tensor&"
    if type_.base == "bool" and type_.shape == "[]" and 0 < (type_.size or 0) < _MOST_BOOLS:
        return f"std::array<bool, {type_.size}>"
    return _PARAMETERS.get(_unsized(type_))


@cache
def result_type(result: Argument, const_ref_for_mutable: bool = False) -> str | None:
    """None if a wrapper cannot put it on the stack."""
    if _is_mutable_tensor(result):
        return "const at::Tensor&" if const_ref_for_mutable else "at::Tensor&"
    return _RETURNS.get(_unsized(result.type))


def signature_of(schema: FunctionSchema, const_ref_for_mutable: bool) -> Signature:
    return Signature.of(
        schema,
        lambda argument: parameter_type(argument, const_ref_for_mutable),
        lambda result: result_type(result, const_ref_for_mutable),
    )


def _is_mutable_tensor(argument: Argument) -> bool:
    return argument.is_write and not argument.type.suffixes


def _unsized(type_: Type) -> str:
    return type_.base + type_.shape
