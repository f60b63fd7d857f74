"""The record of which files in a shared folder are ours."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from pathlib import Path
from zlib import crc32

from codegen.diagnostics import Position, Report, fault

MANIFEST_NAME = ".aten-codegen-manifest.json"
_FORMAT = 1
_PLAIN_PART = re.compile(r"[^./\\:\0][^/\\:\0]*")

# A name has two fingerprints only while a run is replacing that file.
Manifest = Mapping[str, list[str]]


def fingerprint(content: bytes) -> str:
    """Enough to see that somebody else has rewritten a file."""
    return f"{len(content)}-{crc32(content):08x}"


def is_plain_name(name: str) -> bool:
    """Whether `name` stays inside the folder, and clear of our hidden files."""
    return all(map(_PLAIN_PART.fullmatch, name.split("/")))


def encode(manifest: Manifest) -> bytes:
    files = dict(sorted(manifest.items()))
    return (json.dumps({"format": _FORMAT, "files": files}, indent=1) + "\n").encode()


def _salvaged(text: str) -> Manifest:
    """Returns the entries of both sides of a merge conflict. A fingerprint guards each removal."""
    files: dict[str, list[str]] = {}
    name = ""
    for key, mark in re.findall(r'"([^"\n]+)": \[|"([0-9]+-[0-9a-f]{8})"', text):
        name = key or name
        if mark and is_plain_name(name):
            files.setdefault(name, []).append(mark)
    return files


def read_manifest(folder: Path, report: Report) -> Manifest:
    path = folder / MANIFEST_NAME
    try:
        data = json.loads(path.read_bytes())
        is_newer = data["format"] > _FORMAT
        files = {} if is_newer else {k: list(v) for k, v in data["files"].items()}
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        hint = "files of an earlier run may be left in the folder"
        report.warning("this manifest is damaged, and is made anew", Position(str(path)), hint)
        return _salvaged(path.read_text("utf-8", "replace"))
    if is_newer:
        message = "a later aten-codegen wrote this folder"
        raise fault(message, Position(str(path)), "upgrade, or generate into an empty folder")
    return {name: prints for name, prints in files.items() if is_plain_name(name)}
