"""Text from people and agents: read, bounded, and turned into safe names."""

import os
import re
from collections.abc import Callable, Iterable

from ..recovery.errors import BadInput, Refused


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

    by_lower_case = {name.lower(): name for name in known}
    matches = difflib.get_close_matches(word.lower(), by_lower_case, n=1)
    return f" Did you mean `{by_lower_case[matches[0]]}`?" if matches else ""


def slug(name: str) -> str:
    """A name as it can stand in a branch and a path."""
    plain = re.sub(r"[^\w.-]+|\.{2,}", "-", name).encode()[:100].decode(errors="ignore")
    return re.sub(r"\.lock$", "-lock", plain.strip(".-")) or "x"


def unique(name: str, taken: Callable[[str], bool]) -> str:
    candidate, number = name, 1
    while taken(candidate):
        number += 1
        candidate = f"{name}-{number}"
    return candidate


def printable(text: str) -> str:
    """Text that cannot steer a terminal: control characters become visible ones."""
    return re.sub(
        r"[\x00-\x08\x0b-\x1f\x7f-\x9f]",
        lambda found: chr(0x2400 + code) if (code := ord(found[0])) < 0x20 else "\ufffd",
        text.replace("\r\n", "\n"),
    )


def tail(text: str, most: int) -> str:
    return text if len(text) <= most else f"…{text[-most:]}"


def without_styles(screen: str) -> str:
    """A tmux capture, less the colours, links and character-set shifts that `-e` adds."""
    plain = re.sub(r"\x1b\[[0-9;:]*m|\x1b\].*?(?:\x1b\\|\x07)|[\x0e\x0f]", "", screen)
    return "\n".join(line.rstrip() for line in plain.split("\n")).rstrip()


def listed(names: list[str], most: int = 10) -> str:
    """File names for a message."""
    shown = ", ".join(os.fsencode(name).decode(errors="replace") for name in names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most} more"
