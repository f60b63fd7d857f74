"""The selective-build selector, with the meaning that PyTorch's build gives it."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from codegen.model.function import NativeFunction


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


class SelectiveBuilder(NamedTuple):
    """Which operators a build holds. Names are qualified, as in `aten::add.Tensor`."""

    operators: Mapping[str, SelectedOperator] = {}
    include_all_operators: bool = False
    include_all_non_op_selectives: bool = False
    debug_info: tuple[str, ...] = ()
    kernel_metadata: Mapping[str, tuple[str, ...]] = {}
    et_kernel_metadata: Mapping[str, tuple[str, ...]] = {}
    custom_classes: tuple[str, ...] = ()
    build_features: tuple[str, ...] = ()

    @staticmethod
    def get_nop_selector() -> SelectiveBuilder:
        """Selects everything."""
        return SelectiveBuilder(include_all_operators=True)

    @staticmethod
    def from_yaml_path(path: str | os.PathLike[str]) -> SelectiveBuilder:
        """Reads a selector, or a list in any shape. Raises ValueError for a bad one."""
        from codegen.readers.text import read_text
        from codegen.selection.lists import selector_from_text

        return selector_from_text(read_text(os.fspath(path)), os.fspath(path))

    @staticmethod
    def from_yaml_str(text: str) -> SelectiveBuilder:
        from codegen.selection.lists import selector_from_text

        return selector_from_text(text, "<selector>")

    @staticmethod
    def from_yaml_dict(data: Mapping[str, object]) -> SelectiveBuilder:
        import json

        return SelectiveBuilder.from_yaml_str(json.dumps(data, default=list, ensure_ascii=False))

    @staticmethod
    def from_legacy_op_registration_allow_list(
        allow_list: Iterable[str], is_root_operator: bool = True, is_used_for_training: bool = True
    ) -> SelectiveBuilder:
        entry = SelectedOperator(is_root_operator, is_used_for_training)
        return SelectiveBuilder(dict.fromkeys(allow_list, entry), False, True)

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

    def merged(self, *others: SelectiveBuilder) -> SelectiveBuilder:
        """Unites selectors name by name: a flag holds if it holds in any of them."""
        parts = (self, *others)
        operators: dict[str, SelectedOperator] = {}
        for part in parts:
            for name, entry in part.operators.items():
                operators[name] = operators[name].merged(entry) if name in operators else entry
        return SelectiveBuilder(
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
