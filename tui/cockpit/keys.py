"""The Cockpit screen's keys: each with its handler, and with when it is refused."""

from dataclasses import replace

from ...supervisor.api import operations
from ..actions import adoption, budgets, new_plans, plans, refresh, runs, steps, work
from ..actions.commands import COMMANDS
from ..actions.general import EVERYWHERE
from ..actions.inspector import INSPECTOR
from ..actions.runs import needs_pane, needs_run, needs_selection
from ..keymap import Action, Keymap
from . import handlers, permissions
from .screen import CockpitScreen

_Actions = tuple[Action[CockpitScreen], ...]


def _needs_typing(screen: CockpitScreen) -> str | None:
    return None if screen.selection.typing else "You are not typing into a pane."


def _needs_alert(screen: CockpitScreen) -> str | None:
    if screen.selection.can_go_back or screen.selection.alerts_ahead:
        return None
    return "Nothing else needs you." if screen.selection.alerts else "Nothing needs you."


def _needs_way_back(screen: CockpitScreen) -> str | None:
    return None if screen.selection.can_go_back else "You have not gone to an alert."


def _needs_rows(screen: CockpitScreen) -> str | None:
    selection = screen.selection
    return None if selection.entries or selection.filter else "There is nothing to filter yet."


def _needs_unfiltered(screen: CockpitScreen) -> str | None:
    if screen.selection.filter:
        return "A filter looks inside folded plans. Clear it first."
    return None if screen.selection.overview.plans else "There are no plans."


def _needs_foldable(screen: CockpitScreen) -> str | None:
    return plans.needs_plan(screen) or _needs_unfiltered(screen)


def _needs_pages(screen: CockpitScreen) -> str | None:
    if screen.selection.zoomed:
        return "Leave the zoom first."
    several = len(screen.selection.shown_tiles) > screen.selection.capacity
    return None if several else "All the tiles fit on this page."


def _needs_choices(screen: CockpitScreen) -> str | None:
    return None if screen.selection.overview.choices else "The supervisor has not answered yet."


def _needs_tile(screen: CockpitScreen) -> str | None:
    return None if screen.selection.shown_tiles else "There are no tiles yet."


def _needs_zoomable(screen: CockpitScreen) -> str | None:
    return None if screen.selection.zoomed else needs_run(screen)


def _needs_ended_tile(screen: CockpitScreen) -> str | None:
    ended = any(not screen.selection.runs[key].state.live for key in screen.selection.tiles)
    return None if ended else "No tile shows an ended run."


