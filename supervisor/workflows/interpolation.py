"""Finds `${scope.name}` in a template's text, and fills it in, in one pass."""

import re
from collections import Counter
from collections.abc import Mapping
from typing import Any, NamedTuple

from .values import as_text

PARAMS = "params"

Scopes = Mapping[str, Mapping[str, Any]]

# Without a dot after a plain name it is the shell's, as in `${HOME}` and `${file%.txt}`.
_MARK = re.compile(r"\$\$\{|\$\{\s*+([\w-]++)\.([^${}]*+)\}")


class Reference(NamedTuple):
    scope: str
    name: str

    def __str__(self) -> str:
        return f"${{{self.scope}.{self.name}}}"

    def value(self, scopes: Scopes) -> str:
        return as_text(scopes[self.scope][self.name])


def parse(text: str) -> list[str | Reference]:
    """Plain text and references by turns, with text at both ends. `$${` is a plain `${`."""
    parts: list[str | Reference] = []
    plain, at = [], 0
    for found in _MARK.finditer(text):
        plain.append(text[at : found.start()])
        at = found.end()
        if found[1]:
            parts += ["".join(plain), Reference(found[1], found[2].strip())]
            plain = []
        else:
            plain.append("${")
    return [*parts, "".join([*plain, text[at:]])]


def references(text: str) -> list[Reference]:
    return [part for part in parse(text) if isinstance(part, Reference)]


def filled_length(text: str, scopes: Scopes) -> int:
    """Without filling it in, which a long value that is used often could make enormous."""
    return sum(
        times * len(part if isinstance(part, str) else part.value(scopes))
        for part, times in Counter(parse(text)).items()
    )


def fill(text: str, scopes: Scopes) -> str:
    return "".join(part if isinstance(part, str) else part.value(scopes) for part in parse(text))
