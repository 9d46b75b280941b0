"""Fills in a shell script so that values stay data.

No quoting is right in every part of a script, so each value goes into a variable at the top, and
only the variable's name goes where the reference stood. The scan below merely chooses the quotes
around that name: if it misreads a script, a value comes out wrong, but is still not run.
"""

import re
import shlex
from collections.abc import Iterator
from typing import NamedTuple

from . import interpolation
from .interpolation import PARAMS, Reference, Scopes

# Stands for a reference during the scan. A template cannot hold one.
_HOLE = "\0"
_TOKEN = re.compile(
    r"""<<<|<<(?P<dash>-?)[ \t]*(?P<quote>['"\\]?)(?P<end>[\w.-]+)['"]??(?=[\s;|&<>)]|$)"""
    r"|\\[^\0]|\$\(\(|\$\(|\w+|.",
    re.DOTALL,
)
_CLOSERS = {'"': '"', "`": "`", "(": ")", "$(": ")", "$((": ")"}
_BEFORE_A_COMMAND = {"if", "then", "elif", "else", "do", "while", "until", "exec", "!", "{"}
# How a variable is written in the open, within single quotes, and where it is not split anyway.
_BARE, _SINGLE, _DOUBLE = '"${%s}"', "'\"${%s}\"'", "${%s}"


class _Piece(NamedTuple):
    text: str
    form: str = _BARE
    first: bool = False
    """It begins a command."""
    alone: bool = False
    """It is a whole word, outside quotes."""


def fill(script: str, scopes: Scopes) -> str:
    """A param that is a whole command is the operator's own, and goes in as it is written."""
    variables: dict[Reference, str] = {}
    filled = []
    for part, piece in _scan(script):
        if isinstance(part, str):
            filled.append(part)
        elif part.scope == PARAMS and piece.first and piece.alone:
            filled.append(part.value(scopes))
        else:
            filled.append(piece.form % variables.setdefault(part, f"heeler_{len(variables) + 1}"))
    top = (f"{name}={shlex.quote(each.value(scopes))}\n" for each, name in variables.items())
    return "".join([*top, *filled])


def item_as_command(script: str) -> Reference | None:
    firsts = (part for part, piece in _scan(script) if piece.first and isinstance(part, Reference))
    return next((each for each in firsts if each.scope != PARAMS), None)


def _scan(script: str) -> Iterator[tuple[str | Reference, _Piece]]:
    parts = interpolation.parse(script)
    text = "".join(part if isinstance(part, str) else _HOLE for part in parts)
    references = (part for part in parts if isinstance(part, Reference))
    for piece in _pieces(text) if parts[1:] else [_Piece(text)]:
        for part in re.split(f"({_HOLE})", piece.text):
            yield next(references) if part == _HOLE else part, piece


def _pieces(text: str) -> Iterator[_Piece]:
    opened = [""]
    documents: list[re.Match[str]] = []
    at, begins = 0, True
    while found := _TOKEN.match(text, at):
        token, inside, start, at = found[0], opened[-1], at, found.end()
        form = _DOUBLE if inside in ('"', "$((") else _BARE
        first, begins = begins, False
        if token == _CLOSERS.get(inside):
            opened.pop()
        elif token == "$((" or (token, inside) == ("(", "$(("):
            opened += ["$(("] * token.count("(")
        elif token in ("$(", "`") or (token, form) == ("(", _BARE):
            opened.append(token)
            begins = True
        elif form == _DOUBLE:
            token, at = ("<", start + 1) if found["end"] else (token, at)
        elif token == '"':
            opened.append(token)
            begins = first
        elif token == "'":
            at = text.find("'", at) + 1 or len(text)
            token, form = text[start:at], _SINGLE
            first = first and token.startswith(f"'{_HOLE}")
        elif token == "#" and not text[start - 1 : start].strip(" \t\n;|&("):
            token = text[start:].partition("\n")[0]
            at, first = start + len(token), False
        elif found["end"]:
            documents.append(found)
            token = f"<<{found['dash']}{found['end']}"
        elif token == "\n" and documents:
            body, at = _documents(text, at, documents)
            token, form, first, begins, documents = token + body, _DOUBLE, False, True, []
        elif token in ("\n", ";", "|", "&", ")"):
            begins = text[start - 1 : at] not in (">&", "<&", ">|")
        else:
            begins = first and (token in (" ", "\t", "\\\n") or token in _BEFORE_A_COMMAND)
        ends_word = not text[at : at + 1].strip(" \t\n;|&)`")
        yield _Piece(token, form, first, form == _BARE and ends_word)


def _documents(text: str, at: int, openings: list[re.Match[str]]) -> tuple[str, int]:
    """Here-documents lose the quotes on their end marks, under which no variable is expanded."""
    bodies = []
    for opening in openings:
        indent = r"\t*" if opening["dash"] else ""
        mark = re.compile(rf"^{indent}{re.escape(opening['end'])}$\n?|\Z", re.MULTILINE)
        end = mark.search(text, at)
        assert end
        body, at = text[at : end.start()], end.end()
        bodies += [re.sub(r"[\\$`]", r"\\\g<0>", body) if opening["quote"] else body, end[0]]
    return "".join(bodies), at