_ACT: _Actions = (
    Action(
        "type",
        ("enter",),
        "Type into the pane, which gets every key.",
        handlers.type_into,
        needs_pane,
        "type",
    ),
    Action(
        "come_back", ("ctrl+]",), "Stop typing into the pane.", handlers.come_back, _needs_typing
    ),
    Action(
        "alert",
        ("tab",),
        "Go to what needs you next, then back.",
        handlers.next_alert,
        _needs_alert,
        "next alert",
        lambda screen: bool(screen.selection.alerts_ahead),
    ),
    Action(
        "go_back",
        ("shift+tab",),
        "Go back to where you were before the alerts.",
        handlers.go_back,
        _needs_way_back,
        "go back",
    ),
    Action(
        "back",
        ("escape",),
        "Leave history, zoom, the large inspector or the filter.",
        handlers.back,
        hint="clear filter",
        fits=lambda screen: bool(screen.selection.filter) and not screen.selection.zoomed,
    ),
    Action("new_run", ("n",), operations.Start.headline(), handlers.new_run, _needs_choices, "new"),
    adoption.ADOPT,
    adoption.FORK,
    runs.MESSAGE,
    Action(
        "zoom",
        ("z",),
        "Give the pane the whole screen, or undo that.",
        handlers.zoom,
        _needs_zoomable,
        "zoom",
    ),
    runs.DIFF,
    Action("attach", ("o",), operations.Attach.headline(), handlers.attach, needs_pane, "attach"),
    work.SHELL,
    work.EDITOR,
    Action(
        "copy", ("y",), "Copy its branch, folder, result or screen.", handlers.copy, needs_selection
    ),
    runs.STOP,
    work.THROW_AWAY,
)
_ANSWER: _Actions = tuple(
    replace(each, leads=True)
    for each in (permissions.APPROVE, permissions.REJECT, runs.REVIVE_ALL, runs.RETRY)
)
_MOVE: _Actions = (
    Action("down", ("j", "down"), "Select the next row of the rail.", handlers.down),
    Action("up", ("k", "up"), "Select the previous row.", handlers.up),
    Action("far_down", ("ctrl+d",), "Go half a screen down the rail.", handlers.far_down),
    Action("far_up", ("ctrl+u",), "Go half a screen up.", handlers.far_up),
    Action("first", ("g", "home"), "Select the first row.", handlers.first),
    Action("last", ("G", "end"), "Select the last row.", handlers.last),
    Action("next_tile", ("l", "right"), "Select the next tile.", handlers.next_tile, _needs_tile),
    Action(
        "previous_tile",
        ("h", "left"),
        "Select the previous tile.",
        handlers.previous_tile,
        _needs_tile,
    ),
    Action(
        "next_tiles",
        (">",),
        "Show the next page of tiles.",
        handlers.next_page,
        _needs_pages,
        "page",
    ),
    Action(
        "previous_tiles", ("<",), "Show the previous page.", handlers.previous_page, _needs_pages
    ),
    Action(
        "history_up",
        ("pageup",),
        "Scroll up through the pane's history.",
        handlers.history_up,
        needs_run,
    ),
    Action("history_down", ("pagedown",), "Scroll back down.", handlers.history_down, needs_run),
)
_LOOK: _Actions = (
    Action(
        "history",
        ("H",),
        "Search its whole history, and copy from it.",
        handlers.open_history,
        needs_run,
        "history",
    ),
    *INSPECTOR,
    Action(
        "filter",
        ("/",),
        "Filter the rail and the tiles.",
        handlers.start_filter,
        _needs_rows,
        "filter",
    ),
    Action("fold", ("space",), "Fold or unfold the plan.", handlers.fold, _needs_foldable),
    Action(
        "fold_all",
        ("Z",),
        "Fold every plan, or unfold them all.",
        handlers.fold_all,
        _needs_unfiltered,
    ),
    Action("everywhere", ("E",), "Show every repository, or only this one.", handlers.everywhere),
    Action(
        "clear", ("c",), "Clear away the tiles of ended runs.", handlers.clear, _needs_ended_tile
    ),
)
_STEPS: _Actions = (
    replace(steps.UNBLOCK, leads=True),
    steps.EDIT,
    steps.ADD,
    steps.SET_STATUS,
    steps.RELEASE,
    steps.LINK,
    steps.UNLINK,
)
_PLANS: _Actions = (
    new_plans.NEW,
    new_plans.PLAN_FILE,
    new_plans.EMPTY_PLAN,
    new_plans.WORKFLOW,
    new_plans.LIFECYCLE,
    replace(plans.LAND, leads=True),
    replace(refresh.REFRESH, leads=True),
    refresh.REFRESH_BASE,
    replace(budgets.BUDGET, leads=True),
    plans.PAUSE,
    plans.CHECK,
    # Here its key offers more things to copy, and this among them.
    replace(plans.COPY_CALL, keys=()),
    plans.SEND_TO_AGENT,
    plans.ABANDON,
    plans.REMOVE,
)

KEYMAP = Keymap[CockpitScreen](
    {
        "Act": _ACT,
        "Answer": _ANSWER,
        "Move": _MOVE,
        "Look": _LOOK,
        "Steps": _STEPS,
        "Plans": _PLANS,
        "Commands": COMMANDS,
        "Heeler": EVERYWHERE,
    }
)
