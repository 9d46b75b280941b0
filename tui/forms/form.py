"""A dialog whose fields make an operation."""

from collections.abc import Callable, Iterator, Mapping
from typing import ClassVar

from rich.cells import cell_len
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.content import Content
from textual.widget import Widget
from textual.widgets import Label, Static

from ...recovery.errors import HeelerError, explain
from ...supervisor.api.declaration import Operation
from ..dialogs.consent import Caller, with_consent
from ..dialogs.dialog import Answer, Dialog
from ..terminal import editor
from ..terminal.typeahead import Typed, drop_typeahead
from ..widgets.lines import printable
from ..widgets.panel import Panel
from .fields import Choice, Task
from .file_field import FileField

_WIDEST_LABEL = 24
_WORTH_KEEPING = 80
"""Characters that one slip of esc must not cost."""


class Form(Dialog[Answer]):
    """Stays open until its operation has succeeded, so that a refusal costs no typing."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "submit"),
        Binding(editor.KEY, "editor", priority=True),
    ]

    def __init__(
        self,
        heading: str,
        verb: str,
        connection: Caller,
        fields: Mapping[str, Widget],
        operation: Callable[[], Operation[Answer]],
        note: str = "",
        above: Panel | None = None,
        first: Widget | None = None,
    ) -> None:
        """`operation` may itself refuse what is in the fields. Typing begins in `first`."""
        self._editable = [each for each in fields.values() if isinstance(each, Task | FileField)]
        keys = [f"enter {verb}", *["tab next"] * (len(fields) > 1)]
        keys += ["← → choose"] * any(isinstance(field, Choice) for field in fields.values())
        keys += [f"{editor.KEY} editor"] * bool(self._editable)
        super().__init__(heading, " · ".join(keys))
        self._connection = connection
        self._above = above
        self._first = first
        self._fields = fields
        self._operation = operation
        self._asking = False
        self._warned: object = None
        self._note = Content.styled("\n".join(map(printable, note.splitlines())), "dim")
        self._status = Static(self._note, classes="status")
        self._status.display = bool(note)

    def fields(self) -> Iterator[Widget]:
        if self._above is not None:
            yield self._above
        width = min(_WIDEST_LABEL, max(map(cell_len, ["Profile", *self._fields])) + 2)
        for name, field in self._fields.items():
            label = Label(Content(printable(name)))
            label.styles.width = width
            yield Horizontal(label, field, classes="field")
        yield self._status

    def first_field(self) -> Widget | None:
        return self._first if self._first and self._first.can_focus else super().first_field()

    def holds(self, typed: Typed) -> bool:
        return self._asking

    def on_input_submitted(self) -> None:
        self.action_submit()

    def on_task_submitted(self) -> None:
        self.action_submit()

    def action_submit(self) -> None:
        if self._asking:
            return
        try:
            operation = self._operation()
        except (HeelerError, OSError, ValueError) as error:
            self._refused(explain(error))
            return
        self._asking = True
        self._say(Content("Working…"))
        with_consent(
            self.app, self._connection, self._heading, operation, self.answer, self._refused
        )

    def action_cancel(self) -> None:
        tasks = (each for each in self._editable if isinstance(each, Task))
        written = [t.text for t in tasks if len(t.text) > _WORTH_KEEPING and t.text != t.began_with]
        if written and written != self._warned and not self._asking:
            self._warned = written
            self._say(Content.styled("Press esc again to lose what you wrote.", "bold ansi_yellow"))
        else:
            super().action_cancel()

    def action_editor(self) -> None:
        """On the field that has the focus, or else the first that takes one."""
        focused = (each for each in self._editable if each.has_focus_within or each.has_focus)
        if self._editable:
            try:
                next(focused, self._editable[0]).open_editor()
            except HeelerError as error:
                self._complain(error)

    def action_read(self, direction: int) -> None:
        if self._above is not None:
            self._above.read(direction)
        else:
            super().action_read(direction)

    def _refused(self, error: HeelerError | None) -> None:
        self._asking = False
        self._complain(error) if error else self._say(self._note)

    def _complain(self, error: HeelerError) -> None:
        drop_typeahead(self.app)
        # The lines of a file that the form made up would mean nothing.
        real = any(isinstance(each, FileField) for each in self._editable)
        lines = [f"Line {line}: " * real + problem for line, problem in error.problems]
        lines = lines or error.in_full.splitlines()
        self._say(Content.styled("\n".join(map(printable, lines)), "ansi_red"))

    def _say(self, words: Content) -> None:
        self._status.display = bool(words)
        self._status.update(words)
        self.call_after_refresh(self._status.scroll_visible, animate=False)
