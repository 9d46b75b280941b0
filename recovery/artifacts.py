"""Artifacts: each run's prompts and full results, as Markdown."""

import os
import re
import stat
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

from .files import refuse_link, sync, written_whole
from .home import Home

_END_OF_RESULT = b"```\n"


class Section(NamedTuple):
    number: int
    prompt: str
    result: Callable[[], Iterable[str]]
    """Gives it in pieces, as often as it is called."""
    outcome: str | None


def path(home: Home, owner: str, run: str) -> Path:
    return home.artifacts / owner / f"{run}.md"


def fenced(text: str) -> str:
    """A code block that nothing in the text can close."""
    fence = _fence([text])
    return f"{fence}text\n{text}\n{fence}"


def _fence(pieces: Iterable[str]) -> str:
    longest, carried = 2, 0
    for piece in pieces:
        rest = piece.lstrip("`")
        carried += len(piece) - len(rest)
        longest = max(longest, carried, *map(len, re.findall("```+", rest)))
        if rest:
            carried = len(rest) - len(rest.rstrip("`"))
    return "`" * (longest + 1)


def heading(run: str, facts: Mapping[str, str | None]) -> bytes:
    listed = [f"- {name}: {' '.join(fact.splitlines())}\n" for name, fact in facts.items() if fact]
    return f"# Run {run}\n\n{''.join(listed)}".encode()


def write(file: Path, top: bytes, sections: Iterable[Section]) -> int:
    """Write it anew. Returns where its last result ends, or 0 if it has none."""
    refuse_link(file.parent)
    with written_whole(file) as draft:
        draft.write(top)
        return _add(draft, sections)


def can_append(file: Path, top: bytes, end: int) -> bool:
    """It is still the file that was written, with a result that ends at `end`."""
    with suppress(FileNotFoundError):
        if end and not file.parent.is_symlink() and stat.S_ISREG(file.lstat().st_mode):
            with file.open("rb") as opened:
                start = opened.read(len(top))
                opened.seek(end - len(_END_OF_RESULT))
                return (start, opened.read(len(_END_OF_RESULT))) == (top, _END_OF_RESULT)
    return False


def append(file: Path, end: int, sections: Iterable[Section]) -> int:
    """Go on from `end`, over whatever an interrupted attempt left there. Returns the new end."""
    try:
        with os.fdopen(os.open(file, os.O_RDWR | os.O_NOFOLLOW), "r+b") as opened:
            opened.seek(end)
            new_end = _add(opened, sections) or end
            opened.truncate()
            sync(opened)
    except OSError:
        os.truncate(file, end)  # Half a result must not pass for a whole one.
        raise
    return new_end


def _add(file: BinaryIO, sections: Iterable[Section]) -> int:
    end = 0
    for number, prompt, result, outcome in sections:
        file.write(f"\n## Turn {number}\n\n### Prompt\n\n{fenced(prompt)}\n".encode())
        if outcome:
            fence = _fence(result())
            file.write(f"\n### Result: {outcome}\n\n{fence}text\n".encode())
            file.writelines(piece.encode() for piece in result())
            file.write(f"\n{fence}\n".encode())
            end = file.tell()
    return end
