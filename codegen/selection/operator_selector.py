"""The selective-build selector, with the meaning that PyTorch's build gives it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from types import MappingProxyType
from typing import Any, NamedTuple

from typing_extensions import Self

from codegen.model.function import NativeFunction

_EMPTY: Mapping[str, Any] = MappingProxyType({})


class SelectedOperator(NamedTuple):
    is_root_operator: bool = True
    is_used_for_training: bool = True
    include_all_overloads: bool = True
    debug_info: tuple[str, ...] = ()

    def merged(self, other: SelectedOperator) -> SelectedOperator:
        return SelectedOperator(
            self.is_root_operator or other.is_root_operator,
            self.is_used_for_training or other.is_used_for_training,
            self.include_all_overloads or other.include_all_overloads,
            united(self.debug_info, other.debug_info),
        )


ALL_OVERLOADS = SelectedOperator()
ONE_OVERLOAD = SelectedOperator(include_all_overloads=False)


class _Fields(NamedTuple):
    operators: Mapping[str, SelectedOperator] = _EMPTY
    include_all_operators: bool = False
    include_all_non_op_selectives: bool = False
    debug_info: tuple[str, ...] = ()
    kernel_metadata: Mapping[str, tuple[str, ...]] = _EMPTY
    et_kernel_metadata: Mapping[str, tuple[str, ...]] = _EMPTY
    custom_classes: tuple[str, ...] = ()
    build_features: tuple[str, ...] = ()


class OperatorSelector(_Fields):
    """Which operators a build holds. Names are qualified, as in `aten::add.Tensor`."""

    __slots__ = ()

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        # A named tuple would hand the one dict of a default to every instance.
        fields = _Fields(*args, **kwargs)
        return cls._make({} if value is _EMPTY else value for value in fields)

    def _entries_for(self, name: str) -> list[SelectedOperator]:
        """The entry of this very name, then its bare name's if that covers all overloads."""
        exact, bare = self.operators.get(name), self.operators.get(name.partition(".")[0])
        entries = [exact] if exact else []
        return [*entries, bare] if bare and bare.include_all_overloads else entries

    def is_operator_selected(self, name: str) -> bool:
        return self.include_all_operators or bool(self._entries_for(name))

    def is_native_function_selected(self, function: NativeFunction) -> bool:
        return self.is_operator_selected(function.name.qualified)

    def is_root_operator(self, name: str) -> bool:
        """Whether a model calls it directly. Only such operators get a wrapper."""
        if self.include_all_operators:
            return True
        return any(entry.is_root_operator for entry in self._entries_for(name)[:1])

    def is_operator_selected_for_training(self, name: str) -> bool:
        if self.include_all_operators:
            return True
        return any(entry.is_used_for_training for entry in self._entries_for(name))

    def merged(self, *others: OperatorSelector) -> Self:
        """Unites selectors name by name: a flag holds if it holds in any of them."""
        parts: tuple[OperatorSelector, ...] = (self, *others)
        operators: dict[str, SelectedOperator] = {}
        for part in parts:
            for name, entry in part.operators.items():
                operators[name] = operators[name].merged(entry) if name in operators else entry
        return type(self)(
            operators,
            any(part.include_all_operators for part in parts),
            any(part.include_all_non_op_selectives for part in parts),
            united(*(part.debug_info for part in parts)),
            _united_by_key(part.kernel_metadata for part in parts),
            _united_by_key(part.et_kernel_metadata for part in parts),
            united(*(part.custom_classes for part in parts)),
            united(*(part.build_features for part in parts)),
        )

    def to_dict(self) -> dict[str, object]:
        """The selector YAML's content."""
        operators = {name: _plain(entry._asdict()) for name, entry in self.operators.items()}
        return _plain({**self._asdict(), "operators": operators})


def united(*groups: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted({item for group in groups for item in group}))


def _united_by_key(tables: Iterable[Mapping[str, tuple[str, ...]]]) -> dict[str, tuple[str, ...]]:
    result: dict[str, tuple[str, ...]] = {}
    for table in tables:
        for key, values in table.items():
            result[key] = united(result.get(key, ()), values)
    return result


def _plain(fields: Mapping[str, object]) -> dict[str, object]:
    def convert(value: object) -> object:
        if isinstance(value, Mapping):
            return _plain(value)
        return list(value) if isinstance(value, tuple) else value

    return {k: convert(v) for k, v in sorted(fields.items()) if v or k != "debug_info"}
