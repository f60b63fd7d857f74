"""Records the inputs of a build, so that a library whose inputs are unchanged is not rebuilt."""

import json
import subprocess
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from codegen.output.file_manager import replace_files

_RECORD_FILE = "built-from.json"


class BuildRecord(NamedTuple):
    library: str
    outputs: dict[str, dict[str, str]]  # For each file that was built, its inputs' digests.


def _digest(path: Path) -> str:
    try:
        return sha256(path.read_bytes()).hexdigest()
    except OSError:
        return ""


def read_record(folder: Path) -> BuildRecord | None:
    try:
        return BuildRecord(**json.loads((folder / _RECORD_FILE).read_bytes()))
    except (OSError, ValueError, TypeError):
        return None


def stale_outputs(folder: Path, record: BuildRecord) -> list[Path]:
    return [
        folder / name
        for name, inputs in record.outputs.items()
        if any(_digest(folder / path) != digest for path, digest in inputs.items())
    ]


def up_to_date_library(folder: Path) -> Path | None:
    """Returns the built library if its inputs are unchanged, and None otherwise.

    Deletes stale outputs, because ninja would miss an input that was replaced by an older file.
    """
    record = read_record(folder)
    if record is None:
        return None
    stale = stale_outputs(folder, record)
    if not stale and (folder / record.library).is_file():
        return folder / record.library
    for path in [*stale, folder / _RECORD_FILE]:
        path.unlink(missing_ok=True)
    return None


def record_build(folder: Path, library: Path, linked: list[str], started_ns: int) -> None:
    """Saves the digests of a build's inputs. `linked` lists the linker's inputs besides objects."""
    listing = subprocess.run(["ninja", "-t", "deps"], cwd=folder, capture_output=True, check=True)
    objects = {library.name: dict.fromkeys(linked, "")}
    current: dict[str, str] = {}
    for line in listing.stdout.decode(errors="surrogateescape").splitlines():
        if line.startswith(" "):
            current[line.strip()] = ""
        elif line:
            current = objects.setdefault(line.partition(": #deps")[0], {})
    for inputs in objects.values():
        for name in inputs:
            path = folder / name
            # A file that was edited during the build gets no digest, so the next run rebuilds.
            is_unedited = path.is_file() and path.stat().st_mtime_ns <= started_ns
            inputs[name] = _digest(path) if is_unedited else "edited"
    record = {"library": library.name, "outputs": objects}
    replace_files({folder / _RECORD_FILE: json.dumps(record, indent=1).encode()})
