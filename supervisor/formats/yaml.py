"""Reads YAML or JSON into nodes that keep their line and their text exactly as written.

Nothing is guessed to be a number or a truth value, so `name: no` and `name: 1.10` stay names.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from operator import itemgetter
from typing import Any

import yaml

from ...recovery.errors import BadInput
from .. import text

_DEEPEST = 20
_MOST_NODES = 500_000
MOST_TEXT = 64 * 2**20
"""That a file may stand for, once its aliases or references are filled in."""
_MOST_PROBLEMS = 200
_LONGEST_PROBLEM = 1000
_NULLS = ("", "~", "null", "Null", "NULL")
_CUT_SHORT = re.compile(r" (#\w\S{0,20})")


@dataclass(frozen=True, slots=True)
class Node:
    line: int
    value: "str | list[Node] | dict[str, Node] | None"

    def plain(self) -> Any:
        """Without the lines."""
        if isinstance(self.value, dict):
            return {key: each.plain() for key, each in self.value.items()}
        return [each.plain() for each in self.value] if isinstance(self.value, list) else self.value


class Problems:
    """Collects everything that is wrong with one file."""

    def __init__(self, file: str) -> None:
        self._file = file
        self._found: list[tuple[int, str]] = []
        self.doubts: list[tuple[int, str]] = []
        """What is no reason to refuse the file, but may explain a problem that is."""

    def __len__(self) -> int:
        return len(self._found)

    def add(self, line: int, problem: str) -> None:
        self._found.append((line, problem))

    def warnings(self) -> tuple[str, ...]:
        return tuple(f"{self._file}:{line}: {doubt}" for line, doubt in _abridged(self.doubts))

    def error(self) -> BadInput:
        doubts = [(line, f"Warning: {doubt}") for line, doubt in _abridged(self.doubts)]
        found = tuple(sorted([*_abridged(self._found), *doubts], key=itemgetter(0)))
        lines = (f"{self._file}:{line}: {problem}" for line, problem in found)
        return BadInput("invalid_file", "\n".join(lines), problems=found)


def _abridged(problems: list[tuple[int, str]]) -> list[tuple[int, str]]:
    """In the file's order, and no more than somebody would read."""
    every, half = sorted(dict.fromkeys(problems), key=itemgetter(0)), _LONGEST_PROBLEM // 2
    shown = [
        (line, f"{words[:half]}…{words[-half:]}" if len(words) > _LONGEST_PROBLEM else words)
        for line, words in every[:_MOST_PROBLEMS]
    ]
    if rest := every[_MOST_PROBLEMS:]:
        shown.append((rest[0][0], f"There are {len(rest):,} more from here on."))
    return shown


def parse(name: str, data: bytes, problems: Problems, *, anchors: bool = True) -> Node:
    source = text.decode(name, data)
    if source.lstrip().startswith("{"):
        # JSON writes an emoji as two escapes, which YAML does not accept.
        source = re.sub(r"(?i)\\\\|\\u(d[89ab]\w\w)\\u(d[c-f]\w\w)", _joined_escape, source)
        # JSON may hold these as they are, which YAML refuses or takes for line breaks.
        source = re.sub(r"[\x7f-\x9f\u2028\u2029]", lambda raw: f"\\u{ord(raw[0]):04x}", source)
    lines = re.split(r"[\n\r\x85\u2028\u2029]", source)
    try:
        return _Builder(lines, problems, anchors).document(yaml.parse(source, yaml.CSafeLoader))
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        begun = error.context_mark.line + 1 if error.context_mark else line
        since = f" ({error.context}, from line {begun})" if begun != line else ""
        hint = _hint("".join(lines[line - 1 : line]), error.problem or "")
        for at in (at for at in range(1, line + 1) if ":\xa0" in "".join(lines[at - 1 : at])):
            problems.doubts.append((at, "The space after `:` is a no-break space. Type it again."))
        problems.add(line, f"Not valid YAML: {error.problem}{since}.{hint}")
    except yaml.reader.ReaderError as error:
        line = source.encode().count(b"\n", 0, error.position) + 1
        problems.add(line, "Not valid YAML: there is a control character.")
    raise problems.error()


def _joined_escape(found: re.Match[str]) -> str:
    if not found[1]:
        return found[0]
    return bytes.fromhex(found[1] + found[2]).decode("utf-16-be")


