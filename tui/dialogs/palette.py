"""Finds one of many things by name: above all an action, a plan, a step or a run.

Textual's command palette searches in the background, so an enter that is typed ahead would meet
an older list. This one matches at once, and can show why an action is refused.
"""

from collections.abc import Callable, Iterator
from typing import Any, ClassVar, Generic, NamedTuple

from textual import events
from textual.binding import Binding, BindingType
from textual.strip import Strip
from textual.widget import Widget
from textual.widgets import Input

from ..appearance import styles
from ..widgets.canvas import Canvas
from ..widgets.lines import line
from .dialog import Answer, Dialog

_PAUSE_IN_TYPING = 0.15


class Item(NamedTuple, Generic[Answer]):
    target: Answer
    name: str
    description: str
    key: str = ""
    available: bool = True


def matching(everything: list[Item[Answer]], query: str) -> list[Item[Answer]]:
    """Those with every word of the query. A match in the name comes first."""
    # Commands address a step as PLAN/STEP, and its description names the plan.
    words = query.casefold().replace("/", " ").split()
    query = query.casefold().rpartition("/")[2].strip()
    found = [
        item
        for item in everything
        if all(word in f"{item.name} {item.description}".casefold() for word in words)
    ]
    return sorted(
        found,
        key=lambda item: (
            (name := item.name.casefold()) != query,
            not name.startswith(query),
            query not in name,
        ),
    )


class Matches(Canvas):
    def __init__(self, found: list[Item[Any]]) -> None:
        super().__init__()
        self.found = found
        self.at = 0

    def draw(self, width: int, height: int) -> list[Strip]:
        if not self.found:
            return [line(width, [(" Nothing matches.", styles.QUIET)])]
        top = self.at // height * height
        strips: list[Strip] = []
        for at, item in enumerate(self.found[top : top + height], top):
            usual = (
                (styles.STRONG, styles.PLAIN, styles.ACCENT)
                if item.available
                else [styles.QUIET] * 3
            )
            name, rest, key = [styles.SELECTED] * 3 if at == self.at else usual
            left = [(f" {item.name:14} ", name), (item.description, rest)]
            strips.append(line(width, left, [(f" {item.key} ", key)], (" ", rest)))
        return strips

    def on_click(self, event: events.Click) -> None:
        self.at = min(self.at - self.at % self.size.height + event.y, max(0, len(self.found) - 1))
        self.redraw()


class Palette(Dialog[Answer]):
    """Answers with the target of the item that is chosen."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("down,ctrl+n,tab", "move(1)"),
        Binding("up,ctrl+p", "move(-1)"),
    ]

    def __init__(
        self,
        heading: str,
        prompt: str,
        everything: list[Item[Answer]],
        more: Callable[[str, Callable[[list[Item[Answer]]], None]], None] | None = None,
    ) -> None:
        """`more` looks further for a query. What it finds comes last, so that no choice moves."""
        super().__init__(heading, "enter choose · ↑ ↓ move")
        self._prompt = prompt
        self._more = more
        self._everything = everything
        self._matches = Matches(self._everything)
        self._matches.styles.height = max(1, min(14, len(everything)))

    def fields(self) -> Iterator[Widget]:
        yield Input(placeholder=self._prompt, compact=True)
        yield self._matches

    def on_input_changed(self, event: Input.Changed) -> None:
        self._matches.found, self._matches.at = matching(self._everything, event.value), 0
        self._matches.redraw()
        found, more = self._matches.found, self._more

        def add(items: list[Item[Answer]]) -> None:
            if self._matches.found is found and self.is_attached:
                found.extend(items)
                self._matches.redraw()

        def look_further() -> None:
            if more and self._matches.found is found:
                more(event.value, add)

        self.set_timer(_PAUSE_IN_TYPING, look_further)

    def on_input_submitted(self) -> None:
        if self._matches.found:
            self.answer(self._matches.found[self._matches.at].target)

    def action_move(self, step: int) -> None:
        self._matches.at = (self._matches.at + step) % max(1, len(self._matches.found))
        self._matches.redraw()
