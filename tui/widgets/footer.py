"""The footer, which offers the keys that can act just now, and the banner above it.

Textual's footer lists bindings, which the main screens do not have, and it cannot give way to a
message.
"""

from collections.abc import Callable
from typing import Generic

from textual import events
from textual.geometry import Size
from textual.strip import Strip

from ..appearance import styles
from ..keymap import Action, Keymap, Target
from ..state.selection import Selection
from .canvas import Canvas
from .lines import PHONE_COLUMNS, Span, line, printable, width_of, wrap


class Banner(Canvas):
    """Says what is wrong with the connection, or what a guide has to say."""

    def __init__(self) -> None:
        super().__init__()
        self._said: Span = ("", styles.PLAIN)
        self.display = False

    def say(self, said: Span) -> None:
        if said != self._said:
            self._said, self.display = said, bool(said[0])
            self.refresh(layout=True)
            self.redraw()

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return len(wrap(self._said[0], width - 3))

    def draw(self, width: int, height: int) -> list[Strip]:
        text, style = self._said
        return [
            line(width, [("▌ ", style), (part, styles.PLAIN if at else style)])
            for at, part in enumerate(wrap(text, width - 3))
        ]


class Footer(Canvas, Generic[Target]):
    def __init__(
        self,
        selection: Selection,
        keymap: Keymap[Target],
        screen: Target,
        perform: Callable[[Action[Target]], None],
    ) -> None:
        super().__init__()
        self._selection = selection
        self._target = screen
        self._keymap = keymap
        self._perform = perform
        self._always = [
            each for each in (keymap.actions["help"], keymap.actions["quit"]) if each.keys
        ]
        self._offers = sorted(keymap.actions.values(), key=lambda action: not action.leads)
        self._starts: list[tuple[int, Action[Target] | None]] = []
        """The column at which each hint, or gap, begins."""
        self._flash = ""
        self.unsent = ""
        """Why keys do not reach the pane that has the keyboard, if they do not."""

    def flash(self, message: str) -> None:
        """Show a message in place of the keys, for a while or until it is replaced."""
        if 0 < self.size.width < min(PHONE_COLUMNS, len(message) + 1):
            self.app.notify(printable(message), severity="warning", markup=False)
            message = ""
        if message != self._flash:
            self._flash = message
            self.redraw()
            if message:
                self.set_timer(5, lambda: self._flash == message and self.flash(""))

    def draw(self, width: int, height: int) -> list[Strip]:
        selection, self._starts = self._selection, []
        # Another screen may still be closing when a pane of the cockpit gets the keyboard.
        if selection.typing and "come_back" in self._keymap.actions:
            self._starts = [(0, self._keymap.actions["come_back"])]
            return [self._typing(width, selection.typing)]
        if selection.filtering:
            keys = hints(("enter", "keep"), ("esc", "clear"))
            what = " Type part of a name, a status, an agent or a repository."
            return [line(width, [(what, styles.PLAIN)], keys)]
        if self._flash:
            return [line(width, [(f" {self._flash}", styles.ATTENTION)])]
        left: list[Span] = []
        always = self._always[:1] if width < PHONE_COLUMNS else self._always
        room = width - sum(width_of(self._hint(action)) for action in always)
        for action in self._offers:
            if action.offered(self._target) and width_of([*left, *self._hint(action)]) < room:
                self._starts.append((width_of(left), action))
                left += self._hint(action)
        self._starts.append((width_of(left), None))
        right: list[Span] = []
        for action in always:
            self._starts.append((room + width_of(right), action))
            right += self._hint(action)
        return [line(width, left, right)]

    def on_click(self, event: events.Click) -> None:
        before = [action for start, action in self._starts if start <= event.x]
        if before and before[-1]:
            self._perform(before[-1])

    def _hint(self, action: Action[Target]) -> list[Span]:
        word = action.hint_now(self._target) or action.hint or action.id
        return hints((self._keymap.key(action.id), word))

    def _typing(self, width: int, run_id: str) -> Strip:
        run = self._selection.overview.runs.get(run_id)
        name = (run.step or run.label) if run else "It"
        if run and run.state.live and self.unsent:
            left = [(" NOT SENT ", styles.BAD + styles.REVERSE), (f" {self.unsent}", styles.PLAIN)]
        elif run and run.state.live:
            left = [
                (" TYPING ", styles.TYPING + styles.REVERSE),
                (f" Every key goes to {name}.", styles.PLAIN),
            ]
        else:
            # Giving the keyboard back unasked would turn the rest of a sentence into commands.
            left = [
                (" ENDED ", styles.ATTENTION + styles.REVERSE),
                (f" {name} takes no more keys.", styles.PLAIN),
            ]
        return line(width, left, hints((self._keymap.key("come_back"), "comes back")))


def hints(*pairs: tuple[str, str]) -> list[Span]:
    return [
        span
        for key, meaning in pairs
        for span in ((f" {key}", styles.ACCENT), (f" {meaning} ", styles.PLAIN))
    ]
