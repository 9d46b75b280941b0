"""What the operator is told of damage, each in a file that lasts until they delete it."""

import hashlib
import json
import shlex
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from .files import read_plain, write_whole
from .home import Home

_LONGEST = 2**12


class Row(NamedTuple):
    table: str
    key: bytes | None
    body: bytes | None

    @property
    def name(self) -> str:
        return (self.key or b"").decode(errors="replace")


class Notice(NamedTuple):
    file: Path
    text: str

    @property
    def next(self) -> str:
        return f"Once you have what you need of it, move or delete {shlex.quote(str(self.file))}"

    @property
    def in_full(self) -> str:
        return f"{self.text} {self.next}"


def of_rows(home: Home, text: str, rows: Sequence[Row]) -> Notice:
    """The same rows get the same file, so that an interrupted attempt leaves no second one."""
    digest = hashlib.sha256(repr(rows[0]).encode()).hexdigest()[:12]
    return Notice(home.state / "set-aside" / f"{rows[0].table}-{digest}.txt", text)


def keep_rows(notice: Notice, rows: Sequence[Row]) -> None:
    """Its first line is the notice, and each further line a row, as JSON."""

    def exactly(data: bytes | None) -> str | None:
        return None if data is None else data.decode(errors="surrogateescape")

    lines = [{"table": t, "key": exactly(key), "body": exactly(body)} for t, key, body in rows]
    write_whole(notice.file, "\n".join([notice.text, *map(json.dumps, lines), ""]).encode())


def keep_beside(notice: Notice) -> None:
    """For a whole database that was set aside."""
    write_whole(Path(f"{notice.file}.txt"), f"{notice.text}\n".encode())


def read(home: Home) -> list[Notice]:
    unexplained = "The database was damaged, and was set aside. Its runs are no longer known."
    databases = sorted(home.state.glob(f"{home.database.name}.*.damaged"))
    rows = sorted((home.state / "set-aside").glob("*.txt"))
    return [
        *(Notice(file, _first_line(Path(f"{file}.txt")) or unexplained) for file in databases),
        *(Notice(file, _first_line(file) or "A damaged record was set aside.") for file in rows),
    ]


def _first_line(file: Path) -> str:
    with suppress(OSError):
        return (read_plain(file, _LONGEST) or b"").partition(b"\n")[0].decode(errors="replace")
    return ""
