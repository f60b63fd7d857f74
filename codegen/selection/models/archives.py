"""The zip formats: lite-interpreter models and torch.export's .pt2."""

from __future__ import annotations

import json
import re
import struct
import zlib
from typing import Any
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile

from codegen.diagnostics import Position, fault
from codegen.readers import limits
from codegen.selection.models.contents import (
    DamagedModel,
    ModelContents,
    ModelFile,
    lite_contents,
    operator_name,
)
from codegen.selection.models.inert_pickle import read_plain_data
from codegen.selection.requests import Origin

_OLDEST_BYTECODE = 4
_GRAPH = re.compile(r"models/[^/]+\.json|serialized_exported_program\.json")
_TARGET = re.compile(r"(?:torch|executorch\.exir\.dialects\.\w+)\.ops\.(\w+)\.(\w+)(?:\.(\w+))?")
_ZIP_FAULTS = (BadZipFile, EOFError, RuntimeError, OverflowError, struct.error, zlib.error)


def read_archive(file: ModelFile) -> ModelContents:
    try:
        with ZipFile(file.stream) as archive:
            # In a cut-off file, the directory that is found may be that of a nested archive.
            if min((info.header_offset for info in archive.infolist()), default=0) != 0:
                raise BadZipFile
            return _Archive(archive, Position(file.path)).contents()
    except (*_ZIP_FAULTS, UnicodeError, OSError):
        raise DamagedModel("its zip archive is incomplete") from None


class _Archive:
    def __init__(self, archive: ZipFile, position: Position) -> None:
        self._archive = archive
        self._position = position
        # PyTorch puts every record under one top folder, of any name.
        self._records = {i.filename.partition("/")[2] or i.filename: i for i in archive.infolist()}

    def contents(self) -> ModelContents:
        records = self._records
        if "bytecode.pkl" in records:
            return self._lite_model()
        if graphs := [name for name in records if _GRAPH.fullmatch(name)]:
            return self._exported_program(graphs)
        if any(name.startswith("data/aotinductor/") for name in records):
            return ModelContents(Origin.EXPORTED_GRAPH, (), ["AOTInductor"])
        if "constants.pkl" in records:
            message = "this is a TorchScript archive without bytecode, which no device can run"
            hint = "save it with torch.jit.load(path)._save_for_lite_interpreter('model.ptl')"
        elif "data.pkl" in records:
            message = "this is a checkpoint from torch.save, which names no operators"
            hint = "export the model to .ptl, .pte or .pt2"
        else:
            message, hint = "this zip archive is not a PyTorch model", "unpack it first"
        raise fault(message, self._position, hint)

    def _read(self, names: list[str], limit: int) -> list[bytes]:
        infos = [self._records[name] for name in names]
        if sum(info.file_size for info in infos) > limit:
            size = f"{limit / limits.MEBIBYTE:g} MiB"
            raise fault(f"{names[0]} unpacks to more than the limit of {size}", self._position)
        contents = []
        for info in infos:
            if info.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
                raise DamagedModel(f"{info.filename} is packed in a way that PyTorch cannot read")
            with self._archive.open(info) as record:
                contents.append(record.read(info.file_size))  # Bounded, even if the size lies.
        return contents

    def _lite_model(self) -> ModelContents:
        bytecode = _tuple(read_plain_data(*self._read(["bytecode.pkl"], limits.BYTECODE_BYTES)))
        version = bytecode[0] if bytecode and isinstance(bytecode[0], int) else 3
        if version < _OLDEST_BYTECODE:
            message = f"this model's bytecode is older than version {_OLDEST_BYTECODE}"
            raise fault(message, self._position, "save it again with PyTorch 1.7 or later")
        methods = [_tuple(method, 2) for method in bytecode[1:]]
        # Parts may be shared, so each is visited once, by identity.
        tables = {
            id(method[1]): (method[0] if isinstance(method[0], str) else "", _tuple(method[1]))
            for method in methods
        }
        fields = {id(f): (name, _tuple(f, 2)) for name, table in tables.values() for f in table}
        lists = {
            id(f[1]): (name, _tuple(f[1])) for name, f in fields.values() if f[0] == "operators"
        }
        calls = [_lite_call(name, _tuple(row, 2)) for name, rows in lists.values() for row in rows]
        names = {method[0] for method in methods if isinstance(method[0], str)}
        return lite_contents(calls, names, self._operator_version())

    def _operator_version(self) -> int:
        name = ".data/version" if ".data/version" in self._records else "version"
        text = self._read([name], limits.MEBIBYTE)[0].strip() if name in self._records else b""
        if not text.isdigit() or len(text) > 9:
            raise DamagedModel("it has no readable version record")
        return int(text)

    def _exported_program(self, graphs: list[str]) -> ModelContents:
        targets: dict[str, None] = {}

        def collect(node: dict[str, Any]) -> None:
            for key in ("target", "as_operator"):
                if isinstance(node.get(key), str):
                    targets[node[key]] = None

        for graph in self._read(graphs, limits.GRAPH_BYTES):
            try:
                json.loads(graph, object_hook=collect)  # The hook keeps nothing in memory.
            except (ValueError, RecursionError):
                raise DamagedModel("its graph is not valid JSON") from None
        found = [match.groups("") for match in map(_TARGET.fullmatch, targets) if match]
        operators = [
            operator_name(f"{namespace}::{name}", "" if overload == "default" else overload)
            for namespace, name, overload in found
            if namespace != "higher_order"  # Control flow, whose graphs are nested in this one.
        ]
        is_delegated = any(name == "executorch_call_delegate" for _, name, _ in found)
        return ModelContents(
            Origin.EXPORTED_GRAPH, operators, ["an ExecuTorch back end"] if is_delegated else []
        )


def _lite_call(method: str, row: tuple[Any, ...]) -> tuple[str, str, int]:
    name, overload, count, *_ = (*row, None)  # Before bytecode 6 there is no count.
    if not (isinstance(name, str) and isinstance(overload, str)):
        raise DamagedModel("an operator's name is not text")
    return method, operator_name(name, overload), count if isinstance(count, int) else -1


def _tuple(value: object, shortest: int = 0) -> tuple[Any, ...]:
    if not isinstance(value, tuple) or len(value) < shortest:
        raise DamagedModel("its bytecode has an unknown layout")
    return value
