"""Reads and writes in a folder that a sandbox can change meanwhile, following no link in it."""

import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
_LARGEST = 2**26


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

    def has(self, name: str) -> bool:
        return os.path.lexists(self.path / name)

    def write(self, name: str, data: bytes, changed_ns: int | None = None) -> None:
        """Whole or not at all. The draft lies beside the folder, where nobody else can touch it."""
        (draft := self._draft()).write_bytes(data)
        if changed_ns:
            os.utime(draft, ns=(changed_ns, changed_ns))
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


def _is_folder(parent: int, name: str) -> bool:
    with suppress(FileNotFoundError):
        return stat.S_ISDIR(os.lstat(name, dir_fd=parent).st_mode)
    return False


def _make_folder(parent: int, name: str) -> None:
    if not _is_folder(parent, name):
        with suppress(FileNotFoundError):
            os.unlink(name, dir_fd=parent)
        os.mkdir(name, dir_fd=parent)
