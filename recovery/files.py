"""Private files that are written whole or not at all."""

import errno
import fcntl
import os
import stat
from _thread import get_native_id  # `threading` would slow each command's start.
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import BufferedWriter, FileIO, IOBase
from pathlib import Path


def make_folder(folder: Path) -> Path:
    """Create a folder and its missing parents, all for the user's eyes only."""
    if not folder.is_dir():
        make_folder(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)
    return folder


def refuse_link(folder: Path) -> None:
    if folder.is_symlink():
        raise OSError(errno.ELOOP, "Heeler does not follow this symlink", str(folder))


def lies_in(root: Path, name: str | Path) -> bool:
    """It is there, and not beyond a link. git goes on naming the files of a folder that is one."""
    links = ((root / each).is_symlink() for each in Path(name).parents[:-1])
    return os.path.lexists(root / name) and not any(links)


def open_private(path: Path) -> FileIO:
    """For appending, or to lock."""
    return FileIO(path, "a", opener=lambda name, flags: os.open(name, flags, 0o600))


def read_plain(file: Path, most: int) -> bytes | None:
    """A file's start, or None if it is a symlink, lies in one, or is no plain file."""
    if file.parent.is_symlink() or not stat.S_ISREG(file.lstat().st_mode):
        return None
    with os.fdopen(os.open(file, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as opened:
        return opened.read(most)


def write_whole(
    path: Path, data: bytes, mode: int = 0o600, *, durable: bool = True, at: float | None = None
) -> None:
    """`at` is the time of change that it gets, if not now."""
    with written_whole(path, mode, durable=durable) as file:
        file.write(data)
        if at:
            file.flush()
            os.utime(file.fileno(), (at, at))


@contextmanager
def written_whole(
    path: Path, mode: int = 0o600, *, durable: bool = True
) -> Iterator[BufferedWriter]:
    """A draft, which takes the file's place once it is complete.

    One that is not `durable` does not wait for the disk, and may be empty after a power cut.
    """
    draft = make_folder(path.parent) / f".{path.name}.{os.getpid()}-{get_native_id()}.tmp"
    flags = os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_NOFOLLOW
    try:
        with os.fdopen(os.open(draft, flags, mode), "wb") as file:
            yield file
            if durable:
                sync(file)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def sync(file: IOBase) -> None:
    file.flush()
    descriptor = file.fileno()
    # On macOS, fsync leaves the data in the drive's cache. Not every file system can do more.
    if full := getattr(fcntl, "F_FULLFSYNC", None):
        with suppress(OSError):
            fcntl.fcntl(descriptor, full)
            return
    os.fsync(descriptor)
