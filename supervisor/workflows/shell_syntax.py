"""Reads an `sh` script far enough to say how each hole in it is quoted, and what it is used as.

It follows POSIX, and bash where that differs, because bash is `sh` on macOS.
"""

import re
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

HOLE = "\0"
"""Stands where a value goes. A template cannot hold one."""


class Quoting(Enum):
    NONE = auto()
    SINGLE = auto()
    DOUBLE = auto()
    """Also in a here-document and in arithmetic, where nothing is split either."""


@dataclass
class Hole:
    quoting: Quoting
    counted: bool = False
    """It is in arithmetic, which evaluates what it is given."""
    splits: bool = False
    """It is assigned by a `${NAME:=…}` whose result is split."""
    trouble: str | None = None
    """Why no value can stand there, as the end of a sentence."""


class Word(NamedTuple):
    text: str
    """As it is written."""
    holes: list[Hole]
    """Without those of the commands that are substituted in it."""


@dataclass
class Command:
    words: list[Word] = field(default_factory=list)
    """From its first assignment on, without redirections."""
    input: list[Hole] = field(default_factory=list)
    """The holes in its here-documents."""


class _Document(NamedTuple):
    mark: slice
    strips_tabs: bool
    command: Command


_GAP = re.compile(r"(?:[ \t]|\\\n)*")
_OPERATOR = re.compile(
    r";;&?|;&|&&|\|\||(?P<redirect>\d*(?:<<<|<<-?|[<>]&|>[>|]|<>|[<>]))|[;|&()\n]"
)
_PLAIN = re.compile(r"[^\0\\'\"`$ \t\n;|&()<>\]}]+|.", re.DOTALL)
_PARAMETER = re.compile(r"[#!]?(?:\w+|[@*#?$!-])(?P<index>\[[^]]*\])?(?P<use>:?[-=?+]|[#%/^,:]|)")
_WORD_END = " \t\n;|&()<>"
_BEFORE_A_COMMAND = {"if", "then", "elif", "else", "do", "while", "until", "!", "{"}
_AFTER_A_COMMAND = {"fi", "done", "}"}
# A command follows these first and third words with nothing in between.
_HEADS = {("for", "do"), ("function", "{")}


