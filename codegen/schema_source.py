"""Finds the native_functions.yaml and tags.yaml that a run reads."""

from __future__ import annotations

import os
from typing import NamedTuple

from codegen.diagnostics import Position, Report, fault
from codegen.resources import data_folder, installed_package

_IN_PYTORCH_CHECKOUT = os.path.join("aten", "src", "ATen")


class SchemaSource(NamedTuple):
    functions: str
    tags: str

    @staticmethod
    def under(folder: str) -> SchemaSource:
        native = os.path.join(folder, "native")
        return SchemaSource(
            os.path.join(native, "native_functions.yaml"), os.path.join(native, "tags.yaml")
        )


def find_schemas(
    source_path: str | None, functions: str | None, tags: str | None, report: Report
) -> SchemaSource:
    """A file that is named outright goes before the one in the folder."""
    if functions:
        return SchemaSource(
            functions, tags or os.path.join(os.path.dirname(functions), "tags.yaml")
        )
    found = SchemaSource.under(_folder(source_path, report))
    return found._replace(tags=tags or found.tags)


def _folder(source_path: str | None, report: Report) -> str:
    if source_path is None:
        return _default_folder(report)
    if not os.path.isdir(source_path):
        problem = "is not a folder" if os.path.exists(source_path) else "does not exist"
        hint = "-s takes the folder that holds native/native_functions.yaml and native/tags.yaml"
        raise fault(f"the source folder {problem}", Position(source_path), hint)
    if os.path.isfile(os.path.join(source_path, "native_functions.yaml")):
        hint = "give the folder above it, or name the file with --aten-yaml-path"
        raise fault("-s takes the folder that holds native/", Position(source_path), hint)
    return source_path


def _default_folder(report: Report) -> str:
    if os.path.isdir(_IN_PYTORCH_CHECKOUT):
        return _IN_PYTORCH_CHECKOUT
    torchgen = installed_package("torchgen")
    if torchgen and (packaged := torchgen / "packaged" / "ATen").is_dir():
        report.add("note", f"reading the installed torch's schemas, from {packaged}")
        return str(packaged)
    hint = "for all of PyTorch's, install torch or pass -s"
    report.add("note", "reading aten-codegen's own small sample of schemas", None, hint)
    return str(data_folder("yaml"))
