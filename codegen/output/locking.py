"""An exclusive lock on a folder, which the system releases if the process dies."""

import errno
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

if sys.platform == "win32":
    import msvcrt

    def _acquire(folder: Path) -> int:
        descriptor = os.open(folder / ".aten-codegen.lock", os.O_CREAT | os.O_RDWR)
        while True:
            try:
                msvcrt.locking(descriptor, msvcrt.LK_LOCK, 1)
                return descriptor
            except OSError as error:
                if error.errno != errno.EDEADLOCK:  # LK_LOCK times out after ten seconds.
                    os.close(descriptor)
                    raise

else:
    import fcntl

    def _acquire(folder: Path) -> int:
        # Locking the folder itself leaves no file behind, and works if it is read-only.
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        except OSError as error:
            os.close(descriptor)
            if error.errno not in (errno.EBADF, errno.ENOLCK, errno.ENOTSUP):
                raise
            # NFS can lock only a file that is open for writing, so fall back on a lock file.
            descriptor = os.open(folder / ".aten-codegen.lock", os.O_CREAT | os.O_RDWR, 0o666)
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        return descriptor


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    descriptor = _acquire(folder)
    try:
        yield
    finally:
        os.close(descriptor)
