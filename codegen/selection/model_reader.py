"""Recognises a model's format by its content, and turns the model into a SelectionInput."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from typing import BinaryIO, NamedTuple

from codegen.diagnostics import Position, fault, quoted
from codegen.formats.contents import (
    DamagedModel,
    Detail,
    ModelContents,
    ModelFile,
    NotAModel,
)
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


class _Format(NamedTuple):
    head: bytes  # A pattern for the first bytes of a file.
    reader: str | NotAModel  # A function's name, so that it is imported only when needed.


_OFFSET = rb"(?=.{0,3}\0).{4}"  # A flatbuffer's root offset. Unlike text, it has a zero byte.
_WEIGHTS = "this is a .ptd, which holds only the weights of an ExecuTorch program"
_PICKLE = "this is a pickle, such as an old checkpoint, which names no operators"
_FORMATS = (
    _Format(rb"PK(\x03\x04|\x05\x06)", "codegen.formats.archives:read_archive"),
    _Format(_OFFSET + b"PTMF", "codegen.formats.lite_flatbuffer:read_lite_flatbuffer"),
    _Format(_OFFSET + b"ET12", "codegen.formats.pte:read_pte"),
    _Format(_OFFSET + b"BP0[0-9]", "codegen.formats.pte:read_bundled_program"),
    _Format(_OFFSET + b"FT0[0-9]", NotAModel(_WEIGHTS, "select the .pte that goes with it")),
    _Format(rb"\x80[\x02-\x05]", NotAModel(_PICKLE, "export the model to .ptl, .pte or .pt2")),
)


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
            if len(head) < 8 and has_a_models_name(path):
                raise DamagedModel("it ends within its header")
            return None
        if isinstance(reader, NotAModel):
            raise NotAModel(reader.what_it_is, reader.hint)
        if not stream.seekable():
            raise fault("a model cannot be read from a pipe; save it to a file", Position(path))
        contents: ModelContents = resolve_name(reader)(ModelFile(path, stream, detail))
        inputs = [_as_input(f"{path}/{name}", each) for name, each in contents.packed.items()]
        return [_as_input(path, contents), *inputs] if contents.origin else inputs


def read_models_in_text(text: str, path: str, detail: Detail) -> list[SelectionInput] | None:
    """Reads the models that C source embeds. Returns None if the text may be an operator list."""
    if re.search(r"[0-9a-fA-FuU]\s*,\s*-?[0-9]", text[:100_000]):
        from codegen.formats.c_arrays import arrays_in

        inputs: list[SelectionInput] = []
        with _damage_reported(path):
            for pieces in arrays_in(text):
                if isinstance(_reader_for(head := next(pieces)), str):
                    stream = BytesIO(head + b"".join(pieces))
                    inputs += read_model(head[:HEAD_BYTES], stream, path, detail) or ()
        if inputs:
            return inputs
    if has_a_models_name(path):
        words = "" if "\0" in text[:1000] else f"; it starts with {first_words(text)}"
        raise fault(f"this is not a model{words}", Position(path), _DAMAGE_HINT)
    return None


def _reader_for(head: bytes) -> str | NotAModel | None:
    return next((row.reader for row in _FORMATS if re.match(row.head, head, re.DOTALL)), None)


def has_a_models_name(path: str) -> bool:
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
    model = SelectionInput.of(path, "model", requests)
    return model._replace(
        origin=contents.origin,
        delegates=tuple(contents.delegates),
        program=contents.program,
        has_inline_weights=contents.has_inline_weights,
    )


def _checked_name(text: str) -> OperatorName:
    parsed = parse_name(text) if "::" in text else None
    if parsed is None:
        raise DamagedModel(f"{quoted(text)} is not an operator name")
    return parsed[0]
