"""Splits a patch's lines into tokens, a little at a time, so that no key waits for a long file."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import groupby, islice
from pathlib import PurePath

from pygments.lexer import Lexer
from pygments.lexers import find_lexer_class_for_filename
from rich.style import Style

from ..appearance import styles
from .patch import Line

Tokens = list[tuple[str, str]]
"""Each piece of a line, with its type's name."""

_AT_ONCE = 150
_LONGEST_LINE = 2000
"""Some lexers take minutes over a minified file."""

_NOT_BOLD = Style(bold=False)
_STYLES = {
    ("Token.Comment", "Token.Literal.String.Doc"): Style(italic=True),
    ("Token.Keyword", "Token.Operator.Word"): styles.DOWNSTREAM + _NOT_BOLD,
    ("Token.Literal.String",): styles.ATTENTION + _NOT_BOLD,
    ("Token.Literal.Number", "Token.Name.Builtin", "Token.Name.Attribute"): styles.BUSY,
    ("Token.Name.Function", "Token.Name.Class", "Token.Name.Tag"): styles.ACCENT + _NOT_BOLD,
    ("Token.Generic.Heading", "Token.Generic.Subheading"): styles.STRONG,
}
"""Red and green are left to what was removed and added, and dimness to what was kept."""


def style_of(token: str) -> Style:
    return next(
        (style for kinds, style in _STYLES.items() if token.startswith(kinds)), styles.PLAIN
    )


@lru_cache(maxsize=256)
def _lexer(name: str) -> Lexer | None:
    kind = find_lexer_class_for_filename(name)
    return kind(stripnl=False) if kind else None


class Highlighter:
    """For the lines that a file has now. Those that were removed need no more than their colour."""

    def __init__(self, path: str, lines: list[Line]) -> None:
        self.lines = lines
        self.tokens: dict[int, Tokens] = {}
        self._reached = -1
        self._ahead = self._read(PurePath(path).name)

    def reach(self, at: int) -> bool:
        """Work towards this line. Returns whether it has got there."""
        if self._reached < at:
            self._reached = len(self.lines)
            for count, (line, tokens) in enumerate(islice(self._ahead, _AT_ONCE), 1):
                self.tokens[line] = tokens
                if count == _AT_ONCE:
                    self._reached = line
        return self._reached >= at

    def _read(self, name: str) -> Iterator[tuple[int, Tokens]]:
        if not (lexer := _lexer(name)) or any(len(n.text) > _LONGEST_LINE for n in self.lines):
            return
        # Each hunk by itself, since what lies between two may end a string or a comment.
        for between, hunk in groupby(enumerate(self.lines), lambda each: each[1].kind == "hunk"):
            code = {at: n.text for at, n in hunk if n.kind in ("kept", "added") and not between}
            yield from zip(code, _by_line(lexer, "\n".join([*code.values(), ""])), strict=False)


def _by_line(lexer: Lexer, source: str) -> Iterator[Tokens]:
    tokens: Tokens = []
    # Not get_tokens, which would take a carriage return for the end of a line.
    for _, kind, text in lexer.get_tokens_unprocessed(source):
        *ended, rest = text.split("\n")
        for part in ended:
            yield [*tokens, (part, str(kind))]
            tokens = []
        tokens.append((rest, str(kind)))
