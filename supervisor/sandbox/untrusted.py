"""Reads and writes in a folder that a sandbox can change meanwhile, following no link in it."""

import errno
import os
import re
import shutil
import stat
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
_LARGEST = 2**26
_THEIRS = re.compile(r"(.*?/(?:runs/\w+/conversation|sandboxes/live/\w+/(?:tmp|spool)))/(.+)", re.S)
"""Those of Heeler's own folders in which a sandbox writes."""


@dataclass(frozen=True)
class UntrustedFolder:
    path: Path
    """The sandbox cannot replace this folder itself."""

    @contextmanager
    def _parent(self, name: str, *, make: bool = False) -> Iterator[tuple[int, str]]:
        *folders, last = name.split("/")
        with ExitStack() as opened:
            opened.callback(os.close, parent := os.open(self.path, _FOLDER))
            for folder in folders:
                if make:
                    _make_folder(parent, folder)
                opened.callback(os.close, parent := os.open(folder, _FOLDER, dir_fd=parent))
            yield parent, last

    def open(self, name: str) -> BinaryIO | None:
        """None for what is missing, or is no plain file."""
        with suppress(FileNotFoundError, NotADirectoryError), self._parent(name) as (parent, last):
            if stat.S_ISREG(os.lstat(last, dir_fd=parent).st_mode):
                found = os.open(last, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=parent)
                return os.fdopen(found, "rb")
        return None

    def read(self, name: str) -> bytes:
        if not (file := self.open(name)):
            return b""
        with file:
            return file.read(min(os.fstat(file.fileno()).st_size, _LARGEST)) or b""

    def open_socket(self, name: str) -> int:
        """A descriptor that only names it."""
        with self._parent(name) as (parent, last):
            found = os.open(last, os.O_PATH | os.O_NOFOLLOW, dir_fd=parent)
        if not stat.S_ISSOCK(os.fstat(found).st_mode):
            os.close(found)
            raise ConnectionRefusedError(errno.ECONNREFUSED, "It is not a socket", name)
        return found

    def has(self, name: str) -> bool:
        return os.path.lexists(self.path / name)

    def write(self, name: str, data: bytes, changed_ns: int | None = None) -> None:
        """Whole or not at all. The draft lies beside the folder, where nobody else can touch it."""
        (draft := self._draft()).write_bytes(data)
        if changed_ns:
            os.utime(draft, ns=(changed_ns, changed_ns))
        self._place(draft, name)

    def fill(self, name: str, write: Callable[[BinaryIO], object]) -> None:
        with (draft := self._draft()).open("wb") as file:
            write(file)
        self._place(draft, name)

    def link(self, name: str, target: Path) -> None:
        (draft := self._draft()).symlink_to(target)
        self._place(draft, name)

    def make_folder(self, name: str) -> None:
        with self._parent(name, make=True) as (parent, last):
            _make_folder(parent, last)

    def remove(self, name: str) -> None:
        with suppress(FileNotFoundError, NotADirectoryError), self._parent(name) as (parent, last):
            if _is_folder(parent, last):
                shutil.rmtree(last, dir_fd=parent)
            else:
                os.unlink(last, dir_fd=parent)

    def _draft(self) -> Path:
        (draft := self.path.with_suffix(".draft")).unlink(missing_ok=True)
        return draft

    def _place(self, draft: Path, name: str) -> None:
        with self._parent(name, make=True) as (parent, last):
            if _is_folder(parent, last):
                shutil.rmtree(last, dir_fd=parent)
            os.rename(draft, last, dst_dir_fd=parent)


def is_theirs(path: Path | str) -> bool:
    return bool(_THEIRS.fullmatch(str(path)))


def open_file(path: Path) -> BinaryIO:
    """Any agent's file. If a sandbox has put a link or a pipe in its place, it is not found."""
    if not (theirs := _THEIRS.fullmatch(str(path))):
        return path.open("rb")
    if not (file := UntrustedFolder(Path(theirs[1])).open(theirs[2])):
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), str(path))
    return file


@contextmanager
def socket_at(path: Path | str) -> Iterator[str]:
    """The address of any agent's socket. A sandbox cannot make it lead to one of the user's."""
    if not (theirs := _THEIRS.fullmatch(str(path))):
        yield str(path)
        return
    descriptor = UntrustedFolder(Path(theirs[1])).open_socket(theirs[2])
    try:
        yield f"/proc/self/fd/{descriptor}"
    finally:
        os.close(descriptor)


def _is_folder(parent: int, name: str) -> bool:
    with suppress(FileNotFoundError):
        return stat.S_ISDIR(os.lstat(name, dir_fd=parent).st_mode)
    return False


def _make_folder(parent: int, name: str) -> None:
    if not _is_folder(parent, name):
        with suppress(FileNotFoundError):
            os.unlink(name, dir_fd=parent)
        os.mkdir(name, dir_fd=parent)
