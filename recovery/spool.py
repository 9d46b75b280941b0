"""Where hooks and launchers leave word for the supervisor, whether or not it is running.

A signal is `RUN.NANOSECONDS.PID.json`. A hook's event is `RUN.PID.hook`, and has the time of its
file, since a shell has no fine clock. A subfolder is for a run that must not speak for others: all
that is in it counts as that run's. Make it early, as a watch on a new one misses the first moment.
"""

import json
import os
import re
import time
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from io import BufferedRandom
from pathlib import Path

from .files import written_whole
from .home import Home

NO_RUN = "no-run"
"""Stands for the run in the events of agents that the user started."""

_PIECE = 2**18
_NAME = r"[^.]+\.(\d{20}\..*\.json|\d+\.hook)"
# Of a JSON string. The first half of a surrogate pair waits for what follows it to be read.
# Before Python 3.11.5, a possessive group keeps part of the repeat that failed.
_WHOLE_CHARACTERS = (
    r'(?:[^"\\]++|\\[^u]|\\u(?![dD][89abAB])\w{4}|\\u\w{4}(?:\\u\w{4}|(?=[^\\]|\\[^u])))*'
)


def post(home: Home, run: str, signal: Mapping[str, object], at: float | None = None) -> None:
    """`at` is when it happened, if that was earlier than now."""
    name = f"{run}.{round(at * 1e9) if at else time.time_ns():020}.{os.getpid()}.json"
    with written_whole(home.spool / name) as file:
        if not isinstance(text := signal.get("text"), str):
            file.write(json.dumps(signal).encode())
            return
        others = {key: value for key, value in signal.items() if key != "text"}
        file.write(json.dumps({**others, "text": ""}).removesuffix('"}').encode())
        for start in range(0, len(text), _PIECE):
            file.write(json.dumps(text[start : start + _PIECE])[1:-1].encode())
        file.write(b'"}')


def read(file: Path) -> tuple[str, BufferedRandom | None]:
    """Its JSON. A long `text` is cut short in that, and comes whole in a temporary file.

    Raises `ValueError` if such a text is not JSON.
    """
    import tempfile

    with file.open(encoding="utf-8", errors="replace") as source, ExitStack() as on_failure:
        before, key, unread = (first := source.read(_PIECE)).partition('"text": "')
        if len(first) < _PIECE or not key:
            return first + source.read(), None
        whole, beginning = on_failure.enter_context(tempfile.TemporaryFile(dir=file.parent)), ""
        while not unread.startswith('"'):
            found = re.match(_WHOLE_CHARACTERS, unread := unread + (more := source.read(_PIECE)))
            if not (found and (found[0] or more)):
                raise ValueError("its text does not end")
            piece = json.loads(f'"{found[0]}"').encode(errors="replace")
            whole.write(piece)
            beginning, unread = beginning or piece.decode(), unread[found.end() :]
        whole.flush()
        on_failure.pop_all()
        return before + key + json.dumps(beginning)[1:-1] + unread + source.read(), whole


def bell(home: Home) -> Path:
    """A named pipe. Writing to it has the spool read at once, and fails with no supervisor."""
    return home.state / "bell"


def pending(home: Home, run: str | None = None) -> list[Path]:
    """The unread files, or only a run's, oldest first."""
    found = []
    for entry in _entries(home.spool):
        if run in (None, entry.name.partition(".")[0]):
            for each in _entries(entry.path) if entry.is_dir(follow_symlinks=False) else [entry]:
                if re.fullmatch(_NAME, each.name) and each.is_file(follow_symlinks=False):
                    with suppress(FileNotFoundError):
                        found.append((_nanoseconds(file := Path(each.path)), len(each.name), file))
    # A file's clock ticks every few milliseconds. Within a tick, the higher pid is the later.
    return [file for *_, file in sorted(found)]


def _entries(folder: Path | str) -> list[os.DirEntry[str]]:
    with suppress(FileNotFoundError, NotADirectoryError), os.scandir(folder) as entries:
        return list(entries)
    return []


def run_of(path: Path) -> str:
    """The run that a spool file, locator or artifact is named after."""
    return path.name.partition(".")[0]


def sender(home: Home, file: Path) -> str:
    """The run that a spool file speaks for."""
    return run_of(file if file.parent == home.spool else file.parent)


def is_event(file: Path) -> bool:
    return file.suffix == ".hook"


def identity(file: Path) -> str:
    """What no other file of its run has had. A pid alone comes round again."""
    return f"{file.name}.{_nanoseconds(file)}" if is_event(file) else file.name


def time_of(file: Path) -> float:
    return _nanoseconds(file) / 1e9


def _nanoseconds(file: Path) -> int:
    return file.lstat().st_mtime_ns if is_event(file) else int(file.name.split(".")[1])
