"""The line of text that is typed after `/`.

It is no `Input` of Textual's, because a main screen takes every key before any widget could.
"""

from textual import events

from ..appearance import styles
from .lines import Span


def edited(text: str, key: events.Key) -> tuple[str, bool]:
    """The text after a key, and whether the typing goes on."""
    if key.key in ("escape", "ctrl+c", "ctrl+u"):
        text = ""
    elif key.key == "ctrl+w":
        text = text[: text.rstrip().rfind(" ") + 1]
    elif key.key == "backspace":
        text = text[:-1]
    elif key.is_printable:
        text += key.character or ""
    return text, key.key not in ("enter", "escape", "ctrl+c", "down", "tab")


def prompt(text: str, typing: bool) -> list[Span]:
    return [(" / ", styles.ACCENT), (text, styles.STRONG), (" " * typing, styles.REVERSE)]