def _hint(line: str, problem: str) -> str:
    if re.match(r" *\t", line):
        return " Indent with spaces, not tabs."
    if advice := text.paste_advice(line):
        return advice
    if "mapping values are not allowed" in problem:
        return " Put quotes around a value that has `: ` in it."
    return ""


class _Builder:
    def __init__(self, lines: list[str], problems: Problems, anchors: bool) -> None:
        self._allows_anchors = anchors
        self._lines = lines
        self._problems = problems
        self._anchors: dict[str, tuple[Node, int, int]] = {}
        # Both count an alias as everything that it stands for.
        self._nodes = 0
        self._text = 0

    def document(self, events: Iterator[yaml.Event]) -> Node:
        roots = [self._node(e, events, 0) for e in events if isinstance(e, yaml.NodeEvent)]
        filled = [root for root in roots if root.value is not None] or [Node(1, None)]
        for extra in filled[1:]:
            self._problems.add(extra.line, "A second document begins here; there can be only one.")
        return filled[0]

    def _refuse(self, line: int, problem: str) -> BadInput:
        self._problems.add(line, problem)
        return self._problems.error()

    def _node(self, event: yaml.NodeEvent, events: Iterator[yaml.Event], depth: int) -> Node:
        line = event.start_mark.line + 1 if event.start_mark else 1
        if depth > _DEEPEST:
            raise self._refuse(line, f"This is nested deeper than the limit of {_DEEPEST} levels.")
        if self._nodes > _MOST_NODES or self._text > MOST_TEXT:
            limits = f"{_MOST_NODES:,} values or {MOST_TEXT // 2**20} MB"
            what = "With its aliases, the file" if self._anchors else "The file"
            raise self._refuse(line, f"{what} is over the limit of {limits}.")
        if isinstance(event, yaml.AliasEvent):
            return self._alias(event.anchor or "", line)
        nodes_before, text_before = self._nodes, self._text
        self._nodes += 1
        if isinstance(event, yaml.ScalarEvent):
            self._text += len(event.value)
            self._check_text(event, line)
            node = Node(line, None if not event.style and event.value in _NULLS else event.value)
        else:
            items = []
            while isinstance(inner := next(events), yaml.NodeEvent):
                items.append(self._node(inner, events, depth + 1))
            is_list = isinstance(event, yaml.SequenceStartEvent)
            node = Node(line, items if is_list else self._mapping(items))
        if tag := getattr(event, "tag", None):
            self._problems.add(line, f"YAML reads `{tag}` as a tag. Put quotes around the value.")
        if event.anchor and not self._allows_anchors:
            self._problems.add(line, f"This file cannot have an anchor such as `&{event.anchor}`.")
        if event.anchor:
            self._anchors[event.anchor] = node, self._nodes - nodes_before, self._text - text_before
        return node

    def _check_text(self, event: yaml.ScalarEvent, line: int) -> None:
        if "\0" in event.value:
            self._problems.add(line, "There is a NUL character, which no program can be given.")
        # `prompt: Fix #12` would silently become "Fix".
        end = event.end_mark if event.value and not event.style else None
        if end and (cut := _CUT_SHORT.match(self._lines[end.line], end.column)):
            self._problems.add(
                end.line + 1,
                f"`{cut[1]}` begins a comment, which cuts the value short. "
                "Put quotes around the value, or a space after the `#`.",
            )

    def _alias(self, anchor: str, line: int) -> Node:
        if anchor not in self._anchors:
            raise self._refuse(line, f"The alias `*{anchor}` has no anchor before it.")
        node, nodes, size = self._anchors[anchor]
        self._nodes += nodes
        self._text += size
        return node

    def _mapping(self, items: list[Node]) -> dict[str, Node]:
        own: dict[str, Node] = {}
        merged: dict[str, Node] = {}
        for key, value in zip(items[::2], items[1::2], strict=True):
            if not isinstance(key.value, str):
                self._problems.add(key.line, "A key must be plain text.")
            elif key.value == "<<":
                for source in value.value if isinstance(value.value, list) else [value]:
                    if isinstance(source.value, dict):
                        merged |= {k: v for k, v in source.value.items() if k not in merged}
                    else:
                        self._problems.add(key.line, "`<<` takes a mapping.")
            elif key.value in own:
                first = own[key.value].line
                self._problems.add(key.line, f"`{key.value}` is already given on line {first}.")
            else:
                # A problem with a value is reported at its key, where people look for it.
                own[key.value] = Node(key.line, value.value)
        return merged | own
