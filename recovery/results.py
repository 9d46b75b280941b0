"""The turns' results. One can be very large, so it is written and read a piece at a time."""

import codecs
import os
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from typing import BinaryIO

from .database import Database
from .errors import HeelerError
from .notices import Row

_PIECE = 2**18
_WIDEST_CHARACTER = 4


class Results:
    def __init__(self, database: Database) -> None:
        self._database = database

    def put(self, run: str, turn: int, text: BinaryIO) -> None:
        """Call this inside the transaction that closes the turn. The text is UTF-8."""
        if self._database.holding:
            text.seek(0)
            self._database.put("results", f"{run}/{turn}", text.read())
            return
        connection = self._database.writer()
        row = connection.execute(
            "INSERT OR REPLACE INTO results VALUES (?, zeroblob(?))",
            (f"{run}/{turn}", text.seek(0, os.SEEK_END)),
        ).lastrowid
        assert row
        text.seek(0)
        with connection.blobopen("results", "body", row) as blob:
            shutil.copyfileobj(text, blob, _PIECE)

    def get(self, run: str, turn: int) -> "StoredText":
        """It is empty while the turn is open."""
        if (held := self._database.held("results", key := f"{run}/{turn}")) is not None:
            return StoredText(self._database, key, len(held))
        query = "SELECT length(body) FROM results WHERE key = ? AND typeof(body) = 'blob'"
        found = self._database.connection.execute(query, (key,)).fetchone()
        return StoredText(self._database, key, found[0] if found else 0)

    def damaged(self) -> list[Row]:
        """Any bytes could be a result, so only what is not bytes is known to be wrong."""
        query = (
            "SELECT CAST(key AS BLOB), CAST(body AS BLOB) FROM results WHERE typeof(body) != 'blob'"
        )
        return [Row("results", *row) for row in self._database.connection.execute(query)]


@dataclass(frozen=True)
class StoredText:
    _database: Database
    _key: str
    size: int
    """In bytes."""

    def head(self, characters: int) -> str:
        data = self._read(0, characters * _WIDEST_CHARACTER)
        return data.decode(errors="replace")[:characters]

    def tail(self, characters: int) -> str:
        most = characters * _WIDEST_CHARACTER
        text = self._read(max(0, self.size - most), most).decode(errors="replace")
        return text[max(0, len(text) - characters) :]

    def pieces(self) -> Iterator[str]:
        """Nothing is held open between them, so the caller may wait as long as it likes."""
        data = (self._read(start, _PIECE) for start in range(0, self.size, _PIECE))
        return codecs.iterdecode(data, "utf-8", errors="replace")

    def whole(self) -> str:
        return self._read(0, self.size).decode(errors="replace")

    def _read(self, start: int, most: int) -> bytes:
        if not (self.size and most):
            return b""
        if (held := self._database.held("results", self._key)) is not None:
            return held[start : start + most]
        connection = self._database.connection
        query = "SELECT rowid FROM results WHERE key = ?"
        if not (found := connection.execute(query, (self._key,)).fetchone()):
            raise HeelerError("pruned", "The result was removed while it was being read.")
        with connection.blobopen("results", "body", found[0], readonly=True) as blob:
            blob.seek(start)
            return blob.read(min(most, self.size))
