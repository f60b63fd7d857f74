"""`codegen.SelectiveBuilder`: an OperatorSelector that can be read from YAML, like torchgen's."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping

from codegen.diagnostics import Report
from codegen.model.function import NativeFunction
from codegen.readers.document import Document, tree_of
from codegen.readers.text import read_valid_text
from codegen.selection.lists.list_formats import ListReader
from codegen.selection.operator_selector import OperatorSelector, SelectedOperator

_NO_FILE = "<selector>"


class SelectiveBuilder(OperatorSelector):
    """The operators that a build includes. Names are qualified, as in `aten::add.Tensor`."""

    __slots__ = ()

    @staticmethod
    def get_nop_selector() -> SelectiveBuilder:
        """Returns a selector that selects every operator."""
        return SelectiveBuilder(include_all_operators=True)

    @staticmethod
    def from_legacy_op_registration_allow_list(
        allow_list: Iterable[str], is_root_operator: bool = True, is_used_for_training: bool = True
    ) -> SelectiveBuilder:
        entry = SelectedOperator(is_root_operator, is_used_for_training)
        operators = dict.fromkeys(allow_list, entry)
        return SelectiveBuilder(operators, include_all_non_op_selectives=True)

    def is_native_function_selected(self, function: NativeFunction) -> bool:
        return self.is_operator_selected(function.name.qualified)

    @staticmethod
    def from_yaml_path(path: str | os.PathLike[str]) -> SelectiveBuilder:
        """Reads a selector, or a list in any format. Raises ValueError if it is invalid."""
        return _read(read_valid_text(os.fspath(path)), os.fspath(path))

    @staticmethod
    def from_yaml_str(text: str) -> SelectiveBuilder:
        return _read(text, _NO_FILE)

    @staticmethod
    def from_yaml_dict(data: Mapping[str, object]) -> SelectiveBuilder:
        return _read(Document(_NO_FILE, "", tree_of(data, _NO_FILE), []), _NO_FILE)


def _read(content: str | Document, path: str) -> SelectiveBuilder:
    report = Report()
    reader = ListReader(report, "error")
    found = reader.file(content, path) if isinstance(content, str) else reader.document(content)
    report.raise_if_failed()
    first, *others = (each.selector for each in found)
    return SelectiveBuilder(*(first.merged(*others) if others else first))
