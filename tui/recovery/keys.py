"""The Recovery screen's keys: each with its handler, and with when it is refused."""

from dataclasses import replace

from ..actions import runs, work
from ..actions.general import EVERYWHERE
from ..keymap import Action, Keymap
from . import handlers
from .screen import RecoveryScreen

_Actions = tuple[Action[RecoveryScreen], ...]


def _needs_action(screen: RecoveryScreen) -> str | None:
    if not (selected := screen.state.selected):
        return "Nothing is left over."
    return None if selected.action else "Heeler leaves this alone."


def _needs_cleanable(screen: RecoveryScreen) -> str | None:
    cleanable = (selected := screen.state.selected) and selected.kind.may_be_cleaned
    return None if cleanable else _needs_action(screen)


def _needs_work(screen: RecoveryScreen) -> str | None:
    return None if (selected := screen.state.selected) and selected.repo else _needs_action(screen)


def _needs_lost_run(screen: RecoveryScreen) -> str | None:
    lost = any(each.action == "revive" for each in screen.state.items)
    return None if lost else "No run was lost or shut down."


_ACT: _Actions = (
    Action(
        "proceed",
        ("enter", "r"),
        "Take the safe next action.",
        handlers.proceed,
        _needs_action,
        "do next",
    ),
    replace(runs.REVIVE_ALL, refusal=_needs_lost_run),
    Action(
        "clean",
        ("x",),
        "Clean it up, keeping unsaved work.",
        handlers.clean,
        _needs_cleanable,
        "clean up",
    ),
    Action(
        "discard",
        ("D",),
        "Also drop its unfinished conversation.",
        handlers.discard,
        _needs_cleanable,
        "discard",
    ),
    replace(work.THROW_AWAY, handler=handlers.throw_away, refusal=_needs_work, hint="throw away"),
    replace(work.SHELL, handler=handlers.open_shell, refusal=_needs_work, yields=True),
    replace(work.EDITOR, handler=handlers.open_editor, refusal=_needs_work),
    Action(
        "prune_history", ("H",), "Remove old history.", handlers.prune, hint="prune", yields=True
    ),
)
_MOVE: _Actions = (
    Action("down", ("j", "down"), "Select the next row.", handlers.down),
    Action("up", ("k", "up"), "Select the previous row.", handlers.up),
    Action("read_on", ("J", "pagedown"), "Scroll the details down.", handlers.read_on),
    Action("read_back", ("K", "pageup"), "Scroll them up.", handlers.read_back),
    Action("back", ("escape",), "Go back to the cockpit.", handlers.back, hint="back"),
)

KEYMAP = Keymap[RecoveryScreen]({"Act": _ACT, "Move": _MOVE, "Heeler": EVERYWHERE})