class Script:
    def __init__(self, text: str) -> None:
        self.holes: list[Hole] = []
        self.commands: list[Command] = []
        self.edits: list[tuple[slice, str]] = []
        """What must be rewritten for a variable to be expanded in each hole."""
        self._text, self._at = text, 0
        self._documents: list[_Document] = []
        self._substituted: set[int] = set()
        self._list(None)

    def _list(self, closer: str | None) -> str:
        """Commands, up to a `)`, or with `esac` to the end of a branch. Returns what ended them."""
        command = self._begin()
        while self._skip_gap():
            if found := _OPERATOR.match(self._text, self._at):
                if (operator := found[0]) == "(" and self._arithmetic("(("):
                    continue
                self._at = found.end()
                if found["redirect"]:
                    self._redirect(operator, command)
                    continue
                if operator == closer or (closer == "esac" and operator[:2] in (";;", ";&")):
                    return operator
                if operator == "(":
                    self._enclosed("(")
                elif operator == "\n":
                    self._read_documents()
                command = self._begin()
                continue
            word = self._word()
            if command.words:
                command.words.append(word)
            elif word.text == closer:
                return word.text
            elif word.text == "case":
                self._case()
            elif word.text not in _BEFORE_A_COMMAND | _AFTER_A_COMMAND:
                command.words.append(word)
            if len(command.words) == 3 and (command.words[0].text, word.text) in _HEADS:
                command = self._begin()
        return ""

    def _begin(self) -> Command:
        self.commands.append(Command())
        return self.commands[-1]

    def _skip_gap(self) -> bool:
        """Blanks and a comment. False at the end of the script."""
        self._take(_GAP)
        if self._text.startswith("#", self._at):
            self._literal(self._take(re.compile(".*")), Quoting.NONE)
        return self._at < len(self._text)

    def _skip_lines(self) -> bool:
        while self._skip_gap() and self._skip("\n"):
            self._read_documents()
        return self._at < len(self._text)

    def _case(self) -> None:
        """The `)` after its patterns closes nothing."""
        for _subject_and_in in range(2):
            self._skip_lines()
            self._word()
        while self._skip_lines():
            if not self._skip("(") and self._word().text == "esac":
                return
            while self._skip_gap() and not self._skip(")"):
                if not self._word().text:
                    self._at += 1
            if self._list("esac") == "esac":
                return

    def _redirect(self, operator: str, command: Command) -> None:
        self._take(_GAP)
        start, word = self._at, self._word()
        if operator.endswith("<<<"):
            command.input += word.holes
        elif "<<" in operator:
            _refuse(word.holes, "cannot be the end mark of a here-document")
            self._documents.append(_Document(slice(start, self._at), "-" in operator, command))

    def _read_documents(self) -> None:
        documents, self._documents = self._documents, []
        for mark, strips_tabs, command in documents:
            written, first = self._text[mark], len(self.holes)
            end = re.sub(r"""\\(.)|'([^']*)'|"([^"]*)\"""", r"\1\2\3", written)
            body, last_line = self._lines_until(end, strips_tabs, joins=end == written)
            if end == written:
                self._within(body)
            elif HOLE in self._text[body] and HOLE not in written:
                # Under a quoted mark no variable is expanded, so backslashes take over its job.
                self._literal(text := self._text[body], Quoting.DOUBLE)
                new = "HEELER_END"
                while new in text:
                    new += "_"
                escaped = re.sub(r"[\\$`]", r"\\\g<0>", text)
                self.edits += [(mark, new), (body, escaped)]
                self.edits += [(last_line, new)] if last_line.start < last_line.stop else []
            else:
                self._literal(self._text[body], Quoting.DOUBLE)
            self._literal(self._text[last_line], Quoting.DOUBLE)
            command.input += self._own(first)

    def _lines_until(self, end: str, strips_tabs: bool, joins: bool) -> tuple[slice, slice]:
        """Pass a here-document. Returns its body, and the line that ends it."""
        start, line = self._at, re.compile(r"(?:\\[\s\S]|.)*" if joins else ".*")
        while (at := self._at) < len(self._text):
            text = self._take(line)
            self._skip("\n")
            if (text.lstrip("\t") if strips_tabs else text) == end:
                return slice(start, at), slice(at, at + len(text))
        return slice(start, at), slice(at, at)

    def _within(self, body: slice) -> None:
        whole, after = self._text, self._at
        self._text, self._at = whole[: body.stop], body.start
        self._until("", Quoting.DOUBLE)
        self._text, self._at = whole, after

    def _word(self) -> Word:
        start, first = self._at, len(self.holes)
        self._until(_WORD_END, Quoting.NONE)
        return Word(self._text[start : self._at], self._own(first))

    def _own(self, first: int) -> list[Hole]:
        return [self.holes[n] for n in range(first, len(self.holes)) if n not in self._substituted]

    def _until(self, ends: str, quoting: Quoting, *, nests: bool = False) -> None:
        """Text with expansions in it. With `nests`, quotes may open although it is quoted."""
        while self._at < len(self._text) and self._text[self._at] not in ends:
            first = len(self.holes)
            if self._skip("\\"):
                self._literal(self._text[self._at : self._at + 1], quoting)
                self._at += 1
                _refuse(self.holes[first:], "has a backslash before it. A plain `${` is `$${`")
            elif quoting is Quoting.NONE and self._text.startswith("$'", self._at):
                text = self._take(re.compile(r"\$'[^']*'?"))
                self._literal(text, Quoting.SINGLE)
                _refuse(self.holes[first:], "is within $'…', which shells read in different ways")
            elif quoting is Quoting.NONE and self._skip("'"):
                self._literal(self._take(re.compile("[^']*")), Quoting.SINGLE)
                self._close("'", "'", first)
            elif (quoting is Quoting.NONE or nests) and self._skip('"'):
                self._until('"', Quoting.DOUBLE)
                self._close('"', '"', first)
            elif self._skip("`"):
                self._backticks(quoted='"' in ends)
            elif self._skip("$$") or self._arithmetic("$(("):
                pass
            elif self._skip("$("):
                outer, self._documents = self._documents, []
                self._enclosed("$(")
                self._documents = outer
            elif self._skip("${"):
                self._parameter(quoting)
            else:
                self._literal(self._take(_PLAIN), quoting)

    def _enclosed(self, opener: str) -> None:
        first = len(self.holes)
        if not self._list(")"):
            self._close(opener, ")", first)
        self._substituted.update(range(first, len(self.holes)))

    def _backticks(self, quoted: bool) -> None:
        """They take away one level of backslashes before their commands are read."""
        first, text = len(self.holes), self._take(re.compile(r"(?:\\[\s\S]|[^`])*"))
        inner = Script(re.sub(r'\\([\\$`"])' if quoted else r"\\([\\$`])", r"\1", text))
        if inner.edits:
            _refuse(inner.holes, "is in backticks with a quoted here-document. Use $(…) instead")
        self.holes += inner.holes
        self.commands += inner.commands
        self._substituted.update(range(first, len(self.holes)))
        self._close("`", "`", first)

    def _arithmetic(self, opener: str) -> bool:
        """False if it is not there, or is a subshell that begins with another."""
        if not self._text.startswith(opener, self._at):
            return False
        start, depth = self._at + len(opener), 0
        for found in re.compile("[()]").finditer(self._text, start):
            if (depth := depth + (1 if found[0] == "(" else -1)) < 0:
                if not self._text.startswith("))", found.start()):
                    return False
                first, self._at = len(self.holes), found.end() + 1
                self._within(slice(start, found.start()))
                for hole in self._own(first):
                    hole.counted = True
                return True
        return False

    def _parameter(self, quoting: Quoting) -> None:
        first, found = len(self.holes), _PARAMETER.match(self._text, self._at)
        self._literal(self._take(_PARAMETER), Quoting.DOUBLE)
        use, rest = found["use"] if found else "", len(self.holes)
        # Quotes around the whole do not keep a pattern's characters from being special.
        is_pattern = use in ("#", "%", "/", "^", ",")
        inside = Quoting.NONE if is_pattern else Quoting.DOUBLE if use == ":" else quoting
        self._until("}", inside, nests=True)
        for hole in self.holes[first:rest] + (self._own(rest) if use == ":" else []):
            hole.counted = True
        for hole in self._own(rest) if use.endswith("=") and quoting is Quoting.NONE else []:
            hole.splits = True
        if not use:
            _refuse(self.holes[rest:], "cannot be the name of a variable")
        self._close("${", "}", first)

    def _close(self, opener: str, closer: str, first: int) -> None:
        if not self._skip(closer):
            _refuse(self.holes[first:], f"comes after a {opener} that is never closed")

    def _literal(self, text: str, quoting: Quoting) -> None:
        self.holes += (Hole(quoting) for _ in range(text.count(HOLE)))

    def _skip(self, expected: str) -> bool:
        found = self._text.startswith(expected, self._at)
        self._at += found * len(expected)
        return found

    def _take(self, pattern: re.Pattern[str]) -> str:
        taken = found[0] if (found := pattern.match(self._text, self._at)) else ""
        self._at += len(taken)
        return taken


def _refuse(holes: list[Hole], trouble: str) -> None:
    for hole in holes:
        hole.trouble = hole.trouble or trouble
