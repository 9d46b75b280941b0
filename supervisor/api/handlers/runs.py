"""Operations that show a run."""

from contextlib import suppress
from pathlib import Path

from ....recovery import database
from ....recovery.errors import BadInput, HeelerError
from ... import text
from ...runs import ending, traces, workspaces
from ...runs.states import RunState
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
    artifact = str(traces.artifact_path(call.engine.home, run))
    return views.ResultView(
        run=run.id, turn=turn.number, outcome=turn.outcome, result=turn.result, artifact=artifact
    )


@handles(operations.Peek)
async def peek(call: Call, asked: operations.Peek) -> views.ScreenView:
    engine = call.engine
    run = lookup.run(call, asked.run)
    screen = None
    if not run.ended and (pane := await engine.tmux.find(run.tag)):
        with suppress(HeelerError):  # It may end just now, which leaves its last screen.
            screen = await engine.tmux.screen(pane.id)
    live = screen is not None
    if screen is None:
        file = ending.last_screen_file(engine.home, run)
        screen = file.read_text("utf-8") if file.exists() else ""
    return views.ScreenView(
        run=run.id, live=live, screen=screen if asked.color else text.without_styles(screen)
    )


@handles(operations.Diff)
async def diff(call: Call, asked: operations.Diff) -> views.DiffView:
    run = lookup.run(call, asked.run)
    workspace, git = run.workspace, call.engine.git(run.repo)
    if not workspace.start:
        raise BadInput("no_repository", f"{run.id} does not work in a repository.")
    here = Path(workspace.path)
    if run.state is not RunState.CLOSED and await repository.locate(git.at(here)):
        changes, patch = await repository.diff_working_tree(git.at(here), workspace.start)
    else:
        end = run.tip or await workspaces.last_commit(call.engine, run)
        git = git if workspace.branch else git.at(here)
        changes, patch = await repository.diff(git, workspace.start, end or workspace.start)
    files = [views.FileChange(**change._asdict()) for change in changes]
    return views.DiffView(run=run.id, base=workspace.start, files=files, diff=patch)
