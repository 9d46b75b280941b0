"""File scopes: whether two could name the same file, and which files lie outside one.

They are gitignore patterns, with two differences that keep `db/` and `web/` apart. A pattern with
no wildcard is anchored at the root. A last part with an extension names a file, unless the other
scope spells it as a folder.
"""

import fnmatch
import re
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from itertools import takewhile
from typing import NamedTuple

import pathspec

_TOKEN = re.compile(r"\\.|\*+|\[[!^]?+\]?+[^\]]*\]|.", re.DOTALL)
_ANY_FOLDERS = "**"
MOST_PATTERNS, _LONGEST = 500, 500
# A regular expression does the matching, and each wildcard multiplies its worst time.
_MOST_WILDCARDS = 6


class _Pattern(NamedTuple):
    parts: tuple[str, ...]
    names_a_file: bool
    plain: tuple[str, ...]
    """Its parts before the first that has a wildcard."""


def _anchored(pattern: str) -> str:
    negation, body = ("!", pattern[1:]) if pattern.startswith("!") else ("", pattern)
    if body.rstrip("/") == ".":
        return f"{negation}**"
    floats = "/" not in body.rstrip("/") and re.search(r"[*?]", body)
    return negation + ("**/" if floats else "/") + body.removeprefix("./").lstrip("/")


def outside(scope: Sequence[str], files: Iterable[str]) -> list[str]:
    # The last pattern that matches decides. In git, `!vendor/` would not undo an earlier `*.py`.
    spec = pathspec.PathSpec(pathspec.GitIgnoreSpec.from_lines(map(_anchored, scope)).patterns)
    return [file for file in files if not spec.match_file(file)]


def problem(pattern: str) -> str | None:
    if ".." in pattern.split("/") or not pattern.strip("!/"):
        return "it must name something inside the repository"
    if re.search(r"\\(?![*?\[\]!# \\])", pattern):
        return "separate folders with /"
    if len(pattern) > _LONGEST:
        return f"it is over {_LONGEST} characters long"
    if len(re.findall(r"\*+", pattern)) > _MOST_WILDCARDS:
        return f"it has more than {_MOST_WILDCARDS} wildcards"
    try:
        # Compiling is slow, and only a set or an escape can be malformed.
        outside([pattern] if re.search(r"[\[\\]", pattern) else [], [])
    except (ValueError, re.error):
        return "it is not a gitignore pattern"
    return None


@lru_cache(maxsize=4096)
def overlap(first: tuple[str, ...], second: tuple[str, ...]) -> tuple[str, str] | None:
    """A pattern of each that can match one file, whether or not that exists."""
    for one in (pattern for pattern in first if not pattern.startswith("!")):
        for other in (pattern for pattern in second if not pattern.startswith("!")):
            spared = _spares(first, other) or _spares(second, one)
            if not spared and _meet(_parsed(one), _parsed(other)):
                return one, other
    return None


def _spares(scope: Sequence[str], pattern: str) -> bool:
    """The scope's last words take out all that the pattern matches."""
    for own in reversed(scope):
        if not own.startswith("!"):
            return False
        taken, parts = _parsed(own[1:]).parts, _parsed(pattern).parts
        # `!*/` takes out folders, and `*` names files too.
        leaves_files = (
            own.endswith("/") and not pattern.endswith("/") and _parsed(pattern).plain != taken
        )
        if parts[: len(taken)] == taken and not (leaves_files and parts == taken):
            return True
    return False


@lru_cache(maxsize=4 * MOST_PATTERNS)
def _parsed(pattern: str) -> _Pattern:
    parts = [part for part in _anchored(pattern).split("/") if part]
    if parts[-1] == _ANY_FOLDERS:
        parts[-1] = "*"
    extension = re.search(r".\.[^.*]+$|^\.[^*]*\.", parts[-1]) and not pattern.endswith("/")
    plain = takewhile(lambda part: not re.search(r"[*?\[\\]", part), parts)
    return _Pattern(tuple(parts), bool(extension), tuple(plain))


def _meet(one: _Pattern, other: _Pattern) -> bool:
    # Most pairs part ways before any wildcard, and long scopes have many pairs.
    if any(mine != theirs for mine, theirs in zip(one.plain, other.plain, strict=False)):
        return False

    def accept(i: int, j: int) -> bool:
        return (i == len(one.parts) and _goes_on(other, j, one)) or (
            j == len(other.parts) and _goes_on(one, i, other)
        )

    return _walk(one.parts, other.parts, _ANY_FOLDERS, _names_meet, accept)


def _goes_on(rest: _Pattern, at: int, used_up: _Pattern) -> bool:
    """Whether what is left of a pattern can lie beneath one that has been used up."""
    if at == len(rest.parts) or not used_up.names_a_file:
        return True
    folder = rest.parts[at - 1] if at else "*"
    return "*" not in folder and _names_meet(folder, used_up.parts[-1])


def _names_meet(one: str, other: str) -> bool:
    first, second = (
        ["*" if token[0] == "*" else token for token in _TOKEN.findall(name)]
        for name in (one, other)
    )
    return _walk(first, second, "*", _characters_meet, lambda *at: at == (len(first), len(second)))


def _characters_meet(one: str, other: str) -> bool:
    """Two sets are taken to meet."""
    literal = [token[-1] for token in (one, other) if token != "?" and not token[1:].endswith("]")]
    wild = [token for token in (one, other) if token == "?" or token[1:].endswith("]")]
    if len(literal) == 2:
        return literal[0] == literal[1]
    return not literal or fnmatch.fnmatchcase(literal[0], wild[0].replace("[^", "[!"))


def _walk(
    one: Sequence[str],
    other: Sequence[str],
    star: str,
    meet: Callable[[str, str], bool],
    accept: Callable[[int, int], bool],
) -> bool:
    """Run two patterns side by side over every input at once."""
    seen, edge = {(0, 0)}, [(0, 0)]
    while edge:
        i, j = edge.pop()
        if accept(i, j):
            return True
        left, right = one[i] if i < len(one) else None, other[j] if j < len(other) else None
        steps = [(i + 1, j)] if left == star or (left and right == star) else []
        steps += [(i, j + 1)] if right == star or (right and left == star) else []
        if left and right and star not in (left, right) and meet(left, right):
            steps.append((i + 1, j + 1))
        edge += [step for step in steps if step not in seen]
        seen.update(steps)
    return False
