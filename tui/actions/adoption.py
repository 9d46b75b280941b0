"""The actions that bring in a conversation: adopt one that was had outside Heeler, or fork one."""

import os
from functools import partial

from ...recovery.errors import HeelerError
from ...supervisor.api import operations
from ...supervisor.api.views import Conversations, ConversationView, RunView
from ...supervisor.display.tables import elapsed
from ..dialogs.palette import Item, Palette
from ..keymap import Action
from ..screen import MainScreen
from .runs import needs_run


def adopt(screen: MainScreen) -> None:
    def listed(answer: Conversations) -> None:
        if not answer.conversations:
            screen.say("No agent has had a conversation here outside Heeler.")
            return
        screen.say("")
        items = [_item(screen, each) for each in answer.conversations]
        screen.ask(Palette("Adopt a conversation", "Its title, agent or folder", items), chosen)

    def chosen(had: ConversationView) -> None:
        def refused(error: HeelerError) -> None:
            if error.code in ("open_elsewhere", "has_a_run", "no_folder"):
                screen.say("")
                _fork(screen, had.id, had.title, f"{error.message} You can continue a copy.")
            else:
                screen.refused(error)

        screen.say("Adopting…")
        screen.connection.call(operations.Adopt(had.id), adopted, refused)

    def adopted(answer: Conversations) -> None:
        if answer.adopted:
            _started(screen, "Adopted", answer.adopted)

    screen.say("Looking for conversations…")
    screen.connection.call(operations.Adopt(), listed, screen.refused)


def _item(screen: MainScreen, had: ConversationView) -> Item[ConversationView]:
    folder = os.path.relpath(had.cwd, screen.connection.folder)
    facts = [*[folder] * (folder != "."), *["open"] * had.open, f"{elapsed(had.updated, None)} ago"]
    return Item(had, had.agent, had.title or had.id, " · ".join(facts))


def fork(screen: MainScreen) -> None:
    if run := screen.subject.run:
        _fork(screen, run.id, screen.subject.name or run.name, "")


def _fork(screen: MainScreen, source: str, name: str, why: str) -> None:
    from ..forms import runs

    screen.ask(
        runs.fork(source, name, screen.connection, why), partial(_started, screen, "Started")
    )


def _started(screen: MainScreen, verb: str, run: RunView) -> None:
    screen.selection.want(run.id)
    screen.say(f"{verb} {run.name}.")
    screen.tell(*run.warnings)


ADOPT = Action("adopt", (), "Continue a conversation that you had outside Heeler.", adopt)
FORK = Action("fork", (), "Continue a copy of its conversation in a new worktree.", fork, needs_run)
