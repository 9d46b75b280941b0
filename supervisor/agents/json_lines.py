"""Reads transcripts, which are JSON Lines that only grow, without reading any part twice.

They reach hundreds of megabytes. All of this blocks, so the supervisor calls it from a thread.
"""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple, TypeVar

import msgspec

from ..sandbox.untrusted import open_file

_BLOCK, _SEAM = 64 * 2**10, 256

_Entry = TypeVar("_Entry")


def entries(lines: Iterable[bytes], kind: type[_Entry]) -> Iterator[_Entry]:
    """Less the lines that are cut off, or of another shape."""
    for line in lines:
        with suppress(msgspec.DecodeError, UnicodeDecodeError):
            yield msgspec.json.decode(line, type=kind)


def newest_first(transcript: Path, kind: type[_Entry], word: bytes = b"") -> Iterator[_Entry]:
    """Only the lines that hold `word` are decoded. A missing file has none."""
    with suppress(FileNotFoundError), open_file(transcript) as file:
        lines = lines_from_the_end(file, 0, file.seek(0, os.SEEK_END))
        yield from entries((line for line in lines if word in line), kind)


def lines_from_the_end(file: BinaryIO, start: int, end: int) -> Iterator[bytes]:
    """The first is what follows the last newline: nothing, or a line that is being written."""
    later: list[bytes] = []
    while end > start:
        size = min(_BLOCK, end - start)
        file.seek(end := end - size)
        first, *rest = file.read(size).split(b"\n")
        for part in reversed(rest):
            yield b"".join([part, *reversed(later)])
            later = []
        later.append(first)
    yield b"".join(reversed(later))


class _Place(NamedTuple):
    offset: int = 0
    seam: bytes = b""
    """The bytes before it, by which a file that was written afresh is told from one that grew."""
    size: int = 0
    written: int = 0
    found: Any = None


class _Bookmark:
    place = _Place()


@lru_cache(1024)
def _bookmark(_transcript: Path, _wanted: object) -> _Bookmark:
    return _Bookmark()


def latest(transcript: Path, kind: type[_Entry], wanted: Callable[[_Entry], Any]) -> _Entry | None:
    """The last entry that is wanted. Asked again with that same function, it reads what is new."""
    bookmark = _bookmark(transcript, wanted)
    with suppress(FileNotFoundError), open_file(transcript) as file:
        now, place = os.fstat(file.fileno()), bookmark.place
        if (now.st_size, now.st_mtime_ns) == (place.size, place.written):
            return place.found
        if now.st_size <= place.size or _seam(file, place.offset) != place.seam:
            place = _Place()
        lines = lines_from_the_end(file, place.offset, now.st_size)
        unfinished = next(lines)
        new = (entry for each in ([unfinished], lines) for entry in entries(each, kind))
        found, offset = next(filter(wanted, new), place.found), now.st_size - len(unfinished)
        bookmark.place = _Place(offset, _seam(file, offset), now.st_size, now.st_mtime_ns, found)
        return found
    return None


def _seam(file: BinaryIO, offset: int) -> bytes:
    file.seek(start := max(0, offset - _SEAM))
    return file.read(offset - start)
