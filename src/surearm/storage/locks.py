"""Locks on a SQLite database that outlast its process's other uses of the same files.

SQLite's locks belong to the process, and POSIX drops them when it closes any descriptor of the file, as copying or
reading it does. Another process then takes the database for unused, and deletes a log that is still being written.
These locks belong to a descriptor of their own. Some repeat SQLite's, so that every program respects them.
"""

import errno
import os
import struct
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

# Locks on Windows belong to a handle already.
NEEDED = sys.platform != "win32"
if NEEDED:
    import fcntl

SET_LOCK: int | None = getattr(fcntl, "F_OFD_SETLK", None) if NEEDED else None

# Byte ranges, as (first, length): SQLite's in the -shm file and in the database, then two of ours just past those.
_NO_CHECKPOINT = (123, 1)
_INDEX_IN_USE = (128, 1)
_SHARED = (2**30 + 2, 510)
_CONNECTED = (2**30 + 512, 1)
_WRITING = (2**30 + 513, 1)


class Locks:
    """The locks of one connection. Where the system has none of this kind, every method does nothing.

    Nothing here waits: a lock that another connection holds is a `BlockingIOError`.
    """

    def __init__(self, path: Path, writable: bool) -> None:
        self._path, self._writable = path, writable
        self._file = os.open(path, os.O_RDWR if writable else os.O_RDONLY) if SET_LOCK else None
        self._index: int | None = None
        self._supported = self._file is not None
        _open.add(self)

    @classmethod
    def of(cls, path: Path, *, writable: bool) -> Locks:
        for idle in _idle.copy():
            try:
                _idle.remove(idle)
            except ValueError:  # another thread has it
                continue
            if (idle._path, idle._writable) == (path, writable) and _is_at(idle._file, path):
                return idle
            idle.release()
        return cls(path, writable)

    def connect(self) -> None:
        """Call before SQLite's first read."""
        try:
            self._set(self._file, _CONNECTED, "shared")
        except OSError as error:
            if error.errno not in (errno.EINVAL, errno.ENOTSUP, errno.ENOSYS):
                raise
            self._supported = False

    def keep_log(self) -> bool:
        """Keep others from deleting or resetting the log that SQLite has opened. False if that cannot be done."""
        if self._supported:
            index = f"{self._path}-shm"
            self._set(self._file, _SHARED, "shared")
            if not _is_at(self._index, index):
                self._index, deleted = os.open(index, os.O_RDONLY), self._index
                _close(deleted)
            self._set(self._index, _INDEX_IN_USE, "shared")
        return self._supported or not NEEDED

    def set_reading(self, reading: bool) -> None:
        """Keep others from folding later writes into the file under a reader's snapshot."""
        self._set(self._index, _NO_CHECKPOINT, "shared" if reading else None)

    def set_writing(self, writing: bool) -> None:
        self._set(self._file, _WRITING, "exclusive" if writing else None)

    @contextmanager
    def writing(self) -> Iterator[None]:
        try:
            self.set_writing(True)
            yield
        finally:
            self.set_writing(False)

    def disconnect(self) -> None:
        """Call before SQLite closes. The last connection may delete the log, and no other starts until it has."""
        with suppress(OSError):
            self._set(self._file, _CONNECTED, None)
            self._set(self._file, _CONNECTED, "exclusive")
            self._set(self._file, _SHARED, None)
            self._set(self._index, _INDEX_IN_USE, None)

    def release(self) -> None:
        """Closing would drop the locks of the program's own connections, so it waits until SQLite's files are gone."""
        for descriptor in (self._index, self._file):
            with suppress(OSError):
                self._set(descriptor, (0, 0), None)
        log_deleted = self._index is not None and not os.path.exists(f"{self._path}-shm")
        if log_deleted or not _is_at(self._file, self._path):
            self._close()
        else:
            _idle.append(self)

    def _close(self) -> None:
        descriptors, self._file, self._index = (self._file, self._index), None, None
        _open.discard(self)
        for descriptor in descriptors:
            _close(descriptor)

    def _set(self, descriptor: int | None, span: tuple[int, int], kind: str | None) -> None:
        if self._supported and descriptor is not None and SET_LOCK:
            code = fcntl.F_UNLCK if kind is None else fcntl.F_RDLCK if kind == "shared" else fcntl.F_WRLCK
            if sys.platform == "darwin":
                flock = struct.pack("qqihh", *span, 0, code, os.SEEK_SET)
            else:
                flock = struct.pack("hhqqi0q", code, os.SEEK_SET, *span, 0)
            fcntl.fcntl(descriptor, SET_LOCK, flock)


_open: set[Locks] = set()
_idle: list[Locks] = []


def _is_at(descriptor: int | None, path: str | Path) -> bool:
    try:
        return descriptor is not None and os.path.samestat(os.fstat(descriptor), os.stat(path))
    except OSError:
        return False


def _close(descriptor: int | None) -> None:
    if descriptor is not None:
        os.close(descriptor)


def _close_inherited() -> None:
    """A child's copy of a descriptor shares its parent's locks."""
    _idle.clear()
    for locks in list(_open):
        locks._close()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_close_inherited)
