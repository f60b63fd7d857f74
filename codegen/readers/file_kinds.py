"""Recognizes kernel files and schema files by their keys."""

import os
import re
from enum import Enum, auto

from codegen import limits
from codegen.diagnostics import opened
from codegen.readers.text import decode

_HEAD_BYTES = 1 << 16
# A comment, or a title such as `kernels:` above a list of names.
_IGNORED = r"(?m)(?<!\S)#.*|^\w+:[ \t]*$"
# A key of an entry, in block or flow style, and the namespace that its value starts with.
_ENTRY_KEY = r"""(?m)(?:^|[{,])[ \t\-\["']*(func|op|kernels)["']? *:(?!:)(?=[\s"'>|-]*(\w+::)?)"""


class EntryFile(Enum):
    """The kinds of YAML file that have an entry for each operator."""

    KERNELS = auto()  # An ExecuTorch kernel file: some entry has an `op` or `kernels` key.
    CUSTOM_SCHEMAS = auto()  # Only `func` entries, all in namespaces other than aten.
    ATEN_SCHEMAS = auto()  # Only `func` entries, some of which are in aten.


def entry_file_kind(path: str) -> EntryFile | None:
    """Returns the kind of a kernel or schema file, or None for any other path.

    The file is searched and not parsed, so that its own reader gets to report any errors.
    """
    if not os.path.isfile(path):
        return None
    with opened(path) as stream:
        head = stream.read(_HEAD_BYTES)
        if not _entry_keys(head):
            return None
        keys = _entry_keys(head + stream.read(limits.TEXT_FILE_BYTES))
    if any(key != "func" for key, _ in keys):
        return EntryFile.KERNELS
    has_aten = any(namespace in ("", "aten::") for _, namespace in keys)
    return EntryFile.ATEN_SCHEMAS if has_aten else EntryFile.CUSTOM_SCHEMAS


def _entry_keys(data: bytes) -> list[tuple[str, str]]:
    text = decode(data)
    if "\0" in text[:1000]:  # A binary file.
        return []
    return re.findall(_ENTRY_KEY, re.sub(_IGNORED, "", text))
