"""The palette's search of what was said in runs and steps."""

from collections.abc import Callable
from typing import Any

from ...supervisor.api import operations, views
from ..dialogs.palette import Item
from ..screen import MainScreen
from ..state.overview import Key, run_key

_SHORTEST, _MOST = 2, 20


def look_for(screen: MainScreen, query: str, then: Callable[[list[Item[Any]]], None]) -> None:
    def found(answer: views.Matches) -> None:
        then([Item(each, each.step or each.name, each.excerpt) for each in answer.matches])

    if len(query.strip()) >= _SHORTEST:
        everywhere = screen.shared.selection.everywhere
        asked = operations.Search(query, all=everywhere, limit=_MOST)
        # The palette is of use without a supervisor too.
        screen.connection.look_up(asked, found, lambda _: None)


def go_to(screen: MainScreen, match: views.Match) -> None:
    """What is too old for the rail is shown as its command prints it."""
    from ..dialogs.pager import Printout

    overview = screen.shared.selection.overview
    plan, _, step = (match.step or "").partition("/")
    run = overview.runs.get(match.run or "")
    key = Key("step", step, plan) if step else run and run_key(run)
    if key and overview.subject(key).name:
        screen.shared.switch("cockpit", key)
        return
    asked = operations.StepShow(match.step) if match.step else operations.Status(run=match.run)
    screen.connection.work(
        lambda client: screen.shared.run_command(client, asked),
        lambda printed: screen.show(Printout(match.step or match.name, printed)),
        screen.refused,
    )
