"""The index of prompts, results and handoffs, in a database of its own.

It only repeats what the main database has, so it is brought up to date when it is asked, away from
the event loop, and is made again if it is lost. No write of Heeler's ever waits for it.
"""

import asyncio
import codecs
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path
from typing import TypeVar

from ...recovery.files import open_private
from ...recovery.home import Home

_WHOLE = 2**17
"""So many characters of a text are indexed as they stand, at each of its ends."""
_WORDS_BETWEEN = 2**19
_PIECE = 2**18
_MOST_WORDS = 32
_BEFORE, _AFTER = 40, 100

# Trigrams find part of a word or a path, and words in scripts that have no spaces.
_SCHEMA = """
    PRAGMA synchronous = OFF;
    CREATE TABLE IF NOT EXISTS entries (id INTEGER PRIMARY KEY, key TEXT UNIQUE, mark TEXT);
    CREATE VIRTUAL TABLE IF NOT EXISTS texts USING fts5(body, tokenize = 'trigram');
    CREATE TABLE IF NOT EXISTS files (key TEXT PRIMARY KEY, names BLOB);
"""

_T = TypeVar("_T")
# Searches that queue behind a long one must not use up the threads that all other work shares.
_thread = ThreadPoolExecutor(1, "search")


def path(home: Home) -> Path:
    return home.state / "search.db"


def forget(home: Home) -> None:
    """It waits for the searches in hand."""
    _thread.submit(_remove, home).result()


def _remove(home: Home) -> None:
    for file in (path(home), Path(f"{path(home)}-journal")):
        file.unlink(missing_ok=True)


async def using(home: Home, job: Callable[["Index"], _T]) -> _T:
    """If the file is damaged, or the disk is full, this search makes do with memory."""

    def perform() -> _T:
        try:
            open_private(path(home)).close()
            return _with(path(home), job)
        except (sqlite3.Error, OSError):
            with suppress(OSError):
                _remove(home)
            return _with(":memory:", job)

    return await asyncio.wrap_future(_thread.submit(perform))


def _with(file: Path | str, job: Callable[["Index"], _T]) -> _T:
    with closing(sqlite3.connect(file)) as connection, connection:
        connection.executescript(_SCHEMA)
        return job(Index(connection))


def words_of(query: str) -> list[str]:
    """Quotes and stars around a word are a habit from other searches, and no part of it."""
    words = (word.strip("\"'*") or word for word in _storable(query).split())
    return [*dict.fromkeys(words)][:_MOST_WORDS]


def _storable(text: str) -> str:
    return text.replace("\0", " ").encode(errors="replace").decode()


class Index:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def update(self, marks: Mapping[str, str], read: Callable[[str], Iterable[str]]) -> None:
        """`marks` has every key, with something that changes whenever its text does."""
        execute = self._connection.execute
        known = set()
        for row, key, mark in execute("SELECT id, key, mark FROM entries").fetchall():
            if marks.get(key) == mark:
                known.add(key)
            else:
                execute("DELETE FROM entries WHERE id = ?", (row,))
                execute("DELETE FROM texts WHERE rowid = ?", (row,))
        for key in (key for key in marks if key not in known):
            body = _storable(_bounded(read(key)))
            row = execute("INSERT INTO entries VALUES (NULL, ?, ?)", (key, marks[key])).lastrowid
            execute("INSERT INTO texts (rowid, body) VALUES (?, ?)", (row, body))

    def find(self, words: Sequence[str]) -> Iterator[tuple[str, str]]:
        """The keys whose text has every word, each with that text. The best come first."""
        # A trigram cannot find a shorter word, so those are looked for in the text itself.
        long = " ".join('"' + word.replace('"', '""') + '"' for word in words if len(word) > 2)
        short = [word.casefold() for word in words if len(word) <= 2]
        query = "SELECT key, body FROM texts JOIN entries ON id = texts.rowid "
        query += "WHERE texts MATCH ? ORDER BY rank" if long else "ORDER BY texts.rowid DESC"
        for key, body in self._connection.execute(query, [long] if long else []):
            if all(word in body.casefold() for word in short):
                yield key, body

    def files(self, keys: Iterable[str]) -> dict[str, list[str]]:
        """The files that finished work has changed, as far as they have been noted."""
        query = "SELECT names FROM files WHERE key = ?"
        rows = ((key, self._connection.execute(query, (key,)).fetchone()) for key in keys)
        return {key: [*filter(None, row[0].decode().split("\0"))] for key, row in rows if row}

    def note_files(self, files: Mapping[str, Sequence[str]]) -> None:
        rows = ((key, "\0".join(names).encode()) for key, names in files.items())
        self._connection.executemany("INSERT OR REPLACE INTO files VALUES (?, ?)", rows)


def _bounded(pieces: Iterable[str]) -> str:
    """Of a long text, both ends, and each different word between them while there is room."""
    head, tail, room = "", "", _WORDS_BETWEEN
    between: dict[str, None] = {}
    for piece in pieces:
        fits = _WHOLE - len(head)
        head, tail = head + piece[:fits], tail + piece[fits:]
        if len(tail) > _WHOLE:
            passed, space, rest = tail[:-_WHOLE].rpartition(" ")
            passed, tail = (passed, rest + tail[-_WHOLE:]) if space else (rest, tail[-_WHOLE:])
            for word in dict.fromkeys(passed.split()) if room > 0 else ():
                if word not in between and len(word) < room:
                    between[word], room = None, room - len(word) - 1
    return " ".join([head, *between, tail]) if between else head + tail


def stored_result(database: sqlite3.Connection, key: str) -> Iterator[str]:
    """A piece at a time, through a connection that is not the supervisor's own."""
    query = "SELECT rowid FROM results WHERE key = ? AND typeof(body) = 'blob'"
    if found := database.execute(query, (key,)).fetchone():
        with database.blobopen("results", "body", found[0], readonly=True) as blob:
            yield from codecs.iterdecode(iter(lambda: blob.read(_PIECE), b""), "utf-8", "replace")


def excerpt(body: str, words: Sequence[str]) -> str:
    """One line around the words in their order, or else around the longest."""
    folded = body.lower()
    sought = (each.lower() for each in (" ".join(words), max(words, key=len)))
    at = next((at for each in sought if (at := folded.find(each)) >= 0), 0)
    start, end = max(0, at - _BEFORE), at + _AFTER
    return "…" * (start > 0) + " ".join(body[start:end].split()) + "…" * (end < len(body))
