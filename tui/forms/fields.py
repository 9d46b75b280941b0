"""The kinds of field that forms are made of."""

from collections.abc import Sequence

from textual import events
from textual.containers import Horizontal
from textual.content import Content
from textual.geometry import Size
from textual.message import Message
from textual.suggester import SuggestFromList
from textual.widget import Widget
from textual.widgets import Input, Label, TextArea

from ..terminal import editor
from ..widgets.lines import printable

_STEPS = {"right": 1, "l": 1, "space": 1, "left": -1, "h": -1}


def entry(placeholder: str = "", value: str = "") -> Input:
    """One line."""
    return Input(printable(value), placeholder=printable(placeholder), compact=True)


def pair(first: Widget, label: str, second: Widget) -> Horizontal:
    """Two short fields in one row, so that a long form fits a small terminal."""
    return Horizontal(first, Label(label), second, classes="pair")


class HostField:
    """It shares another field's row, and is left out where no host is configured."""

    def __init__(self, words: Sequence[str], value: str = "") -> None:
        self._offered = bool(words)
        self._entry = entry(", ".join(words), value)
        self._entry.suggester = SuggestFromList(words)

    def beside(self, field: Widget) -> Widget:
        return pair(field, "Host", self._entry) if self._offered else field

    @property
    def value(self) -> str:
        return text_of(self._entry)


def text_of(field: Widget) -> str:
    assert isinstance(field, Task | Input | Choice)
    return (field.text if isinstance(field, Task) else field.value).strip()


def items(text: str, separator: str) -> list[str]:
    return [item for part in text.split(separator) if (item := part.strip())]


class Choice(Widget, can_focus=True):
    """One of a few words, all in view.

    Textual's `RadioSet` takes a row for each word, and uses the enter that must submit the form.
    """

    def __init__(self, options: list[str], value: str, hint: str = "") -> None:
        super().__init__()
        self._hint = hint
        self._options = options
        self.value = value

    def render(self) -> Content:
        return Content("\n").join(self._rows(self.size.width))

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return len(self._rows(width))

    def on_key(self, event: events.Key) -> None:
        if event.key in _STEPS:
            event.stop()
            self._step(_STEPS[event.key])

    def on_click(self) -> None:
        self._step(1)

    def _step(self, step: int) -> None:
        self.value = self._options[(self._options.index(self.value) + step) % len(self._options)]
        self.refresh()

    def _rows(self, width: int) -> list[Content]:
        """A mark is never parted from its word."""
        chosen = ("●", "bold reverse" if self.has_focus else "bold")
        words = [
            Content.styled(f"{mark} {printable(option)}", style).append("  ")
            for option in self._options
            for mark, style in [chosen if option == self.value else ("○", "dim")]
        ]
        words += [Content.styled(f"{word} ", "dim") for word in self._hint.split()]
        rows = words[:1]
        for word in words[1:]:
            if rows[-1].cell_length + word.rstrip().cell_length > width:
                rows.append(word)
            else:
                rows[-1] += word
        return [row.rstrip() for row in rows]


class SandboxChoice(Choice):
    def __init__(self, *, on: bool = False) -> None:
        super().__init__(["no", "yes"], "yes" if on else "no")

    @property
    def on(self) -> bool:
        return self.value == "yes"


class Task(TextArea):
    """Several lines, in which enter submits the form."""

    class Submitted(Message):
        pass

    def __init__(self, prompt: str, text: str = "", *, short: bool = False) -> None:
        """It grows with its text, a `short` one from a single line."""
        placeholder = Content(printable(prompt if short else f"{prompt} ctrl+j starts a new line."))
        super().__init__(text, compact=True, highlight_cursor_line=False, placeholder=placeholder)
        self.set_class(short, "short")
        self.cursor_location = self.document.end
        self.began_with = text

    def open_editor(self) -> None:
        edited = editor.edit_text(self.app, self.text)
        # Not by assignment, so that ctrl+z undoes it.
        self.replace(edited, (0, 0), self.document.end, maintain_selection_offset=False)

    def on_key(self, event: events.Key) -> None:
        if event.key in ("enter", "shift+enter", "alt+enter", "ctrl+j"):
            event.stop()
            event.prevent_default()
            self.post_message(self.Submitted()) if event.key == "enter" else self.insert("\n")
