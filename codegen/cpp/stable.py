"""Maps schema types to the C++ types of LibTorch's stable ABI."""

from collections.abc import Mapping

from codegen.cpp.literals import double_literal, integer_literal, string_literal, utf8
from codegen.model.dtypes import ScalarType
from codegen.model.schema import Argument
from codegen.model.types import Atom, BaseType, CustomClass, Type

TENSOR = "torch::stable::Tensor"
INT_LIST = "torch::headeronly::IntHeaderOnlyArrayRef"

# None means that the stable ABI cannot pass the type.
TYPES: Mapping[BaseType | CustomClass, str | None] = {
    BaseType.TENSOR: TENSOR,
    BaseType.INT: "int64_t",
    BaseType.SYM_INT: "int64_t",
    BaseType.DEVICE_INDEX: "int64_t",
    BaseType.FLOAT: "double",
    BaseType.BOOL: "bool",
    BaseType.STR: "std::string",
    BaseType.SCALAR_TYPE: "torch::headeronly::ScalarType",
    BaseType.LAYOUT: "torch::headeronly::Layout",
    BaseType.MEMORY_FORMAT: "torch::headeronly::MemoryFormat",
    BaseType.DEVICE: "torch::stable::Device",
    BaseType.GENERATOR: "torch::stable::Generator",
    BaseType.SCALAR: None,
    BaseType.COMPLEX: None,
    BaseType.SYM_BOOL: None,
    BaseType.QSCHEME: None,
    BaseType.STORAGE: None,
    BaseType.STREAM: None,
    BaseType.DIMNAME: None,
    BaseType.DIM_VECTOR: None,
    BaseType.CONST_QUANTIZER_PTR: None,
    BaseType.GRAPH_MODULE: None,
}
_ENUMERATORS: Mapping[BaseType | CustomClass, str] = {
    BaseType.MEMORY_FORMAT: "Contiguous Preserve ChannelsLast ChannelsLast3d",
    BaseType.LAYOUT: "Strided Sparse SparseCsr Mkldnn SparseCsc SparseBsr SparseBsc Jagged",
}


def owned_type(type_: Type) -> str | None:
    """Returns the owning (non-view) C++ type, or None if the stable ABI cannot pass the type."""
    if not type_.suffixes:
        return TYPES.get(type_.base)
    if (element := owned_type(type_.element)) is None:
        return None
    if type_.is_optional:
        return f"std::optional<{element}>"
    has_size = element == "bool" and type_.size
    return f"std::array<bool, {type_.size}>" if has_size else f"std::vector<{element}>"


def result_type(result: Argument) -> str | None:
    return owned_type(result.type)


def parameter_type(argument: Argument) -> str | None:
    """Returns an argument's C++ type: a view for `int[]` and `str`, `const&` if costly to copy."""
    type_, owned = argument.type, owned_type(argument.type)
    borrowed = {"std::vector<int64_t>": INT_LIST, "std::string": "std::string_view"}
    if view := borrowed.get(str(owned_type(type_.required))):
        return f"std::optional<{view}>" if type_.is_optional else view
    is_large = any(word in str(owned) for word in ("vector", TENSOR, "Generator"))
    return f"const {owned}&" if is_large else owned


def default_expression(argument: Argument) -> str:
    assert argument.default
    value, base = argument.default.value, argument.type.base

    def atom(item: Atom) -> str:
        if item is None:
            return "std::nullopt"
        if isinstance(item, str):
            literal = string_literal(item)
            return f"std::string_view({literal}, {len(utf8(item))})" if "\0" in item else literal
        assert not isinstance(item, complex)
        if base is BaseType.FLOAT:
            return double_literal(float(item))
        if base is BaseType.BOOL:
            return str(bool(item)).lower()
        if base is BaseType.SCALAR_TYPE:
            return f"{TYPES[base]}::{ScalarType(int(item)).name}"
        if base in _ENUMERATORS:
            return f"{TYPES[base]}::{_ENUMERATORS[base].split()[int(item)]}"
        return integer_literal(int(item))

    if not isinstance(value, tuple):
        return atom(value)
    items = f"{{{', '.join(map(atom, value))}}}"
    if not argument.type.is_optional or (value and INT_LIST in str(parameter_type(argument))):
        return items
    return f"{owned_type(argument.type.required)}{items}"  # Bare {} would be None, not [].
