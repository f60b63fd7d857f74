"""Reads and writes the manifest, which lists the files that we generated in an output folder."""

import json
from collections.abc import Mapping
from pathlib import Path
from zlib import crc32

from codegen.diagnostics import Position, Report, fault

MANIFEST_NAME = ".aten-codegen-manifest.json"
_FORMAT = 1

# The fingerprints of each file by its name. A file has two only while a run is replacing it.
Manifest = Mapping[str, list[str]]


def fingerprint(content: bytes) -> str:
    """Returns the length and checksum, which show whether somebody has edited a file."""
    return f"{len(content)}-{crc32(content):08x}"


def is_plain_name(name: str) -> bool:
    """Whether a relative path stays inside the folder, and no part of it starts with a dot."""
    has_plain_parts = all(part and not part.startswith(".") for part in name.split("/"))
    return has_plain_parts and not any(character in name for character in "\\:\0")


def encode(manifest: Manifest) -> bytes:
    files = dict(sorted(manifest.items()))
    return (json.dumps({"format": _FORMAT, "files": files}, indent=1) + "\n").encode()


def read(folder: Path, report: Report) -> Manifest:
    """Returns a folder's manifest. A missing or damaged manifest lists no files."""
    path = folder / MANIFEST_NAME
    try:
        data = json.loads(path.read_bytes())
        is_newer = data["format"] > _FORMAT
        files = {} if is_newer else {k: list(map(str, v)) for k, v in data["files"].items()}
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        hint = "files of an earlier run may be left in the folder; delete any that you do not need"
        report.warning("this manifest is damaged, so it is ignored", Position(str(path)), hint)
        return {}
    if is_newer:
        message = "a newer aten-codegen wrote this folder"
        raise fault(message, Position(str(path)), "upgrade, or generate into an empty folder")
    return {name: fingerprints for name, fingerprints in files.items() if is_plain_name(name)}
