"""Tells the model formats apart by content, and makes a SelectionInput of a model."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import BinaryIO, NamedTuple

from codegen.diagnostics import Position, fault, quoted
from codegen.model.schema import OperatorName
from codegen.resources import resolve_name
from codegen.runtimes import upgrader_calls
from codegen.selection.models.contents import DamagedModel, ModelContents, ModelFile
from codegen.selection.operator_selector import SelectedOperator
from codegen.selection.requests import Request, SelectionInput
from codegen.selection.spellings import parse_name

HEAD_BYTES = 32
_ONE_OVERLOAD = SelectedOperator(include_all_overloads=False)
_MODEL_SUFFIXES = (".pt", ".ptl", ".pte", ".pt2", ".ff")


class _Format(NamedTuple):
    head: bytes  # A pattern for the first bytes of a file.
    reader: str  # By name, because a run that has only lists imports none.


_OFFSET = rb"(?=.{0,3}\0).{4}"  # A flatbuffer starts with one. Text has no zero byte.
_FORMATS = (
    _Format(rb"PK(\x03\x04|\x05\x06)", "codegen.selection.models.archives:read_archive"),
    _Format(_OFFSET + b"PTMF", "codegen.selection.models.lite_flatbuffer:read_lite_flatbuffer"),
    _Format(_OFFSET + b"ET12", "codegen.selection.models.pte:read_pte"),
)


def read_model(head: bytes, stream: BinaryIO, path: str, with_calls: bool) -> SelectionInput | None:
    """Reads a file that starts with `head`. Returns None if it is no model."""
    position = Position(path)
    try:
        contents = _contents(head, ModelFile(path, stream, with_calls))
        if contents is None:
            return None
        names = sorted(map(_checked_name, set(contents.operators)))
    except DamagedModel as reason:
        hint = "download, copy or export it again"
        raise fault(f"this model is truncated or damaged: {reason}", position, hint) from None
    version = contents.operator_version
    upgraders = {} if version is None else upgrader_calls(version)
    requests = [
        Request(
            name,
            position,
            _ONE_OVERLOAD,
            contents.calls.get(name.qualified),
            () if name in upgraders else contents.lite_calls.get(name.qualified, ()),
        )
        for name in names
    ]
    for name in names:
        entry = _ONE_OVERLOAD._replace(debug_info=(f"the upgrader of {name.qualified}",))
        requests += [Request(call, position, entry) for call in upgraders.get(name, ())]
    model = SelectionInput.of(path, "model", requests)
    return model._replace(origin=contents.origin, delegates=tuple(contents.delegates))


def _contents(head: bytes, file: ModelFile) -> ModelContents | None:
    if head.startswith(b"version https://git-lfs"):
        message = "this is a Git LFS pointer, not the file itself"
        raise fault(message, Position(file.path), "fetch the file with 'git lfs pull'")
    for model_format in _FORMATS:
        if re.match(model_format.head, head, re.DOTALL):
            if not file.stream.seekable():
                message = "a model cannot be read from a pipe; save it to a file"
                raise fault(message, Position(file.path))
            read: Callable[[ModelFile], ModelContents] = resolve_name(model_format.reader)
            return read(file)
    if len(head) < 8 and file.path.endswith(_MODEL_SUFFIXES):
        raise DamagedModel("it ends within its header")
    return None


def _checked_name(text: str) -> OperatorName:
    parsed = parse_name(text) if "::" in text else None
    if parsed is None:
        raise DamagedModel(f"{quoted(text)} is no operator name")
    return parsed[0]
