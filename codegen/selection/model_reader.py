"""Recognises a model's format by its content, and turns the model into a SelectionInput."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from typing import BinaryIO

from codegen.diagnostics import Position, fault, quoted
from codegen.formats.contents import DamagedModel, Detail, ModelContents, ModelFile, NotAModel
from codegen.model.schema import OperatorName
from codegen.readers.text import first_words
from codegen.resources import resolve_name
from codegen.runtimes import upgrader_calls
from codegen.selection.operator_selector import ONE_OVERLOAD
from codegen.selection.requests import Request, SelectionInput
from codegen.selection.spellings import parse_name

HEAD_BYTES = 32
MODEL_SUFFIXES = (".ptl", ".pte", ".bpte", ".pt2", ".ff")
_DAMAGE_HINT = "download, copy or export it again"


def _reader_for(head: bytes) -> str | NotAModel | None:
    """Returns a model's reader as `module:function`, NotAModel for known non-models, or None."""
    if head.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return "codegen.formats.archives:read_archive"
    # A flatbuffer starts with a 4-byte offset and a 4-byte id. A zero byte rules out a text file.
    identifier = head[4:8] if b"\0" in head[:4] else b""
    if identifier == b"PTMF":
        return "codegen.formats.lite_flatbuffer:read_lite_flatbuffer"
    if identifier == b"ET12":
        return "codegen.formats.pte:read_pte"
    if identifier[:3] == b"BP0" and identifier[3:].isdigit():
        return "codegen.formats.pte:read_bundled_program"
    if identifier[:3] == b"FT0" and identifier[3:].isdigit():
        what = "this is a .ptd, which holds only the weights of an ExecuTorch program"
        return NotAModel(what, "select the .pte that goes with it")
    if head.startswith((b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05")):
        what = "this is a pickle, such as an old checkpoint, which names no operators"
        return NotAModel(what, "export the model to .ptl, .pte or .pt2")
    return None


def read_model(
    head: bytes, stream: BinaryIO, path: str, detail: Detail
) -> list[SelectionInput] | None:
    """Reads a file that starts with `head`. Returns None if its format is unknown.

    Raises NotAModel for a known format that holds no operators.
    """
    if head.startswith(b"version https://git-lfs"):
        message = "this is a Git LFS pointer, not the file itself"
        raise fault(message, Position(path), "fetch the file with 'git lfs pull'")
    with _damage_reported(path):
        reader = _reader_for(head)
        if reader is None:
            if len(head) < 8 and has_model_suffix(path):
                raise DamagedModel("it ends within its header")
            return None
        if isinstance(reader, NotAModel):
            raise reader
        if not stream.seekable():
            raise fault("a model cannot be read from a pipe; save it to a file", Position(path))
        contents: ModelContents = resolve_name(reader)(ModelFile(path, stream, detail))
        inputs = [_as_input(f"{path}/{name}", each) for name, each in contents.packed.items()]
        return [_as_input(path, contents), *inputs] if contents.origin else inputs


def read_models_in_text(text: str, path: str, detail: Detail) -> list[SelectionInput] | None:
    """Reads models embedded as C byte arrays. Returns None if the text may be an operator list."""
    if "," in text and re.search(r"[0-9a-fA-FuU]\s*,\s*-?[0-9]", text[:100_000]):
        from codegen.formats.c_arrays import arrays_in

        inputs: list[SelectionInput] = []
        with _damage_reported(path):
            for pieces in arrays_in(text):
                if isinstance(_reader_for(head := next(pieces)), str):
                    stream = BytesIO(head + b"".join(pieces))
                    inputs += read_model(head[:HEAD_BYTES], stream, path, detail) or ()
        if inputs:
            return inputs
    if has_model_suffix(path):
        words = "" if "\0" in text[:1000] else f"; it starts with {first_words(text)}"
        raise fault(f"this is not a model{words}", Position(path), _DAMAGE_HINT)
    return None


def has_model_suffix(path: str) -> bool:
    return path.lower().endswith((*MODEL_SUFFIXES, ".pt"))


@contextmanager
def _damage_reported(path: str) -> Iterator[None]:
    try:
        yield
    except DamagedModel as reason:
        message = f"this model is truncated or damaged: {reason}"
        raise fault(message, Position(path), _DAMAGE_HINT) from None


def _as_input(path: str, contents: ModelContents) -> SelectionInput:
    position = Position(path)
    names = sorted(map(_checked_name, set(contents.operators)))
    version = contents.operator_version
    upgraders = {} if version is None else upgrader_calls(version)
    requests = [
        Request(
            name,
            position,
            ONE_OVERLOAD,
            contents.calls.get(name.qualified),
            () if name in upgraders else contents.lite_calls.get(name.qualified, ()),
        )
        for name in names
    ]
    for name in names:
        entry = ONE_OVERLOAD._replace(debug_info=(f"the upgrader of {name.qualified}",))
        requests += [Request(call, position, entry) for call in upgraders.get(name, ())]
    return SelectionInput.of(path, "model", requests)._replace(
        origin=contents.origin,
        delegates=tuple(contents.delegates),
        program=contents.program,
        read_program=contents.read_program,
        has_moves=contents.has_moves,
        has_inline_weights=contents.has_inline_weights,
    )


def _checked_name(text: str) -> OperatorName:
    parsed = parse_name(text) if "::" in text else None
    if parsed is None:
        raise DamagedModel(f"{quoted(text)} is not an operator name")
    return parsed[0]
