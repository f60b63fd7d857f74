"""The selector of a selective build, with the semantics of torchgen's SelectiveBuilder."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from typing_extensions import Self

_EMPTY: Mapping[str, Any] = MappingProxyType({})


class SelectedOperator(NamedTuple):
    """An operator's entry under `operators:` in a selector."""

    is_root_operator: bool = True
    is_used_for_training: bool = True
    include_all_overloads: bool = True
    debug_info: tuple[str, ...] = ()

    def merged(self, other: SelectedOperator) -> SelectedOperator:
        return SelectedOperator(
            self.is_root_operator or other.is_root_operator,
            self.is_used_for_training or other.is_used_for_training,
            self.include_all_overloads or other.include_all_overloads,
            sorted_union(self.debug_info, other.debug_info),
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


TRACER_KEYS = ("root_operators", "traced_operators")  # In the output of PyTorch's model tracer.
SELECTOR_FILE_KEYS = (*_Fields._fields, *TRACER_KEYS)


class OperatorSelector(_Fields):
    """The operators that a build includes. Names are qualified, as in `aten::add.Tensor`."""

    __slots__ = ()

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        # Each instance gets its own empty dicts, where a NamedTuple would share one default.
        fields = _Fields(*args, **kwargs)
        return cls._make({} if value is _EMPTY else value for value in fields)

    def _entries_for(self, name: str) -> list[SelectedOperator]:
        """Returns the entries that select an overload: its own, then an entry for all overloads."""
        exact, bare = self.operators.get(name), self.operators.get(name.partition(".")[0])
        entries = [exact] if exact else []
        return [*entries, bare] if bare and bare.include_all_overloads else entries

    def is_operator_selected(self, name: str) -> bool:
        return self.include_all_operators or bool(self._entries_for(name))

    def is_root_operator(self, name: str) -> bool:
        """Returns whether a model calls the operator directly. Only roots get a wrapper."""
        if self.include_all_operators:
            return True
        return any(entry.is_root_operator for entry in self._entries_for(name)[:1])

    def is_operator_selected_for_training(self, name: str) -> bool:
        if self.include_all_operators:
            return True
        return any(entry.is_used_for_training for entry in self._entries_for(name))

    def merged(self, *others: OperatorSelector) -> Self:
        """Returns the union of selectors. A flag is true if it is true in any selector."""
        parts: tuple[OperatorSelector, ...] = (self, *others)
        operators: dict[str, SelectedOperator] = {}
        for part in parts:
            for name, entry in part.operators.items():
                operators[name] = operators[name].merged(entry) if name in operators else entry
        return type(self)(
            operators,
            any(part.include_all_operators for part in parts),
            any(part.include_all_non_op_selectives for part in parts),
            sorted_union(*(part.debug_info for part in parts)),
            _union_by_key(part.kernel_metadata for part in parts),
            _union_by_key(part.et_kernel_metadata for part in parts),
            sorted_union(*(part.custom_classes for part in parts)),
            sorted_union(*(part.build_features for part in parts)),
        )

    def to_dict(self) -> dict[str, object]:
        return dict(_plain_data(self._asdict()))


def sorted_union(*groups: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted({item for group in groups for item in group}))


def _union_by_key(tables: Iterable[Mapping[str, tuple[str, ...]]]) -> dict[str, tuple[str, ...]]:
    result: dict[str, tuple[str, ...]] = {}
    for table in tables:
        for key, values in table.items():
            result[key] = sorted_union(result.get(key, ()), values)
    return result


def _plain_data(value: object) -> Any:
    if isinstance(value, SelectedOperator):
        value = value._asdict()
    if isinstance(value, Mapping):
        return {k: _plain_data(v) for k, v in sorted(value.items()) if v or k != "debug_info"}
    return list(value) if isinstance(value, tuple) else value
