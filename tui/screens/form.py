"""A dialog whose fields make an operation."""

from collections.abc import Callable, Iterator, Mapping
from typing import ClassVar

from textual import events
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.content import Content
from textual.message import Message
from textual.widget import Widget
from textual.widgets import Label, Static, TextArea

from ...recovery.errors import HeelerError
from ...supervisor.api.declaration import Operation
from ..link import Link
from ..widgets.lines import printable
from ..widgets.panel import Panel
from .consent import with_consent
from .dialog import Answer, Dialog


class Choice(Widget, can_focus=True):
    """One of a few words, all in view."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("right,l,space", "step(1)"),
        Binding("left,h", "step(-1)"),
    ]

    def __init__(self, options: list[str], value: str) -> None:
        super().__init__()
        self._options = options
        self.value = value

    def render(self) -> Content:
        return Content("  ").join(
            Content.styled(
                f"●\u00a0{printable(option)}", "bold reverse" if self.has_focus else "bold"
            )
            if option == self.value
            else Content.styled(f"○\u00a0{printable(option)}", "dim")
            for option in self._options
        )

    def action_step(self, step: int) -> None:
        self.value = self._options[(self._options.index(self.value) + step) % len(self._options)]
        self.refresh()

    def on_click(self) -> None:
        self.action_step(1)


class Task(TextArea):
    """Several lines, in which enter submits the form."""

    class Submitted(Message):
        pass

    def __init__(self, prompt: str, text: str = "", *, short: bool = False) -> None:
        placeholder = f"{prompt} ctrl+j starts a new line."
        super().__init__(text, compact=True, highlight_cursor_line=False, placeholder=placeholder)
        self.set_class(short, "short")
        self.cursor_location = self.document.end

    def on_key(self, event: events.Key) -> None:
        if event.key in ("enter", "shift+enter", "alt+enter", "ctrl+j"):
            event.stop()
            event.prevent_default()
            self.post_message(self.Submitted()) if event.key == "enter" else self.insert("\n")


class Form(Dialog[Answer]):
    """Stays open until its operation has succeeded, so that a refusal costs no typing."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "submit"),
        Binding("pagedown", "read(1)", priority=True),
        Binding("pageup", "read(-1)", priority=True),
    ]

    def __init__(
        self,
        heading: str,
        verb: str,
        link: Link,
        fields: Mapping[str, Widget],
        operation: Callable[[], Operation[Answer]],
        note: str = "",
        above: Panel | None = None,
    ) -> None:
        keys = [f"enter {verb}", *["tab next field"] * (len(fields) > 1)]
        keys += ["← → choose"] * any(isinstance(field, Choice) for field in fields.values())
        super().__init__(heading, " · ".join(keys))
        self._link = link
        self._above = above
        self._fields = fields
        self._operation = operation
        self._asking = False
        self._status = Static(Content.styled(printable(note), "dim"), classes="status")

    def fields(self) -> Iterator[Widget]:
        if self._above is not None:
            yield self._above
        for label, field in self._fields.items():
            yield Horizontal(Label(Content(label)), field, classes="field")
        yield self._status

    def on_input_submitted(self) -> None:
        self.action_submit()

    def on_task_submitted(self) -> None:
        self.action_submit()

    def action_submit(self) -> None:
        if not self._asking:
            self._asking = True
            self._status.update("Working…")
            operation = self._operation()
            with_consent(self.app, self._link, self._heading, operation, self.answer, self._refused)

    def action_read(self, direction: int) -> None:
        if self._above is not None:
            self._above.read(direction)

    def _refused(self, error: HeelerError | None) -> None:
        self._asking = False
        lines = [problem for _, problem in error.problems] if error else []
        if error and not lines:
            lines = f"{error.message} {error.next or ''}".splitlines()
        self._status.update(Content.styled("\n".join(map(printable, lines)), "ansi_red"))
