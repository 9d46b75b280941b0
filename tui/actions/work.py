"""The actions on a piece of work: a shell or the editor in it, a new name, and throwing it away."""

from functools import partial

from ...recovery.errors import HeelerError
from ...supervisor.api import operations, views
from ..dialogs.consent import with_consent
from ..dialogs.palette import Item, Palette
from ..keymap import Action
from ..screen import MainScreen


def open_tile(screen: MainScreen, entering: operations.Enter) -> None:
    def entered(answer: views.Entered) -> None:
        screen.say("")
        screen.tell(*answer.opened.warnings)
        # Set-up may take minutes, in which the operator goes on to something else.
        if screen.app.screen is screen and cockpit.selected == asked_from and not cockpit.typing:
            screen.switch_to("cockpit")
            cockpit.want_to_type(answer.opened.run)
            screen.switch_to("cockpit")
        else:
            screen.say(f"The shell in {entering.work or 'the repository'} is ready.")

    cockpit = screen.shared.selection
    cockpit.stay()
    asked_from = cockpit.selected
    screen.say(f"Opening {entering.work or 'a shell'}…")
    screen.connection.call(entering, entered, screen.refused)


def _open(screen: MainScreen, *, editor: bool) -> None:
    open_tile(screen, operations.Enter(screen.subject.reference or None, tile=True, editor=editor))


SHELL = Action[MainScreen](
    "shell",
    ("!",),
    "Open your shell in a tile, in this work. For a gate or a plan, that is merged first.",
    partial(_open, editor=False),
)
EDITOR = Action[MainScreen](
    "open_editor",
    ("V",),
    "Open $VISUAL or $EDITOR in this work.",
    partial(_open, editor=True),
    yields=True,
)


def throw_away(screen: MainScreen, work: str, name: str) -> None:
    def thrown(answer: views.Discarded) -> None:
        undo = f"It is in the trash. `trash restore {answer.trash}` brings it back."
        screen.say(undo if answer.trash else "There was nothing to throw away.")
        screen.tell(*answer.warnings)

    def failed(error: HeelerError | None) -> None:
        if error:
            screen.refused(error)

    def chosen(operation: operations.DiscardWork | None) -> None:
        if operation:
            heading = f"Discard {name}"
            with_consent(screen.app, screen.connection, heading, operation, thrown, failed)

    choices = [
        Item(operations.DiscardWork(work, uncommitted=True), "files", "Only what is uncommitted"),
        Item(operations.DiscardWork(work), "everything", "Its unlanded commits too, and stop it"),
    ]
    screen.app.push_screen(Palette(f"Discard from {name}", "Choose what goes", choices), chosen)


def _throw_away(screen: MainScreen) -> None:
    screen.selection.stay()
    throw_away(screen, screen.subject.reference, screen.subject.name)


def _needs_work(screen: MainScreen) -> str | None:
    return None if screen.subject.step or screen.subject.run else "Select a step or a run first."


THROW_AWAY = Action(
    "throw_away",
    ("T",),
    "Move its uncommitted files, or its unlanded commits too, to the trash.",
    _throw_away,
    _needs_work,
    yields=True,
)
