"""Prints an answer whose texts may be too long for memory, fetching them a piece at a time.

A mark stands for each such text while the answer is rendered. Only where a mark comes out is its
text fetched, so a listing that shows no result costs nothing for it.
"""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

from msgspec import UNSET
from msgspec.structs import replace

from ...supervisor.api import views
from ...supervisor.api.client import Client
from ...supervisor.api.parts import result_pieces

_View = TypeVar("_View", bound=views.View)


class LongTexts:
    def __init__(self) -> None:
        self._prefix = os.urandom(16).hex()
        self._texts: list[Iterable[str]] = []

    def mark(self, pieces: Iterable[str]) -> str:
        self._texts.append(pieces)
        return f"{self._prefix}-{len(self._texts) - 1}-"

    def marked(self, view: _View, client: Callable[[], Client]) -> _View:
        """With a mark for each result that the supervisor has cut short."""
        changes: dict[str, Any] = {}
        match view:
            case views.RunView(cut=True, id=run) | views.ResultView(cut=True, run=run):
                pieces = result_pieces(client(), run, view.turn)
                changes = {"result": self.mark(pieces), "cut": UNSET}
            case views.RunList(runs=runs):
                changes = {"runs": [self.marked(each, client) for each in runs]}
            case _:
                pass
        return replace(view, **changes) if changes else view

    def filled(self, output: str, written: Callable[[str], str] = str) -> Iterator[str]:
        """`written` gives a piece of a text as it must stand in this output."""
        for at, part in enumerate(re.split(rf"{self._prefix}-(\d+)-", output)):
            yield from map(written, self._texts[int(part)]) if at % 2 else [part]
