"""Text from people and agents: read, bounded, and turned into safe names."""

import os
import re
from bisect import bisect_left
from collections.abc import Callable, Iterable

from ..recovery.errors import BadInput, Refused

_ESCAPE_SEQUENCE = (
    r"\x1b\[[0-?]*[ -/]*[@-~]"  # Colours and movements.
    r"|\x1b[]PX^_][^\x1b\x07\n]*(?:\x1b\\|\x07)"  # Titles, links and the clipboard.
    r"|\x1b[()][0-9A-Z]"  # Character sets, which `tput sgr0` chooses.
)


def decode(name: str, data: bytes) -> str:
    """A text file's content, the same from any editor's line ends."""
    try:
        return data.decode("utf-8-sig").replace("\r\n", "\n")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise BadInput(
            "not_utf8", f"{name}:{line}: this is not UTF-8 text.", "Save the file as UTF-8."
        ) from None


def check_size(what: str, size: int, limit: int, setting: str) -> None:
    if size > limit:
        raise Refused(
            "limit",
            f"{what} is over the limit of {limit:,} bytes.",
            f"Shorten it, or raise limits.{setting} in the configuration.",
        )


def nearest(word: str, known: Iterable[str]) -> str:
    """A sentence to append that suggests what a mistyped word meant, or nothing."""
    import difflib
    import heapq
    import unicodedata

    def folded(name: str) -> str:
        return unicodedata.normalize("NFKC", name[:200]).lower()

    word, names = folded(word), {folded(name): name for name in known}
    # difflib takes minutes over thousands of long names, so a rough measure picks its candidates.
    pairs = {word[at : at + 2] for at in range(len(word))}
    likely = heapq.nlargest(50, names, key=lambda name: sum(map(name.__contains__, pairs)))
    matches = difflib.get_close_matches(word, likely, n=1)
    return f" Did you mean `{names[matches[0]]}`?" if matches else ""


def paste_advice(line: str) -> str:
    """A sentence to append for a line that does not parse, if a chat or a web page spoiled it."""
    if line.startswith("```"):
        return " Take away the Markdown fence around it."
    if "\xa0" in line:
        return " It has a no-break space. Type that again."
    return (
        " Use straight quotes, not curly ones." if re.search(r"[=\[] *[\u2018\u201c]", line) else ""
    )


def ending(command: str, exit_code: int) -> str:
    """How a command failed. `sh` says "not found" of one whose spaces only look like spaces."""
    advice = paste_advice(command) if exit_code == 127 else ""
    return f"`{command}` exited {exit_code}.{advice}"


def slug(name: str) -> str:
    """A name as it can stand in a branch and a path."""
    safe = re.sub(r"[^\w.-]+|\.{2,}", "-", name).encode()[:100].decode(errors="ignore")
    return re.sub(r"\.lock$", "-lock", safe.strip(".-")) or "x"


def unique(name: str, taken: Callable[[str], bool]) -> str:
    """The name, or else with a free number after it, found quickly among thousands."""
    if not taken(name):
        return name
    free = 2
    while taken(f"{name}-{free}"):
        free *= 2
    number = bisect_left(range(free), True, free // 2 + 1, key=lambda n: not taken(f"{name}-{n}"))
    return f"{name}-{number}"


def printable(text: str) -> str:
    """Text that cannot steer a terminal: control characters, and those that reorder, are shown."""
    return re.sub(
        r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]",
        lambda found: chr(0x2400 + code) if (code := ord(found[0])) < 0x20 else "\ufffd",
        text.replace("\r\n", "\n"),
    )


def plain(text: str) -> str:
    """Text for a commit message, a pull request or a prompt, which others show as they find it.

    Escape sequences go whole, so that coloured output stays readable. Any other control character
    becomes a visible one.
    """
    visible = printable(re.sub(_ESCAPE_SEQUENCE, "", text))
    return re.sub(r"[\ud800-\udfff]", "\ufffd", visible)


def without_nulls(text: str) -> str:
    """For a prompt, which has everything else exactly. No argument list can hold a null."""
    return text.replace("\0", "␀")


def one_line(text: str) -> str:
    """`plain`, for a name, a title or a subject."""
    return " ".join(plain(text).split())


def tail(text: str, most: int) -> str:
    return text if len(text) <= most else f"…{text[-most:]}"


def only_styles(screen: str) -> str:
    """A capture from a stranger's tmux. It keeps its colours, and can do nothing else."""
    parts = re.split(r"(\x1b\[[0-9;:]*m)", re.sub(r"[\x0e\x0f]", "", screen))
    return "".join(part if at % 2 else plain(part) for at, part in enumerate(parts))


def without_styles(screen: str) -> str:
    """A tmux capture, less the colours, links and character-set shifts that `-e` adds."""
    bare = re.sub(r"\x1b\[[0-9;:]*m|\x1b\].*?(?:\x1b\\|\x07)|[\x0e\x0f]", "", screen)
    return "\n".join(line.rstrip() for line in bare.split("\n")).rstrip()


def file_name(name: str) -> str:
    """A file's name as text that can be stored. Bytes that are not UTF-8 are spelled out."""
    return os.fsencode(name).decode(errors="backslashreplace")


def listed(names: list[str], most: int = 10) -> str:
    """File names for a message."""
    shown = ", ".join(map(file_name, names[:most]))
    return shown if len(names) <= most else f"{shown} and {len(names) - most} more"


def because(what: str, reason: str | None) -> str:
    return f"{what}: {reason}" if reason else f"{what}."


def plural(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"
