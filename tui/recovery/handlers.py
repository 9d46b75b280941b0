"""What the Recovery screen's own keys do: revive, retry, clean up or discard, and move."""

from ...supervisor.api import operations
from ...supervisor.api.views import RecoveryView, Residue
from ..actions import runs, work
from ..actions.commands import run_command
from ..dialogs.dialog import Question
from .screen import RecoveryScreen

_OF_A_RUN = "This ends any of its processes. Unsaved work is retained."
_OF_A_WORKTREE = "This removes its worktree, unless that holds unsaved work. Its branch stays."


def proceed(screen: RecoveryScreen) -> None:
    match screen.state.selected:
        case Residue(action="revive", run=run):
            runs.revive(screen, operations.Revive(run=run))
        case Residue(action="retry", step=str(address)):
            runs.retry_step(screen, address)
        case Residue(action="discard"):
            discard(screen)
        case _:
            clean(screen)


def clean(screen: RecoveryScreen) -> None:
    if residue := screen.state.selected:
        lines = [_OF_A_WORKTREE if residue.run == residue.step else _OF_A_RUN]
        question = Question("Clean up", residue.name or residue.run, lines)
        _recover(screen, question, operations.Recover(run=residue.run))


def discard(screen: RecoveryScreen) -> None:
    if (residue := screen.state.selected) and residue.run == residue.step:
        clean(screen)  # It has no conversation to drop.
    elif residue:
        lines = [
            "Its unfinished conversation is dropped for good, so it cannot be revived.",
            "Its artifact, its branch and any unsaved files stay.",
        ]
        question = Question("Discard", residue.name or residue.run, lines, to_type=residue.run)
        _recover(screen, question, operations.Recover(run=residue.run, discard_incomplete=True))


def _recover(screen: RecoveryScreen, question: Question, operation: operations.Recover) -> None:
    def cleaned(after: RecoveryView) -> None:
        screen.say(after.residue[0].reason if after.residue else f"Cleaned up {operation.run}.")

    def answered(answer: str | None) -> None:
        if answer is not None:
            screen.connection.call(operation, cleaned, screen.refused)

    # `ask` would take the question for work on the cockpit's selection, and mark that as seen.
    screen.app.push_screen(question, answered)


def throw_away(screen: RecoveryScreen) -> None:
    if residue := screen.state.selected:
        work.throw_away(screen, residue.run, residue.step or residue.name or residue.run)


def open_shell(screen: RecoveryScreen, *, editor: bool = False) -> None:
    if residue := screen.state.selected:
        entering = operations.Enter(residue.run, tile=True, editor=editor, in_place=True)
        work.open_tile(screen, entering)


def open_editor(screen: RecoveryScreen) -> None:
    open_shell(screen, editor=True)


def prune(screen: RecoveryScreen) -> None:
    run_command(screen, operations.Gc, TIME="30d")


def down(screen: RecoveryScreen) -> None:
    screen.state.move(1)


def up(screen: RecoveryScreen) -> None:
    screen.state.move(-1)


def read_on(screen: RecoveryScreen) -> None:
    screen.details.read(1)


def read_back(screen: RecoveryScreen) -> None:
    screen.details.read(-1)


def back(screen: RecoveryScreen) -> None:
    screen.switch_to("cockpit")
