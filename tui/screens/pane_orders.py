"""What takes something out of the cockpit: a run's history, a name to paste, or a shell."""

import os
import subprocess
from collections.abc import Callable
from pathlib import Path

from ...supervisor.api.operations import Peek, Result
from ...supervisor.text import plural, printable
from ..link import explain_loss
from ..overview import Subject
from ..terminal import handed_over
from .errands import Errands
from .palette import Item, Palette
from .plan_orders import status_call


class PaneOrders(Errands):
    def action_history(self) -> None:
        from .history import History  # It brings in click, for the editor.

        if run := self._view.subject.run:
            self._view.stay()
            self._app.push_screen(history := History(self._view.subject.address))
            self._link.look_up(
                Peek(run.id, history=True),
                lambda peeked: history.take(peeked.screen),
                lambda error: history.take(explain_loss(error)),
            )

    def action_copy(self) -> None:
        subject, look_up, refused = self._view.subject, self._link.look_up, self._screen.refused
        found: list[Item[Callable[[], None]]] = [
            Item(lambda text=text: self._copy(text), name, text[:200])
            for name, text in _texts(subject).items()
            if text
        ]
        if run := subject.run:

            def result() -> None:
                look_up(Result(run.id), lambda whole: self._copy(whole.result or ""), refused)

            def screen() -> None:
                look_up(Peek(run.id), lambda peeked: self._copy(peeked.screen), refused)

            found += [Item(result, "result", run.result[:200])] if run.result else []
            found += [Item(screen, "screen", "What its tile shows")]
        self.ask(
            Palette(f"Copy from {subject.name}", "Choose what to copy", found), lambda copy: copy()
        )

    def action_shell(self) -> None:
        _, step, run = subject = self._view.subject
        folder = _own_folder(subject) or subject.repo or str(self._link.folder)
        if not Path(folder).is_dir():
            branch = (step and step.branch) or (run and run.branch)
            kept = f" Its commits are on {branch}." if branch else ""
            self._screen.say(f"The folder of {subject.name or 'the cockpit'} is gone.{kept}")
            return
        self._view.stay()
        shell = os.environ.get("SHELL") or "/bin/sh"
        greeting = f"\nThis is {printable(folder)}\n`exit` goes back to Heeler.\n"
        try:
            with handed_over(self._app):
                os.write(2, greeting.encode(errors="replace"))
                subprocess.run([shell], cwd=folder, env=os.environ | {"PWD": folder}, check=False)
        except OSError as error:
            self._screen.say(f"Cannot run $SHELL, which is {shell}: {error.strerror}.")

    def _copy(self, text: str) -> None:
        self._app.copy_to_clipboard(text)
        lines = text.count("\n") + 1
        self._screen.say(f"Copied {plural(lines, 'line')}." if lines > 1 else f"Copied {text}")


def _own_folder(subject: Subject) -> str | None:
    _, step, run = subject
    return (step and step.worktree) or (run and run.cwd)


def _texts(subject: Subject) -> dict[str, str | None]:
    plan, step, run = subject
    folder = _own_folder(subject)
    return {
        "branch": (step and step.branch) or (run and run.branch),
        "folder": folder if folder and Path(folder).is_dir() else None,
        "commit": step and step.commit,
        "name": subject.address,
        "run id": run and run.id,
        "plan call": plan and status_call(plan.view),
        "text": step and step.text,
        "handoff": step and step.handoff and step.handoff.summary,
        "artifact": run and run.artifact,
    }
