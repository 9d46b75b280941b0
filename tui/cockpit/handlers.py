"""What the Cockpit screen's own keys do: type, attach, copy, and move about the rail and grid."""

from collections.abc import Callable
from pathlib import Path

from ...recovery.errors import HeelerError
from ...supervisor.api.client import Client
from ...supervisor.api.operations import Peek
from ...supervisor.api.parts import result_pieces
from ...supervisor.api.views import PlanView, RunView
from ...supervisor.model.hosts import LOCAL, HostSilent
from ...supervisor.system.attach import attach as attach_to_window
from ...supervisor.system.attach import attach_over
from ...supervisor.text import plural
from ..actions.plans import status_call
from ..connection import explain_loss
from ..dialogs.palette import Item, Palette
from ..hosts import route
from ..state.overview import Key, Subject
from ..terminal.handover import handed_over
from .screen import CockpitScreen

_HISTORY_SHOWN = 2**22
"""Characters. `heeler peek --history` has all of it."""


def type_into(screen: CockpitScreen) -> None:
    screen.selection.stay()
    screen.selection.typing = run.id if (run := screen.subject.run) else None
    screen.inspector.enlarged = False
    screen.grid.leave_history()


def come_back(screen: CockpitScreen) -> None:
    screen.selection.typing = None


def next_alert(screen: CockpitScreen) -> None:
    screen.selection.next_alert()


def go_back(screen: CockpitScreen) -> None:
    screen.selection.go_back()


def back(screen: CockpitScreen) -> None:
    if not (screen.grid.leave_history() or screen.selection.zoomed or screen.inspector.enlarged):
        screen.selection.filter_by("")
    screen.selection.zoomed = screen.inspector.enlarged = False


def new_run(screen: CockpitScreen) -> None:
    from ..forms import runs

    def started(made: RunView | PlanView) -> None:
        screen.selection.want(made.id if isinstance(made, RunView) else Key("plan", made.name))
        screen.say(f"Started {made.name}.")
        screen.tell(*made.warnings)

    if choices := screen.selection.overview.choices:
        screen.ask(runs.new_run(choices, screen.connection), started)


def zoom(screen: CockpitScreen) -> None:
    screen.selection.stay()
    screen.selection.zoomed = not screen.selection.zoomed


def attach(screen: CockpitScreen) -> None:
    if (run := screen.subject.run) and run.window:
        screen.selection.stay()
        try:
            status = _attach(screen, run.host, run.window)
        except HeelerError as error:
            screen.refused(error)
            return
        screen.mirror.reclaim()
        if status:
            screen.say(f"tmux could not attach to {run.name}, or has ended.")


def _attach(screen: CockpitScreen, name: str, window: str) -> int:
    home, host = screen.shared.client.home, screen.selection.overview.hosts.get(name)
    if name == LOCAL:
        with handed_over(screen.app):
            return attach_to_window(home.tmux_socket, window)
    if not (host and host.reachable and host.tmux_socket) or screen.mirror.silent_since(name):
        raise HostSilent(name, "it does not answer.")
    with handed_over(screen.app):
        return attach_over(route(home.sockets, host), host.tmux_socket, window)


def copy(screen: CockpitScreen) -> None:
    def put(text: str) -> None:
        screen.app.copy_to_clipboard(text)
        lines = text.count("\n") + 1
        screen.say(f"Copied {plural(lines, 'line')}." if lines > 1 else f"Copied {text}")

    subject, look_up = screen.subject, screen.connection.look_up
    found: list[Item[Callable[[], None]]] = [
        Item(lambda text=text: put(text), name, text[:200])
        for name, text in _texts(subject).items()
        if text
    ]
    if run := subject.run:

        def result() -> None:
            def whole(client: Client) -> str:
                return "".join(result_pieces(client, run.id, run.turn))

            screen.connection.work(whole, put, screen.refused)

        def tile() -> None:
            look_up(Peek(run.id), lambda peeked: put(peeked.screen), screen.refused)

        found += [Item(result, "result", run.result[:200])] if run.result else []
        found += [Item(tile, "screen", "What its tile shows")]
    palette = Palette(f"Copy from {subject.name}", "Choose what to copy", found)
    screen.ask(palette, lambda chosen: chosen())


def _own_folder(subject: Subject) -> str | None:
    _, step, run = subject
    return (step and step.worktree) or (run and run.cwd)


def _branch(subject: Subject) -> str | None:
    _, step, run = subject
    return (step and step.branch) or (run and run.branch)


def _texts(subject: Subject) -> dict[str, str | None]:
    plan, step, run = subject
    folder = _own_folder(subject)
    if folder and subject.host:
        folder = f"{subject.host}:{folder.removeprefix(f'{subject.host}:')}"
    return {
        "branch": _branch(subject),
        "folder": folder if folder and (subject.host or Path(folder).is_dir()) else None,
        "commit": step and step.commit,
        "name": subject.address,
        "run id": run and run.id,
        "plan call": plan and status_call(plan.view),
        "text": step and step.text,
        "handoff": step and step.handoff and step.handoff.summary,
        "artifact": run and run.artifact,
    }


def down(screen: CockpitScreen) -> None:
    screen.selection.move(1)


def up(screen: CockpitScreen) -> None:
    screen.selection.move(-1)


def far_down(screen: CockpitScreen) -> None:
    screen.selection.move(screen.size.height // 2)


def far_up(screen: CockpitScreen) -> None:
    screen.selection.move(-(screen.size.height // 2))


def first(screen: CockpitScreen) -> None:
    screen.selection.move(-len(screen.selection.entries))


def last(screen: CockpitScreen) -> None:
    screen.selection.move(len(screen.selection.entries))


def next_tile(screen: CockpitScreen) -> None:
    screen.selection.select(screen.grid.neighbour(1))


def previous_tile(screen: CockpitScreen) -> None:
    screen.selection.select(screen.grid.neighbour(-1))


def next_page(screen: CockpitScreen) -> None:
    screen.selection.select(screen.grid.page_start(1))


def previous_page(screen: CockpitScreen) -> None:
    screen.selection.select(screen.grid.page_start(-1))


def history_up(screen: CockpitScreen) -> None:
    _page_history(screen, -1)


def history_down(screen: CockpitScreen) -> None:
    _page_history(screen, 1)


def _page_history(screen: CockpitScreen, pages: int) -> None:
    screen.selection.stay()
    if selected := screen.selection.selected:
        screen.footer.flash(screen.grid.page_history(selected, pages) or "")


def open_history(screen: CockpitScreen) -> None:
    from .history import History

    if run := screen.subject.run:
        screen.selection.stay()
        screen.app.push_screen(history := History(screen.subject.address))
        screen.connection.look_up(
            Peek(run.id, history=True, last=_HISTORY_SHOWN),
            lambda peeked: history.take(peeked.screen),
            lambda error: history.take(explain_loss(error)),
        )


def start_filter(screen: CockpitScreen) -> None:
    screen.selection.filtering, screen.selection.zoomed = True, False


def fold(screen: CockpitScreen) -> None:
    if plan := screen.subject.plan:
        screen.selection.fold(plan.view.name)


def fold_all(screen: CockpitScreen) -> None:
    screen.selection.fold_all()


def everywhere(screen: CockpitScreen) -> None:
    screen.selection.everywhere = not screen.selection.everywhere
    screen.subscribe()


def clear(screen: CockpitScreen) -> None:
    screen.selection.clear_ended()
