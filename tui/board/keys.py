"""The Board screen's keys: each with its handler, and with when it is refused."""

from dataclasses import replace

from ..actions import budgets, gates, inspector, new_plans, plans, refresh, runs, steps
from ..actions.commands import COMMANDS
from ..actions.general import EVERYWHERE
from ..keymap import Action, Keymap
from . import handlers
from .screen import BoardScreen

_Actions = tuple[Action[BoardScreen], ...]


def _on_cards(screen: BoardScreen) -> bool:
    return not screen.state.opened


def _needs_cards(screen: BoardScreen) -> str | None:
    return None if _on_cards(screen) else "Go back to the cards first."


def _needs_opened(screen: BoardScreen) -> str | None:
    return "Open a plan first." if _on_cards(screen) else None


def _needs_card(screen: BoardScreen) -> str | None:
    return _needs_cards(screen) or (None if screen.state.card else "There is no plan to open.")


def _needs_organisation(screen: BoardScreen) -> str | None:
    known = any(plan.view.organisation for plan in screen.selection.overview.plans.values())
    return _needs_cards(screen) or (None if known else "No plan's repository has a remote.")


def _in_footer(action: Action[BoardScreen], hint: str) -> Action[BoardScreen]:
    """For an action that the cockpit's footer has no room for."""
    return replace(action, hint=hint, fits=lambda screen: True)


_CARDS: _Actions = (
    Action("open", ("enter",), "Open the plan.", handlers.open_plan, _needs_card, "open"),
    replace(new_plans.EMPTY_PLAN, keys=("n",), hint="new plan", fits=_on_cards),
    Action("search", ("/",), "Search the plans by name.", handlers.search, _needs_cards),
    Action(
        "finished",
        ("f",),
        "Show or hide the finished plans.",
        handlers.toggle_finished,
        _needs_cards,
    ),
    Action(
        "repository",
        ("R",),
        "Show one repository's plans.",
        handlers.choose_repository,
        _needs_cards,
    ),
    Action(
        "organisation",
        ("O",),
        "Show one organisation's plans.",
        handlers.choose_organisation,
        _needs_organisation,
    ),
    Action(
        "back",
        ("escape",),
        "Close the plan, clear the filters, or go back to the cockpit.",
        handlers.back,
        hint="back",
        fits=lambda screen: screen.state.opened,
    ),
)
_STEPS: _Actions = (
    gates.APPROVE,
    gates.REJECT,
    runs.RETRY,
    steps.UNBLOCK,
    steps.EDIT,
    steps.ADD,
    _in_footer(steps.SET_STATUS, "status"),
    _in_footer(steps.RELEASE, "release"),
    steps.LINK,
    steps.UNLINK,
    runs.MESSAGE,
    runs.DIFF,
    runs.STOP,
)
_PLANS: _Actions = (
    new_plans.NEW,
    new_plans.PLAN_FILE,
    new_plans.WORKFLOW,
    new_plans.LIFECYCLE,
    plans.LAND,
    refresh.REFRESH,
    refresh.REFRESH_BASE,
    budgets.BUDGET,
    plans.PAUSE,
    _in_footer(plans.CHECK, "check"),
    _in_footer(plans.COPY_CALL, "copy call"),
    _in_footer(plans.SEND_TO_AGENT, "send"),
    plans.ABANDON,
    _in_footer(plans.REMOVE, "remove"),
)
_MOVE: _Actions = (
    Action("down", ("j", "down"), "Select the next card or step.", handlers.down),
    Action("up", ("k", "up"), "Select the previous one.", handlers.up),
    Action(
        "right", ("l", "right"), "Go to the next column, or in a plan the next tab.", handlers.right
    ),
    Action("left", ("h", "left"), "Go to the previous one.", handlers.left),
    Action("next_tab", ("]", "tab"), "Show the next tab.", inspector.next_tab, _needs_opened),
    Action("previous_tab", ("[",), "Show the previous tab.", inspector.previous_tab, _needs_opened),
    Action("read_on", ("J", "pagedown"), "Scroll the tab down.", inspector.read_on, _needs_opened),
    Action("read_back", ("K", "pageup"), "Scroll it up.", inspector.read_back, _needs_opened),
)

KEYMAP = Keymap[BoardScreen](
    {
        "Cards": _CARDS,
        "Steps": _STEPS,
        "Plans": _PLANS,
        "Move": _MOVE,
        "Commands": COMMANDS,
        "Heeler": EVERYWHERE,
    }
)
