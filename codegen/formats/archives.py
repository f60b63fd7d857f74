"""Reads the zip formats: lite-interpreter models and torch.export's .pt2."""

import re
import struct
import zlib
from collections.abc import Iterator
from typing import Any
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile

from codegen import limits
from codegen.diagnostics import Position, fault
from codegen.formats.contents import (
    DamagedModel,
    ModelContents,
    ModelFile,
    NotAModel,
    lite_contents,
    operator_name,
)
from codegen.formats.flatbuffer import Buffer, mapped
from codegen.formats.inert_pickle import read_plain_data
from codegen.formats.pte import program_contents
from codegen.model.origin import Origin

_OLDEST_BYTECODE = 4
_GRAPH = re.compile(r"models/[^/]+\.json|serialized_exported_program\.json")
_TARGET = re.compile(r"(?:torch|executorch\.exir\.dialects\.\w+)\._?ops\.(\w+)\.(\w+)(?:\.(\w+))?")
_TARGET_FIELD = re.compile(rb'"(?:target|as_operator)"\s*:\s*"([\w.]{1,999})"')
_PROGRAMS = "data/executorch/"
_LOCAL_HEADER_BYTES = 30
_ZIP_FAULTS = (BadZipFile, EOFError, RuntimeError, OverflowError, struct.error, zlib.error)


def read_archive(file: ModelFile) -> ModelContents:
    try:
        with ZipFile(file.stream) as archive:
            # In a truncated file, ZipFile may find a nested archive, which starts past offset 0.
            if min((info.header_offset for info in archive.infolist()), default=0) != 0:
                raise BadZipFile
            return _Archive(archive, file).contents()
    except (*_ZIP_FAULTS, UnicodeError, OSError):
        raise DamagedModel("its zip archive is incomplete") from None


class _Archive:
    def __init__(self, archive: ZipFile, file: ModelFile) -> None:
        self._archive, self._file = archive, file
        self._position = Position(file.path)
        # PyTorch puts all records (zip members) in one top folder. Strip it, if it is still there.
        has_top = "archive_format" not in archive.NameToInfo and "version" not in archive.NameToInfo
        self._records = {
            (has_top and info.filename.partition("/")[2]) or info.filename: info
            for info in archive.infolist()
        }

    def contents(self) -> ModelContents:
        records = self._records
        if "bytecode.pkl" in records:
            return self._lite_model()
        packed = dict(self._programs())
        if graphs := [name for name in records if _GRAPH.fullmatch(name)]:
            return self._exported_program(graphs)._replace(packed=packed)
        if packed:
            return ModelContents(None, (), packed=packed)
        if any(name.startswith("data/aotinductor/") for name in records):
            raise NotAModel(
                "this .pt2 holds machine code that AOTInductor compiled, and no graph",
                "select the .pt2 that torch.export.save writes for the same model",
            )
        if "constants.pkl" in records:
            raise NotAModel(
                "this is a TorchScript model for the full runtime, without the lite interpreter's "
                "bytecode and its list of operators",
                "save it with torch.jit.load(path)._save_for_lite_interpreter('model.ptl'), or "
                "select a file that lists the names from torch.jit.export_opnames",
            )
        if "data.pkl" in records:
            what = "this is a checkpoint from torch.save, which names no operators"
            raise NotAModel(what, "export the model to .ptl, .pte or .pt2")
        raise NotAModel("this zip archive is not a PyTorch model", "unpack it first")

    def _programs(self) -> Iterator[tuple[str, ModelContents]]:
        for name, info in self._records.items():
            if name.startswith(_PROGRAMS) and not info.is_dir():
                with self._archive.open(info) as record:
                    is_program = record.read(8)[4:] == b"ET12"
                if is_program or name.endswith(".pte"):  # Other records here may be weights.
                    yield name, program_contents(self._buffer_of(name), self._file.detail)

    def _buffer_of(self, name: str) -> Buffer:
        """Returns a record's bytes, without copying them unless the record is compressed."""
        info = self._records[name]
        if info.compress_type != ZIP_STORED:
            return Buffer(memoryview(self._read([name], limits.GRAPH_BYTES)[0]))
        whole, start = mapped(self._file.stream), info.header_offset + _LOCAL_HEADER_BYTES
        name_size, extra_size = whole.number("H", start - 4), whole.number("H", start - 2)
        return whole.part(start + name_size + extra_size, info.file_size)

    def _read(self, names: list[str], limit: int) -> list[bytes]:
        infos = [self._records[name] for name in names]
        if sum(info.file_size for info in infos) > limit:
            size = f"{limit / limits.MEBIBYTE:g} MiB"
            raise fault(f"{names[0]} unpacks to more than the limit of {size}", self._position)
        contents = []
        for info in infos:
            if info.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
                raise DamagedModel(f"{info.filename} uses a compression that PyTorch cannot read")
            with self._archive.open(info) as record:
                contents.append(record.read(info.file_size))  # Stop at the declared size.
        return contents

    def _lite_model(self) -> ModelContents:
        bytecode = _tuple(read_plain_data(*self._read(["bytecode.pkl"], limits.BYTECODE_BYTES)))
        version = bytecode[0] if bytecode and isinstance(bytecode[0], int) else 3
        if version < _OLDEST_BYTECODE:
            message = f"this model's bytecode is older than version {_OLDEST_BYTECODE}"
            raise fault(message, self._position, "save it again with PyTorch 1.7 or later")
        methods = [_tuple(method, 2) for method in bytecode[1:]]
        # A pickle can refer to one tuple many times, so each tuple is visited once, by its id.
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
        targets: set[bytes] = set()
        # Parsing the JSON would take many times its size in memory, so it is searched instead.
        # _TARGET_FIELD cannot match inside a JSON string, where each quote is escaped.
        for graph in self._read(graphs, limits.GRAPH_BYTES):
            if not (graph[:100].lstrip().startswith(b"{") and graph[-100:].rstrip().endswith(b"}")):
                raise DamagedModel("its graph is not valid JSON")
            for match in _TARGET_FIELD.finditer(graph):
                targets.add(match[1])
                if len(targets) > limits.LIST_NAMES:
                    raise DamagedModel(f"it is past the limit of {limits.LIST_NAMES:,} operators")
        names = sorted(map(bytes.decode, targets))
        found = [match.groups("") for match in map(_TARGET.fullmatch, names) if match]
        operators = [
            operator_name(f"{namespace}::{name}", "" if overload == "default" else overload)
            for namespace, name, overload in found
            if namespace != "higher_order"  # Control flow: only the operators inside it count.
        ]
        is_delegated = any(name == "executorch_call_delegate" for _, name, _ in found)
        return ModelContents(
            Origin.EXPORTED_GRAPH, operators, ["an ExecuTorch backend"] if is_delegated else []
        )


def _lite_call(method: str, row: tuple[Any, ...]) -> tuple[str, str, int]:
    name, overload, count, *_ = (*row, None)  # Bytecode before version 6 has no count.
    if not (isinstance(name, str) and isinstance(overload, str)):
        raise DamagedModel("an operator's name is not text")
    return method, operator_name(name, overload), count if isinstance(count, int) else -1


def _tuple(value: object, shortest: int = 0) -> tuple[Any, ...]:
    if not isinstance(value, tuple) or len(value) < shortest:
        raise DamagedModel("its bytecode has an unknown layout")
    return value
