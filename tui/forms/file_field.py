"""A field that names a file, and lists those that what is typed could mean."""

import os
from contextlib import suppress
from pathlib import Path
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.content import Content
from textual.widgets import Input, Static

from ...recovery.errors import BadInput
from ...supervisor.api.declaration import Upload
from ...supervisor.api.operations import FindFiles
from ...supervisor.api.views import FileList
from ...supervisor.api.wire import read_upload
from ..connection import Connection
from ..terminal import editor
from ..widgets.lines import printable
from .fields import entry

_LISTED = 6


class FileField(Vertical):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("down,ctrl+n", "move(1)"),
        Binding("up,ctrl+p", "move(-1)"),
    ]

    def __init__(
        self, connection: Connection, placeholder: str, find: FindFiles | None = None
    ) -> None:
        """What `find` finds is offered before anything is typed."""
        super().__init__()
        self._connection = connection
        self._find = find
        self._input, self._list = entry(placeholder), Static()
        self._found: list[str] = []
        self._matches: list[str] = []
        self._at: int | None = None
        """None is chosen until the operator has moved to it, since a plan runs at once."""

    @property
    def value(self) -> str:
        return self._input.value.strip() if self._at is None else self._matches[self._at]

    def upload(self) -> Upload:
        if not self.value:
            raise BadInput("usage", "Type a file's path, or choose one with ↓.")
        if not (path := self._path(self.value)).is_file():
            raise BadInput("unreadable_file", f"There is no file {path}.")
        with path.open("rb") as file:
            return read_upload(self.value, file)

    def open_editor(self) -> None:
        if not self.value:
            raise BadInput("usage", "Name the file to edit first. It need not exist.")
        editor.edit_file(self.app, self._path(self.value))

    def compose(self) -> ComposeResult:
        yield from (self._input, self._list)

    def on_mount(self) -> None:
        def found(answer: FileList) -> None:
            self._found = answer.files
            if self._at is None:
                self._match()

        self._show()
        if self._find:
            self._connection.look_up(self._find, found, lambda error: None)

    def on_input_changed(self) -> None:
        self._match()

    def on_input_submitted(self, event: Input.Submitted) -> None:
        """What is no file yet is completed, not submitted."""
        typed = self._input.value.strip()
        partial = self._at is None and typed and not os.path.isfile(self._path(typed))  # noqa: PTH113
        if self._matches and (partial or self.value.endswith("/")):
            event.stop()
            self._input.value = self._matches[self._at or 0]
            self._input.action_end()

    def action_move(self, step: int) -> None:
        if self._matches:
            start = min(0, -step) if self._at is None else self._at
            self._at = (start + step) % len(self._matches)
            self._show()

    def _path(self, name: str) -> Path:
        return self._connection.folder / os.path.expanduser(name)  # noqa: PTH111

    def _match(self) -> None:
        typed = self._input.value.strip()
        folder, slash, start = typed.rpartition("/")
        matches = [name for name in self._found if typed.casefold() in name.casefold()]
        with suppress(OSError, ValueError), os.scandir(self._path(folder + slash)) as listing:
            near = (each for each in listing if typed and each.name.startswith(start))
            shown = (each for each in near if start or not each.name.startswith("."))
            matches += sorted(f"{folder}{slash}{each.name}{'/' * each.is_dir()}" for each in shown)
        self._matches, self._at = [*dict.fromkeys(matches)], None
        self._show()

    def _show(self) -> None:
        top = (self._at or 0) // _LISTED * _LISTED
        rows = [
            Content.styled(printable(name), "bold reverse" if at == self._at else "dim")
            for at, name in enumerate(self._matches[top : top + _LISTED], top)
        ]
        if more := len(self._matches[top + _LISTED :]):
            rows.append(Content.styled(f"and {more} more", "dim"))
        self._list.display = bool(rows)
        self._list.update(Content("\n").join(rows))
