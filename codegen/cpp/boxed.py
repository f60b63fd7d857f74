"""Adds to `aten.py` the C++ types that only a boxed call can pass, such as that of `int[][]`."""

from codegen.cpp import aten
from codegen.model.schema import Argument
from codegen.model.types import BaseType, Type

_IVALUE = "c10::IValue"


def parameter_type(argument: Argument, const_ref_for_mutable: bool = False) -> str | None:
    """Returns an argument's C++ type, or None if the dispatcher cannot parse its schema type."""
    if plain := aten.parameter_type(argument, const_ref_for_mutable):
        return plain
    cpp = _borrowing_type(argument.type)
    return f"const {cpp}&" if cpp == _IVALUE else cpp


def result_type(result: Argument, const_ref_for_mutable: bool = False) -> str | None:
    return aten.result_type(result, const_ref_for_mutable) or _owning_type(result.type)


def _borrowing_type(type_: Type) -> str | None:
    if not isinstance(type_.base, BaseType):
        return _IVALUE
    if plain := aten.parameter_type(Argument("", type_)):
        return plain.removeprefix("const ").removesuffix("&")
    if not type_.suffixes:
        return "c10::complex<double>" if type_.base is BaseType.COMPLEX else None
    inner = _borrowing_type(type_.element)
    return inner and f"{'std::optional' if type_.is_optional else 'at::ArrayRef'}<{inner}>"


def _owning_type(type_: Type) -> str | None:
    if type_.base is BaseType.STR and not type_.suffixes:
        return "std::string"
    if not (isinstance(type_.base, BaseType) and type_.suffixes):
        return _borrowing_type(type_)
    inner = _owning_type(type_.element)
    return inner and f"{'std::optional' if type_.is_optional else 'std::vector'}<{inner}>"
