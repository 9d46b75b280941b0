"""Operations on runs."""

import re
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from ....recovery.errors import BadInput, HeelerError, Refused
from ... import environments, text
from ...agents import catalog
from ...plans import gater
from ...runs import ending, moves, traces, workspaces
from ...runs.records import OPERATOR, Cause, Run, Workspace
from ...runs.states import RunState
from ...system.git import repository
from .. import lookup, operations, views, waiting
from ..calls import Call, handles
from ..presenting import run_view

_STOP_PATIENCE = 60


@handles(operations.Start)
async def start(call: Call, asked: operations.Start) -> views.RunView:
    engine, store = call.engine, call.store
    settings = engine.reload_settings()
    task = _task(asked, settings.limits.prompt_bytes)
    choice = catalog.choose(settings, call.environment, asked.profile, asked.agent, asked.model)
    origin = await call.origin()
    run_id = moves.new_id(store.runs)
    name = " ".join((asked.name or _name_from(task) or choice.agent.name).split())[:100]
    if choice.profile.access == "write":
        slug, commit = f"{text.slug(name)}-{run_id}", await origin.base_commit(asked.base)
        workspace = workspaces.worktree(engine.home, origin.repo, "runs", slug, commit)
    elif asked.base:
        raise BadInput("no_worktree", f"--base needs a worktree, and a {asked.profile} has none.")
    else:
        head = await repository.resolve(origin.git)
        workspace = Workspace(kind="dir", path=str(call.cwd), start=head)
    warnings = await origin.warnings() if workspace.branch else ()
    call.check_open()
    if gater.taken_places(store) >= (limit := settings.limits.live_runs):
        raise Refused(
            "limit",
            f"The limit of {limit} live runs is reached.",
            "Stop one, or raise limits.live_runs in the configuration.",
        )
    environments.keep(engine.home, run_id, call.environment)
    moves.create(
        store,
        run_id,
        name=name,
        choice=choice,
        owner=OPERATOR,
        repo=origin.repo,
        workspace=workspace,
        environment=run_id,
        task=task,
    )
    await store.until(lambda: store.runs[run_id].pane or _at_rest(store.runs[run_id]))
    run = store.runs[run_id]
    if run.cause is Cause.EXITED and run.exit_code is None:
        raise HeelerError("not_started", f"{run.id} {run.reason}", run.next)
    return replace(run_view(engine, run), warnings=warnings)


def _task(asked: operations.Start, limit: int) -> str:
    if asked.task is not None and asked.task_file:
        raise BadInput("usage", "Give a task or --task-file, not both.")
    data = asked.task_file.data if asked.task_file else (asked.task or "").encode()
    text.check_size("The task", len(data), limit, "prompt_bytes")
    task = text.decode(asked.task_file.name, data) if asked.task_file else asked.task or ""
    return task if task.strip() else ""


def _name_from(task: str) -> str:
    return "-".join(re.findall(r"\w+", task[:200].lower())[:3])[:24]


def _at_rest(run: Run) -> bool:
    """Nothing more will happen to it unasked."""
    return run.state in (RunState.RETAINED, RunState.CLOSED, RunState.LOST)


@handles(operations.Status)
async def status(call: Call, asked: operations.Status) -> views.RunList:
    if asked.run:
        runs = [lookup.run(call, asked.run)]
    elif asked.all:
        runs = list(call.store.runs.values())
    else:
        repo = await call.repo()
        runs = [run for run in call.store.open_runs.values() if run.repo == repo]
    return views.RunList(runs=[run_view(call.engine, run) for run in runs])


@handles(operations.Wait)
async def wait(call: Call, asked: operations.Wait) -> views.RunView:
    run_id = lookup.run(call, asked.run).id

    def answered() -> bool:
        run = call.store.runs[run_id]
        return _at_rest(run) or (run.state.live and run.archived == run.turn > 0)

    what = f"{run_id} has no result"
    await waiting.until(call, answered, asked.timeout, what, f"heeler wait {run_id}")
    return run_view(call.engine, call.store.runs[run_id])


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


@handles(operations.Stop)
async def stop(call: Call, asked: operations.Stop) -> views.RunView:
    store = call.store
    run = moves.stop(
        store, lookup.run(call, asked.run), Cause.ASKED, discard=asked.discard_incomplete
    )
    what, again = f"{run.id} is still stopping", f"heeler stop {run.id}"
    await waiting.until(call, lambda: _at_rest(store.runs[run.id]), _STOP_PATIENCE, what, again)
    return run_view(call.engine, store.runs[run.id])
