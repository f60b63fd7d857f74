"""Writes generated files to a folder, and removes only stale files that its manifest lists."""

import errno
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from codegen.diagnostics import Position, Report, fault
from codegen.output import manifest
from codegen.output.locking import locked

_STAGING_PREFIX = ".aten-codegen-staged-"
_OVERWRITE_WARNING = "overwriting this file, which aten-codegen has no record of having generated"


class Changes(NamedTuple):
    """The files that `FileManager.commit` writes and removes. Falsy if both lists are empty."""

    written: tuple[str, ...]
    removed: tuple[str, ...]

    def __bool__(self) -> bool:
        return bool(self.written or self.removed)


class FileManager:
    """Collects files with `write`; nothing reaches the disk before `commit`.

    An I/O error raises ValueError with a message that names the file.
    """

    def __init__(self, install_dir: str | os.PathLike[str], dry_run: bool = False) -> None:
        self.install_dir = Path(install_dir)
        self.dry_run = dry_run
        self.report = Report()
        self._contents: dict[str, bytes] = {}

    @property
    def paths(self) -> list[Path]:
        return [self.install_dir / name for name in sorted(self._contents)]

    @property
    def manifest_path(self) -> Path:
        return self.install_dir / manifest.MANIFEST_NAME

    def has_damaged_manifest(self) -> bool:
        with _reporting_os_errors(self.install_dir, "read"):
            manifest.read(self.install_dir, warnings := Report())
        return any(warnings)

    def write(self, name: str, text: str | bytes) -> None:
        if not manifest.is_plain_name(name):
            raise ValueError(f"{name!r} is not the name of a file in the folder")
        if name in self._contents:
            raise ValueError(f"{name!r} is written twice")
        self._contents[name] = text.encode("utf-8") if isinstance(text, str) else text

    def pending(self) -> Changes:
        """Returns the changes that `commit` would make."""
        with _reporting_os_errors(self.install_dir, "read"):
            if not self.install_dir.is_dir():
                return Changes(tuple(sorted(self._contents)), ())
            with locked(self.install_dir):
                return self._changes(manifest.read(self.install_dir, self.report))

    def commit(self, side_files: Mapping[Path, bytes] | None = None) -> Changes:
        """Writes the files that differ, and removes earlier outputs that are no longer generated.

        `side_files`, such as a depfile, may be anywhere. They are written even in a dry run, and
        are never removed.
        """
        if self.dry_run:
            replace_files(side_files or {})
            return Changes((), ())
        folder = self.install_dir
        _make_folder(folder)
        with _reporting_os_errors(folder, "write"), locked(folder):
            for parent in {folder, *(path.parent for path in self.paths)}:
                for leftover in parent.glob(_STAGING_PREFIX + "*"):
                    leftover.unlink(missing_ok=True)
            before = manifest.read(folder, self.report)
            changes = self._changes(before)
            for name in changes.written:
                if name not in before and (folder / name).is_file():
                    self.report.warning(_OVERWRITE_WARNING, Position(str(folder / name)))
            after = {name: [manifest.fingerprint(data)] for name, data in self._contents.items()}
            # First write a manifest of both the old and the new files. If this run is killed
            # midway, the next run then still recognises all of them as generated.
            both = {**before, **{n: [*before.get(n, ()), *p] for n, p in after.items()}}
            steps = [(self.manifest_path, manifest.encode(both))] if changes else []
            steps += [(folder / name, self._contents[name]) for name in changes.written]
            steps += _differing(_resolve_links(side_files or {}))
            last = [(self.manifest_path, manifest.encode(after))]
            with _staged(steps + (last if changes else _differing(dict(last)))) as moves:
                _move(moves[: len(steps)])
                for name in changes.removed:
                    _remove(folder, name)
                _move(moves[len(steps) :])
        return changes

    def _changes(self, listed: manifest.Manifest) -> Changes:
        folder = self.install_dir
        written = [n for n, content in self._contents.items() if _content(folder / n) != content]
        removed = []
        for name in sorted(listed.keys() - self._contents.keys()):
            content = _content(folder / name)
            if content is not None and manifest.fingerprint(content) in listed[name]:
                removed.append(name)
            elif content is not None:
                message = "this file is no longer generated, but was edited, so it is not deleted"
                self.report.warning(message, Position(str(folder / name)))
        return Changes(tuple(sorted(written)), tuple(removed))


def replace_files(files: Mapping[Path, bytes]) -> None:
    """Atomically replaces each file that differs. If any cannot be written, none is replaced."""
    with _staged(_differing(_resolve_links(files))) as moves:
        _move(moves)


def touch(path: Path) -> None:
    _make_folder(path.parent)
    with _reporting_os_errors(path, "write"):
        path.touch()


def _remove(folder: Path, name: str) -> None:
    """Removes a file, and any subfolders that are then empty."""
    (folder / name).unlink(missing_ok=True)
    with suppress(OSError):
        for parent in list(Path(name).parents)[:-1]:
            (folder / parent).rmdir()


def _resolve_links(files: Mapping[Path, bytes]) -> dict[Path, bytes]:
    """Returns `files` with symbolic links resolved, so that writing keeps each link."""
    resolved = {}
    for path, content in files.items():
        is_to_a_file = path.is_symlink() and (path.is_file() or not path.exists())
        resolved[Path(os.path.realpath(path)) if is_to_a_file else path] = content
    return resolved


def _differing(files: Mapping[Path, bytes]) -> list[tuple[Path, bytes]]:
    return [(path, content) for path, content in files.items() if _content(path) != content]


def _content(path: Path) -> bytes | None:
    try:
        return path.read_bytes() if path.is_file() else None
    except OSError:
        return None


@contextmanager
def _staged(files: list[tuple[Path, bytes]]) -> Iterator[list[tuple[Path, Path]]]:
    """Writes each content to a temporary file, and yields the (temporary, final) paths.

    A full disk therefore fails before any file has been replaced.
    """
    moves: list[tuple[Path, Path]] = []
    try:
        for path, content in files:
            _make_folder(path.parent)
            with _reporting_os_errors(path, "write"):
                if path.is_dir():
                    raise IsADirectoryError(errno.EISDIR, "it is a folder")
                if path.exists() and not path.is_file():  # Such as /dev/stdout.
                    path.write_bytes(content)
                    continue
                staged = path.with_name(f"{_STAGING_PREFIX}{os.getpid()}-{os.urandom(4).hex()}")
                moves.append((staged, path))
                staged.write_bytes(content)
        yield moves
    finally:
        for staged, _ in moves:
            with suppress(OSError):
                staged.unlink()


def _move(moves: list[tuple[Path, Path]]) -> None:
    for staged, path in moves:
        with _reporting_os_errors(path, "replace"):
            os.replace(staged, path)


def _make_folder(folder: Path) -> None:
    with _reporting_os_errors(folder, "create"):
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except (FileExistsError, NotADirectoryError):
            message = "cannot create this folder: its path or a parent is an existing file"
            raise fault(message, Position(str(folder))) from None


@contextmanager
def _reporting_os_errors(path: Path, verb: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise fault(f"cannot {verb} this: {error.strerror or error}", Position(str(path))) from None
