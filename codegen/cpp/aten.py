"""Maps schema types to the C++ types of PyTorch's dispatcher."""

from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

from codegen.cpp.signatures import Signature
from codegen.model.schema import Argument, FunctionSchema
from codegen.model.types import BaseType, CustomClass

_BOOL_ARRAY_LIMIT = 1024  # UnboxingAdapters.h stores the N of `bool[N]` in ten bits.


class AtenType(NamedTuple):
    """The C++ forms of one base type. Mappings are keyed by suffix, such as `[]?` for `int[]?`."""

    enumerator: str  # Its name in the enum `Type` of UnboxingTables.h.
    tag: str  # The tag of an IValue of this type.
    parameters: Mapping[str, str]
    results: Mapping[str, str] = {}


def _by_value(cpp: str) -> dict[str, str]:
    return {"": cpp, "?": f"std::optional<{cpp}>"}


def _by_reference(cpp: str) -> dict[str, str]:
    return {shape: f"const {text}&" for shape, text in _by_value(cpp).items()}


def _value_or_vector(cpp: str) -> dict[str, str]:
    return {"": cpp, "[]": f"std::vector<{cpp}>"}


def _plain(name: str, tag: str, *, is_result: bool) -> AtenType:
    cpp = f"at::{name}"
    return AtenType(name, tag, _by_value(cpp), {"": cpp} if is_result else {})


# None means that an unboxing wrapper cannot pass the type.
TYPES: Mapping[BaseType | CustomClass, AtenType | None] = {
    BaseType.TENSOR: AtenType(
        "Tensor",
        "Tensor",
        _by_reference("at::Tensor")
        | {"[]": "at::TensorList", "?[]": "const c10::List<std::optional<at::Tensor>>&"},
        _by_value("at::Tensor") | _value_or_vector("at::Tensor"),
    ),
    BaseType.SCALAR: AtenType(
        "Scalar",
        "Int, Double or Bool",
        _by_reference("at::Scalar") | {"[]": "at::ArrayRef<at::Scalar>"},
        {"": "at::Scalar"},
    ),
    BaseType.INT: AtenType(
        "Int",
        "Int",
        _by_value("int64_t") | {"[]": "at::IntArrayRef", "[]?": "at::OptionalIntArrayRef"},
        _value_or_vector("int64_t"),
    ),
    BaseType.SYM_INT: AtenType(
        "SymInt",
        "Int",
        _by_value("c10::SymInt")
        | {"[]": "c10::SymIntArrayRef", "[]?": "at::OptionalSymIntArrayRef"},
        _value_or_vector("c10::SymInt"),
    ),
    BaseType.FLOAT: AtenType(
        "Float",
        "Double",
        _by_value("double")
        | {"[]": "at::ArrayRef<double>", "[]?": "std::optional<at::ArrayRef<double>>"},
        _value_or_vector("double"),
    ),
    BaseType.DIMNAME: AtenType(
        "Dimname",
        "String",
        _by_value("at::Dimname")
        | {"[]": "at::DimnameList", "[]?": "std::optional<at::DimnameList>"},
    ),
    BaseType.BOOL: AtenType("Bool", "Bool", _by_value("bool"), {"": "bool"}),
    BaseType.SYM_BOOL: AtenType("SymBool", "Bool", _by_value("c10::SymBool"), {"": "c10::SymBool"}),
    BaseType.STR: AtenType("String", "String", _by_value("std::string_view"), {"": "std::string"}),
    BaseType.SCALAR_TYPE: _plain("ScalarType", "Int", is_result=True),
    BaseType.LAYOUT: _plain("Layout", "Int", is_result=True),
    BaseType.MEMORY_FORMAT: _plain("MemoryFormat", "Int", is_result=True),
    BaseType.QSCHEME: _plain("QScheme", "Int", is_result=True),
    BaseType.DEVICE: _plain("Device", "Device", is_result=True),
    BaseType.DEVICE_INDEX: _plain("DeviceIndex", "Int", is_result=False),
    BaseType.GENERATOR: _plain("Generator", "Generator", is_result=False),
    BaseType.STORAGE: _plain("Storage", "Storage", is_result=False),
    BaseType.STREAM: _plain("Stream", "Stream", is_result=False),
    BaseType.COMPLEX: None,
    BaseType.DIM_VECTOR: None,
    BaseType.CONST_QUANTIZER_PTR: None,
    BaseType.GRAPH_MODULE: None,
}


def supported_type(base: BaseType | CustomClass) -> AtenType:
    """Returns the `TYPES` entry of a type that `parameter_type` or `result_type` has accepted."""
    row = TYPES.get(base)
    assert row, base
    return row


@cache
def parameter_type(argument: Argument, const_ref_for_mutable: bool = False) -> str | None:
    """Returns an argument's C++ type, or None if a wrapper cannot pass the argument."""
    type_ = argument.type
    if _is_mutable_tensor(argument) and not const_ref_for_mutable:
        return "at::Tensor&"
    is_bool_list = type_.base is BaseType.BOOL and type_.shape == "[]"
    if is_bool_list and 0 < (type_.size or 0) < _BOOL_ARRAY_LIMIT:
        return f"std::array<bool, {type_.size}>"
    row = TYPES.get(type_.base)
    return row.parameters.get(type_.shape) if row else None


@cache
def result_type(result: Argument, const_ref_for_mutable: bool = False) -> str | None:
    """Returns a result's C++ type, or None if a wrapper cannot put it on the stack."""
    if _is_mutable_tensor(result):
        return "const at::Tensor&" if const_ref_for_mutable else "at::Tensor&"
    row = TYPES.get(result.type.base)
    return row.results.get(result.type.shape) if row else None


def signature_of(schema: FunctionSchema, const_ref_for_mutable: bool) -> Signature:
    return Signature.of(
        schema,
        lambda argument: parameter_type(argument, const_ref_for_mutable),
        lambda result: result_type(result, const_ref_for_mutable),
    )


def _is_mutable_tensor(argument: Argument) -> bool:
    return argument.is_write and not argument.type.suffixes
