"""Everything that a key can do on the Board screen."""

from dataclasses import replace

from .actions import borrowed
from .board import Board
from .command_actions import COMMANDS
from .keymap import Action, Keymap
from .plan_actions import PLANS, STEPS
from .viewpoint import Viewpoint


def _view(board: Board) -> Viewpoint:
    return board.view


def _needs_cards(board: Board) -> str | None:
    return "Go back to the cards first." if board.opened else None


def _needs_opened(board: Board) -> str | None:
    return None if board.opened else "Open a plan first."


def _needs_card(board: Board) -> str | None:
    return _needs_cards(board) or (None if board.card else "There is no plan to open.")


def _needs_organisation(board: Board) -> str | None:
    known = any(plan.view.organisation for plan in board.view.overview.plans.values())
    return _needs_cards(board) or (None if known else "No plan's repository has a remote.")


def _shared(actions: tuple[Action[Viewpoint], ...], **hints: str) -> tuple[Action[Board], ...]:
    """`hints` are for those that the cockpit's footer has no room for."""
    return tuple(
        replace(lifted, hint=hints[each.id], fits=lambda _: True) if each.id in hints else lifted
        for each in actions
        for lifted in [each.within(_view)]
    )


_HINTS = {"check": "check", "copy_call": "copy call", "send_to_agent": "send", "remove": "remove"}
_ON_PLANS = {each.id: each for each in _shared(PLANS, **_HINTS)}
_NEW_PLAN = _ON_PLANS.pop("new_empty_plan")

_GROUPS: dict[str, tuple[Action[Board], ...]] = {
    "Cards": (
        Action("open", ("enter",), "Open the plan.", _needs_card, "open"),
        replace(_NEW_PLAN, keys=("n",), hint="new plan", fits=lambda board: not board.opened),
        Action("search", ("/",), "Search the plans by name.", _needs_cards),
        Action("finished", ("f",), "Show or hide the finished plans.", _needs_cards),
        Action("repository", ("R",), "Show one repository's plans.", _needs_cards),
        Action("organisation", ("O",), "Show one organisation's plans.", _needs_organisation),
        Action(
            "back",
            ("escape",),
            "Close the plan, clear the filters, or go back to the cockpit.",
            hint="back",
            fits=lambda board: board.opened,
        ),
    ),
    "Steps": (
        *borrowed(_view, "approve", "reject", "retry"),
        *_shared(STEPS, set_status="status", release="release"),
        *borrowed(_view, "message", "diff", "stop"),
    ),
    "Plans": tuple(_ON_PLANS.values()),
    "Move": (
        Action("down", ("j", "down"), "Select the next card or step."),
        Action("up", ("k", "up"), "Select the previous one."),
        Action("right", ("l", "right"), "Go to the next column, or in a plan the next tab."),
        Action("left", ("h", "left"), "Go to the previous one."),
        Action("next_tab", ("]", "tab"), "Show the next tab.", _needs_opened),
        Action("previous_tab", ("[",), "Show the previous tab.", _needs_opened),
        Action("read_on", ("J", "pagedown"), "Scroll the tab down.", _needs_opened),
        Action("read_back", ("K", "pageup"), "Scroll it up.", _needs_opened),
    ),
    "Commands": _shared(COMMANDS),
}

KEYMAP = Keymap(_GROUPS)
