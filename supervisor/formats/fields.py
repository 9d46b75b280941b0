"""Takes typed values out of one mapping in a document, noting each problem with its line."""

import re
from collections.abc import Collection
from contextlib import suppress

from .. import text
from .yaml import Node, Problems

# Finding the nearest match is slow among thousands of names, and the first few make the point.
_MOST_SUGGESTIONS = 20

_UNIT = r"(?:sec|second|min|minute|hr|hour|day|week)s?|[smhdw]|$"
_DURATION = rf"(\d{{1,9}}+(?:\.\d++)?) ?({_UNIT})(?![a-z]) ?"
_UNITS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}


class Fields:
    def __init__(self, node: Node, problems: Problems) -> None:
        self.line = node.line
        self.nodes = node.value if isinstance(node.value, dict) else {}
        self._problems = problems

    def problem(self, key: str, message: str) -> None:
        self._problems.add(self.nodes[key].line if key in self.nodes else self.line, message)

    def allow_only(self, known: Collection[str]) -> None:
        for key in self.nodes:
            if key not in known:
                self.problem(key, f"Unknown key `{key}`.{suggestion(key, known, self._problems)}")

    def mapping(self, key: str) -> "Fields":
        """Empty if there is none."""
        node = self.nodes.get(key, Node(self.line, None))
        if not isinstance(node.value, dict | None):
            self.problem(key, f"`{key}` must be a mapping.")
        return Fields(node, self._problems)

    def require(self, *keys: str) -> None:
        for key in keys:
            if key not in self.nodes or self.nodes[key].value in (None, ""):
                self.problem(key, f"`{key}` is missing.")

    def warn(self, key: str, message: str) -> None:
        self._problems.doubts.append((self.nodes[key].line, message))

    def warn_of_others(self, known: Collection[str]) -> None:
        for key in (key for key in self.nodes if key not in known):
            self.warn(key, f"Unknown key `{key}`.{suggestion(key, known, self._problems)}")

    def mappings(self, key: str, shape: str) -> "list[Fields]":
        """`shape` says what each entry of the list must be."""
        value = self.nodes[key].value if key in self.nodes else None
        if not isinstance(value, list | None):
            self.problem(key, f"`{key}` must be a list. {shape}")
            return []
        for node in value or ():
            if not isinstance(node.value, dict):
                self._problems.add(node.line, shape)
        return [
            Fields(node, self._problems) for node in value or () if isinstance(node.value, dict)
        ]

    def text(self, key: str) -> str | None:
        value = self.nodes[key].value if key in self.nodes else None
        if value is None or isinstance(value, str):
            return value
        self.problem(key, f"`{key}` must be text. Put quotes around it if it starts with [ or {{.")
        return None

    def word(self, key: str) -> str | None:
        return (self.text(key) or "").strip() or None

    def one_of(self, key: str, known: Collection[str]) -> str | None:
        """One of the known words, in any case."""
        if (word := self.word(key)) is None or word in known:
            return word
        if matches := [name for name in known if name.lower() == word.lower()]:
            return matches[0]
        hint = suggestion(word, known, self._problems) or f" Use one of: {', '.join(known)}."
        self.problem(key, f"Unknown {key} `{word}`.{hint}")
        return None

    def count(self, key: str, least: int = 1) -> int | None:
        if (word := self.word(key)) is None:
            return None
        if word.isdecimal() and len(word) < 10 and int(word) >= least:
            return int(word)
        self.problem(key, f"`{key}` must be a whole number from {least} up, not `{word}`.")
        return None

    def amount(self, key: str, most: float, *, whole: bool) -> float | None:
        """Above 0. One that need not be whole is in dollars, and may say so."""
        if (word := self.word(key)) is None:
            return None
        with suppress(ValueError):
            number = float(word if whole else word.removeprefix("$"))
            if 0 < number <= most and (number.is_integer() or not whole):
                return number
        kind = "a whole number" if whole else "an amount"
        self.problem(key, f"`{key}` must be {kind} above 0 and up to {most:,.0f}, not `{word}`.")
        return None

    def truth(self, key: str) -> bool:
        word = self.one_of(key, ["true", "false", "yes", "no", "on", "off"])
        return word in ("true", "yes", "on")

    def seconds(self, key: str) -> float | None:
        """A bare number is seconds."""
        if (word := self.word(key)) is None:
            return None
        if total := duration(word):
            return total
        self.problem(key, f"`{key}` must be a time such as 90s, 20m or 1h30m, not `{word}`.")
        return None

    def texts(self, key: str) -> list[tuple[int, str]]:
        """A list of texts with their lines. A lone text is a list of one."""
        node = self.nodes.get(key)
        if not node or node.value is None:
            return []
        found = []
        for item in node.value if isinstance(node.value, list) else [node]:
            if isinstance(item.value, str) and item.value.strip():
                found.append((item.line, item.value.strip()))
            else:
                advice = "Put quotes around one that has `: ` in it."
                self._problems.add(item.line, f"Each entry of `{key}` must be text. {advice}")
        return found


def duration(word: str) -> float | None:
    """In seconds, which is also what a bare number is. None if it is no time."""
    if not re.fullmatch(f"(?:{_DURATION}){{1,4}}", word := word.strip().lower()):
        return None
    return sum(float(number) * _UNITS[unit[:1]] for number, unit in re.findall(_DURATION, word))


def suggestion(word: str, known: Collection[str], problems: Problems) -> str:
    few = len(problems) + len(problems.doubts) < _MOST_SUGGESTIONS
    return text.nearest(word, known) if few else ""
