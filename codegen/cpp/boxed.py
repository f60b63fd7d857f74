"""The C++ of the types that only a boxed kernel can pass, by torchgen's rule for nested types."""

from __future__ import annotations

from codegen.cpp import aten
from codegen.model.schema import Argument
from codegen.model.types import BaseType, Type

_IVALUE = "c10::IValue"


def parameter_type(argument: Argument, const_ref_for_mutable: bool = False) -> str | None:
    """Returns None only for a type that the dispatcher cannot parse."""
    if plain := aten.parameter_type(argument, const_ref_for_mutable):
        return plain
    cpp = _view(argument.type)
    return f"const {cpp}&" if cpp == _IVALUE else cpp


def result_type(result: Argument, const_ref_for_mutable: bool = False) -> str | None:
    return aten.result_type(result, const_ref_for_mutable) or _owner(result.type)


def _view(type_: Type) -> str | None:
    if not isinstance(type_.base, BaseType):
        return _IVALUE
    if plain := aten.parameter_type(Argument("", type_)):
        return plain.removeprefix("const ").removesuffix("&")
    if not type_.suffixes:
        return "c10::complex<double>" if type_.base is BaseType.COMPLEX else None
    inner = _view(type_.element)
    return inner and f"{'std::optional' if type_.is_optional else 'at::ArrayRef'}<{inner}>"


def _owner(type_: Type) -> str | None:
    if type_.base is BaseType.STR and not type_.suffixes:
        return "std::string"
    if not (isinstance(type_.base, BaseType) and type_.suffixes):
        return _view(type_)
    inner = _owner(type_.element)
    return inner and f"{'std::optional' if type_.is_optional else 'std::vector'}<{inner}>"
