"""Tells the model formats apart by content, and makes a Source of a model."""

from __future__ import annotations

from typing import BinaryIO

from codegen.diagnostics import Position, Report, fault, quoted
from codegen.model.schema import OperatorName
from codegen.selection.models.contents import Contents, Damaged
from codegen.selection.runtime_operators import upgrader_calls
from codegen.selection.selector import SelectedOperator
from codegen.selection.sources import NAMES_ONLY, Request, Source
from codegen.selection.spellings import parse_name

HEAD_BYTES = 32
_ONE_OVERLOAD = SelectedOperator(include_all_overloads=False)
_MODEL_SUFFIXES = (".pt", ".ptl", ".pte", ".pt2", ".ff")


def read_model(
    head: bytes, stream: BinaryIO, path: str, report: Report, with_calls: bool
) -> Source | None:
    """None if the file, which starts with `head`, is no model."""
    position = Position(path)
    try:
        contents = _contents(head, stream, path, with_calls)
        if contents is None:
            return None
        names = sorted(map(_checked_name, set(contents.operators)))
    except Damaged as reason:
        hint = "download, copy or export it again"
        raise fault(f"this model is truncated or damaged: {reason}", position, hint) from None
    requests = [
        Request(name, position, _ONE_OVERLOAD, contents.calls.get(name.qualified)) for name in names
    ]
    if contents.operator_version is not None:
        upgraders = upgrader_calls(contents.operator_version)
        for name in names:
            entry = _ONE_OVERLOAD._replace(debug_info=(f"the upgrader of {name.qualified}",))
            requests += [Request(call, position, entry) for call in upgraders.get(name, ())]
    if contents.delegates:
        what = "its delegated parts select" if names else "this model selects"
        runs = f"{' and '.join(contents.delegates)} runs {'them' if names else 'all of it'}"
        report.add("note", f"{what} no operators: {runs}, as a delegate", position)
    elif not names:
        report.add("note", "this model calls no operators", position)
    return Source.of(path, "model", requests, NAMES_ONLY)


def _contents(head: bytes, stream: BinaryIO, path: str, with_calls: bool) -> Contents | None:
    # The readers are imported late, because a run that has only lists needs none.
    if head.startswith(b"version https://git-lfs"):
        message = "this is a Git LFS pointer, not the file itself"
        raise fault(message, Position(path), "fetch the file with 'git lfs pull'")
    is_zip = head.startswith((b"PK\x03\x04", b"PK\x05\x06"))
    is_flatbuffer = head[4:8] in (b"PTMF", b"ET12") and 0 in head[:4]  # Text has no zero byte.
    if (is_zip or is_flatbuffer) and not stream.seekable():
        raise fault("a model cannot be read from a pipe; save it to a file", Position(path))
    if is_zip:
        from codegen.selection.models.archives import read_archive

        return read_archive(stream, path)
    if is_flatbuffer:
        from codegen.selection.models.flatbuffer import mapped
        from codegen.selection.models.lite_flatbuffer import read_lite_flatbuffer
        from codegen.selection.models.pte import read_pte

        with mapped(stream) as buffer:
            return (
                read_pte(buffer, with_calls)
                if head[4:8] == b"ET12"
                else read_lite_flatbuffer(buffer)
            )
    if len(head) < 8 and path.endswith(_MODEL_SUFFIXES):
        raise Damaged("it ends within its header")
    return None


def _checked_name(text: str) -> OperatorName:
    parsed = parse_name(text) if "::" in text else None
    if parsed is None:
        raise Damaged(f"{quoted(text)} is no operator name")
    return parsed[0]
