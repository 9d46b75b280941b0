"""The form that starts a run."""

from collections.abc import Callable, Iterator
from typing import ClassVar

from textual import events
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.content import Content
from textual.widget import Widget
from textual.widgets import Input, Label, Static, TextArea

from ...recovery.errors import HeelerError
from ...supervisor.api.operations import Start
from ...supervisor.api.views import ChoicesView, RunView
from ..link import Link
from ..widgets.lines import printable
from .dialog import Dialog

_PROFILES_OWN = "default"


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
    def __init__(self, submit: Callable[[], None]) -> None:
        super().__init__(
            compact=True,
            highlight_cursor_line=False,
            placeholder="What should it do? ctrl+j starts a new line.",
        )
        self._submit = submit

    def on_key(self, event: events.Key) -> None:
        if event.key in ("enter", "shift+enter", "alt+enter", "ctrl+j"):
            event.stop()
            event.prevent_default()
            self._submit() if event.key == "enter" else self.insert("\n")


class NewRun(Dialog[RunView]):
    """Stays open until the run has started, so that a refusal does not cost the task."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("enter", "start")]

    def __init__(self, choices: ChoicesView, link: Link) -> None:
        super().__init__("New run", "enter start · tab next field · ← → choose")
        self._link = link
        self._starting = False
        self._text = Task(self.action_start)
        self._agent = Choice([_PROFILES_OWN, *choices.agents], _PROFILES_OWN)
        self._profile = Choice(choices.profiles, Start().profile)
        self._run_name = Input(placeholder="from the task", compact=True)
        self._model = Input(placeholder="the profile's", compact=True)
        self._status = Static(classes="status")
        if choices.default_agent:
            self._status.update(
                Content.styled(f"The default agent is {printable(choices.default_agent)}.", "dim")
            )

    def fields(self) -> Iterator[Widget]:
        for label, field in (
            ("Task", self._text),
            ("Agent", self._agent),
            ("Profile", self._profile),
            ("Name", self._run_name),
            ("Model", self._model),
        ):
            yield Horizontal(Label(label), field, classes="field")
        yield self._status

    def on_input_submitted(self) -> None:
        self.action_start()

    def action_start(self) -> None:
        if self._starting:
            return
        self._starting = True
        self._status.update("Starting…")
        start = Start(
            task=self._text.text.strip() or None,
            profile=self._profile.value,
            agent=None if self._agent.value == _PROFILES_OWN else self._agent.value,
            model=self._model.value.strip() or None,
            name=self._run_name.value.strip() or None,
        )
        self._link.call(start, self.answer, self._refused)

    def _refused(self, error: HeelerError) -> None:
        self._starting = False
        self._status.update(
            Content.styled(printable(f"{error.message} {error.next or ''}"), "ansi_red")
        )
