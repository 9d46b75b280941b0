"""What a command has printed, to read, to copy or to take to an editor."""

from functools import cache
from typing import ClassVar

from textual.binding import Binding, BindingType

from ...recovery.errors import HeelerError
from .. import editor, looks
from ..widgets.lines import wrap
from .pager import Pager, Rows


class Printout(Pager):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("y", "copy"), Binding(editor.KEY, "editor")]

    def __init__(self, command: str, text: str) -> None:
        @cache
        def rows(width: int) -> Rows:
            parts = (part for line in text.split("\n") for part in wrap(line, width - 2))
            return [[], *([(f" {part}", looks.PLAIN)] for part in parts)]

        title = [(f" heeler {command} ", looks.SELECTED)]
        super().__init__(title, rows, ("y", "copy"), (editor.KEY, "editor"))
        self._text = text

    def action_copy(self) -> None:
        self.app.copy_to_clipboard(f"{self._text}\n")
        self.notify("Copied.", severity="warning", timeout=2)

    def action_editor(self) -> None:
        """From which it can be saved anywhere."""
        try:
            editor.edit_text(self.app, f"{self._text}\n", ".txt")
        except HeelerError as error:
            self.notify(error.in_full, severity="error", markup=False)
