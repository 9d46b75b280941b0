"""A box over the cockpit, and the simplest kinds: a notice and a question."""

from collections.abc import Iterator
from typing import ClassVar, TypeVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.content import Content
from textual.screen import ModalScreen
from textual.widget import Widget
from textual.widgets import Input, Static

from ..widgets.lines import printable

Answer = TypeVar("Answer")


class Dialog(ModalScreen[Answer | None]):
    """Answers None if it is cancelled."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape,ctrl+c", "cancel", priority=True),
        Binding("pagedown", "read(1)", priority=True),
        Binding("pageup", "read(-1)", priority=True),
    ]

    def __init__(self, heading: str, keys: str, escape: str = "cancel") -> None:
        super().__init__()
        self._heading = heading
        self._keys = " · ".join(filter(None, (keys, f"esc {escape}")))

    def fields(self) -> Iterator[Widget]:
        raise NotImplementedError

    def compose(self) -> ComposeResult:
        box = Vertical(*self.fields(), classes="dialog")
        # A plain string would be read as markup.
        box.border_title = Content(printable(self._heading))
        box.border_subtitle = Content(self._keys)
        yield box

    def on_mount(self) -> None:
        # At once, not after the first paint, or keys typed ahead would be lost.
        self.set_focus(self.first_field())

    def first_field(self) -> Widget | None:
        return next(iter(self.query("Input, TextArea, Choice")), None)

    def answer(self, answer: Answer | None) -> None:
        # A repeated key may arrive after the first has closed the dialog.
        if self.is_active:
            self.dismiss(answer)

    def action_read(self, direction: int) -> None:
        box = self.query_one(".dialog")
        box.scroll_relative(y=direction * box.size.height // 2, animate=False)

    def action_cancel(self) -> None:
        self.answer(None)


class Notice(Dialog[None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("enter,q", "cancel", priority=True)]

    def __init__(self, heading: str, lines: list[str]) -> None:
        super().__init__(heading, "", "close")
        self._lines = lines

    def fields(self) -> Iterator[Widget]:
        yield Static(Content("\n".join(map(printable, self._lines))))


class Question(Dialog[str]):
    """Answers with the note, which is empty if none was asked for or given."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("enter,y", "agree"), Binding("n", "cancel")]

    def __init__(
        self, verb: str, name: str, lines: list[str], note: str | None = None, *, to_type: str = ""
    ) -> None:
        """For what cannot be undone, nothing counts as agreeing but `to_type`, typed."""
        super().__init__(f"{verb} {name}?", f"enter {verb.lower()}")
        self._lines = [*lines, "", f"Type {to_type} to go on."] if to_type else lines
        self._note = note or (to_type and " ")
        self._to_type = to_type

    def fields(self) -> Iterator[Widget]:
        yield Static(Content("\n".join(map(printable, self._lines))))
        if self._note:
            yield Input(placeholder=self._note, compact=True, classes="note")

    def action_agree(self) -> None:
        if not self._to_type:
            self.answer("")

    def on_input_submitted(self, event: Input.Submitted) -> None:
        if self._to_type in ("", event.value.strip()):
            self.answer(event.value)
        else:
            self.app.bell()
