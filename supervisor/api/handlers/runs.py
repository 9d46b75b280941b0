"""Operations that show a run."""

from ....recovery import database
from ....recovery.errors import HeelerError
from ... import text
from ...review import changes
from ...runs import ending, moves, traces
from ...runs.records import Run
from ...system.git import repository
from .. import lookup, operations, views
from ..calls import Call, handles
from ..presenting import run_view


@handles(operations.Status)
async def status(call: Call, asked: operations.Status) -> views.RunList:
    if asked.run:
        runs = [lookup.run(call, asked.run)]
    elif asked.all or call.parent:
        visible = lookup.visible_runs(call).values()
        runs = [run for run in visible if asked.all or run.id in call.store.open_runs]
    else:
        repo = await call.repo()
        runs = [run for run in call.store.open_runs.values() if run.repo == repo]
    aside = database.set_aside_files(call.engine.home.database)
    warnings = (
        f"A damaged database was set aside as {file}. See `heeler recover`." for file in aside
    )
    return views.RunList(
        runs=[run_view(call.engine, run) for run in runs], warnings=tuple(warnings)
    )


@handles(operations.Result)
async def result(call: Call, asked: operations.Result) -> views.ResultView:
    run = lookup.run(call, asked.run)
    if not run.results:
        then = run.next or (f"heeler wait {run.id}" if run.state.live else None)
        raise HeelerError("no_result", f"{run.id} is {run.state} and has no result.", then)
    turn = call.store.turn(run.id, run.results)
    if not call.by_agent:
        moves.mark_seen(call.store, run, turn.number)
    artifact = str(traces.artifact_path(call.engine.home, run))
    return views.ResultView(
        run=run.id, turn=turn.number, outcome=turn.outcome, result=turn.result, artifact=artifact
    )


@handles(operations.Seen)
async def seen(call: Call, asked: operations.Seen) -> views.Acknowledged:
    moves.mark_seen(call.store, lookup.run(call, asked.run), asked.turn)
    return views.Acknowledged()


@handles(operations.Peek)
async def peek(call: Call, asked: operations.Peek) -> views.ScreenView:
    engine = call.engine
    run = lookup.run(call, asked.run)
    screen = None
    if not run.ended and (pane := await engine.tmux.find(run.tag)):
        screen = await (engine.tmux.printed if asked.history else engine.tmux.screen)(pane)
    live = screen is not None
    if screen is None:
        file = ending.last_screen_file(engine.home, run)
        screen = file.read_text("utf-8") if file.exists() else ""
    if asked.history or not asked.color:
        screen = text.without_styles(screen)
    if asked.history:
        screen = _history(call, call.store.runs[run.id], screen, live)
    return views.ScreenView(run=run.id, live=live, screen=screen)


def _history(call: Call, run: Run, screen: str, live: bool) -> str:
    """tmux keeps no history for a full-screen agent, nor for a pane that has gone."""
    if run.agent == "shell":
        return (not live and run.results and call.store.turn(run.id, run.results).result) or screen
    artifact = traces.artifact_path(call.engine.home, run)
    return f"{artifact.read_text('utf-8')}\n## Screen\n\n{screen}" if artifact.exists() else screen


@handles(operations.Diff)
async def diff(call: Call, asked: operations.Diff) -> views.DiffView:
    run = lookup.run(call, asked.run)
    git, start, end, *_ = await changes.of_run(call.engine, run)
    changed, patch = await repository.diff(git, start, end)
    files = [
        views.FileChange(path=each.path, added=each.added, removed=each.removed) for each in changed
    ]
    return views.DiffView(run=run.id, base=start, files=files, diff=patch)
