"""Where hooks and launchers leave word for the supervisor, whether or not it is running.

The folder is flat, with the run in each file's name: a watch on a new subfolder begins too late
to see a file that is written at once.
"""

import json
import os
import re
import time
from collections.abc import Mapping
from contextlib import ExitStack
from io import BufferedRandom
from pathlib import Path

from .files import written_whole
from .home import Home

_PIECE = 2**18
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


def pending(home: Home, run: str = "*") -> list[Path]:
    """A run's unread files, oldest first."""
    return sorted(home.spool.glob(f"{run}.{'[0-9]' * 20}.*.json"))


def run_of(path: Path) -> str:
    """The run that a spool file, locator or artifact is named after."""
    return path.name.partition(".")[0]


def time_of(file: Path) -> float:
    return int(file.name.split(".")[1]) / 1e9
