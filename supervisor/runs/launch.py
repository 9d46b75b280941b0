"""Takes a run from `starting` to a live pane, at most once however often it is interrupted."""

import asyncio
import re
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from ...recovery import faults
from ...recovery.errors import HeelerError, explain
from ...recovery.files import write_whole
from .. import environments
from ..agents import catalog, sandbox
from ..agents.adapter import Launch
from ..engine import Engine, budgets
from ..engine.store import Store
from ..engine.time_limits import time_limit
from ..model.runs import Cause, Pane, Process, Run, RunState
from ..system import processes
from ..system.git import repository
from ..system.tmux import FoundPane, TmuxSilent
from ..workspaces import confinement, forks, preparation
from . import affording, confining, launcher, openings, orders, signals, transitions
from .environment import lend_agent, run_environment, workspace_environment

_SECONDS_TO_NOTICE = 3


async def launch(engine: Engine, run: Run) -> None:
    store = engine.store
    folder = engine.home.run_folder(run.id)
    try:
        found = await engine.tmux.find(run.tag) if folder.exists() else None
        if not found and (folder / launcher.LAUNCHED).exists():
            # It ran, and its pane is gone. Whatever it left in the spool still counts.
            if (run := await signals.drain(engine, run.id)).state.live:
                signals.lose(store, run)
            return
        found = found or await _open_pane(engine, run)
    except TmuxSilent:
        raise
    except (HeelerError, OSError) as error:
        # A step's run waits for room. The caller of any other is waiting to hear.
        if isinstance(error, faults.Unwritable) or (run.step and faults.passes(error)):
            raise
        give_up(store, run, explain(error))
        return
    if not found:
        return
    # A launcher that is already gone gets a start time that no process has.
    process = processes.identify(found.pid) or Process(found.pid, -1)
    with store.transaction():
        pane = Pane(id=found.id, window=found.window, process=process, opened=time.monotonic())
        run = replace(store.runs[run.id], pane=pane)
        agent = catalog.agents(engine.settings).get(run.agent)
        if contact := agent and agent.contact(engine.home, run):
            run = replace(run, transcript=contact.transcript)
        run = store.put_run(run, "run.launched", pid=found.pid)
        if not (agent and agent.announces_itself):
            signals.carry_on(store, run)


def give_up(store: Store, run: Run, cause: HeelerError) -> None:
    reason = f"could not start: {cause.in_full}".strip()
    with store.transaction():
        run = store.put_run(replace(store.runs[run.id], reason=reason), None)
        transitions.stop(store, run, Cause.EXITED)


async def explain_launcher_end(engine: Engine, run: Run) -> None:
    """It has gone without a word. If its pane is still there, that shows why."""
    ending = None
    with suppress(HeelerError, TimeoutError):
        async with asyncio.timeout(_SECONDS_TO_NOTICE):
            while pane := await engine.tmux.find(run.tag):
                if ending := await engine.tmux.ending(pane):
                    break
                await asyncio.sleep(0.05)
    if not (run := await signals.drain(engine, run.id)).state.live:
        return
    if not ending:
        signals.lose(engine.store, run)
    elif ending.signal:
        signals.lose(engine.store, run, f"its launcher was killed by signal {ending.signal}")
    elif (engine.home.run_folder(run.id) / launcher.ORDERS).exists():
        # It never read them, so all that is on the screen is its own.
        said = _error_in(ending.screen) or f"{sys.executable} did not run"
        give_up(engine.store, run, HeelerError("launcher", f"its launcher failed: {said}"))
    else:
        said = f" failed: {_error_in(ending.screen)}" if ending.code else " ended without a word"
        signals.lose(engine.store, run, f"its launcher{said}")


def _error_in(screen: list[str]) -> str:
    """The line in which Python names an error, or else the last."""
    lines = [line.strip() for line in screen if line.strip()]
    return "".join(([line for line in lines if re.match(r"[\w.]*Error: ", line)] or lines)[-1:])[
        :300
    ]


async def _open_pane(engine: Engine, run: Run) -> FoundPane | None:
    store, step = engine.store, engine.store.step_of(run)

    def stopped() -> bool:
        return store.runs[run.id].state is not RunState.STARTING

    # A step's first run finds its workspace ready, and a revived one may have to make it again.
    with time_limit(store, step.spec.timeout if step and run.first else None, stopped) as limit:
        plan = None
        try:
            await store.unless(limit.gives_way, _make_workspace(engine, run))
            if run.first or not run.step:
                await _set_up(engine, run, limit.gives_way)
            if not limit.gives_way():
                plan = await store.unless(limit.gives_way, _plan(engine, run))
        except (HeelerError, OSError):
            if not limit.expired:
                raise
    if limit.expired:
        raise HeelerError("timeout", limit.expired)
    if stopped() or not plan:
        return None
    agent = catalog.named(engine.settings, run.agent)
    # It is for the pane alone, which no power cut would spare.
    prompt = engine.store.turn(run.id, 1).prompt if run.turn else ""
    write_whole(plan.prompt_file, prompt.encode(), durable=False)
    invocation = await asyncio.to_thread(agent.invocation, plan)  # It reads the user's settings.
    start = await confining.prepare(engine, agent, plan, invocation)
    if stopped():
        return None
    command = orders.give(
        engine.home,
        run.id,
        start.command,
        run.workspace.path,
        start.environment,
        invocation.stdin,
        keeps_supervisor=invocation.keeps_supervisor,
    )
    return await engine.tmux.open_window(run.id, run.tag, command)


async def _make_workspace(engine: Engine, run: Run) -> None:
    environment = environments.recall(engine.home, run.environment)
    if run.sandbox:
        await confinement.check_available(engine, environment)
    confinement.mark(engine, run.repo, run.workspace)
    if run.first:
        await preparation.reopen(engine, run, environment)
    elif run.opening and run.opening.commits:
        await openings.merge(engine, run, environment)
    elif not run.step and run.workspace.branch and (commit := run.workspace.first_commit):
        await preparation.prepare(engine, run.repo, run.workspace, [commit], environment)
    elif run.workspace.borrowed:
        await preparation.prepare(engine, run.repo, run.workspace, [], environment)
    if run.workspace.copy:
        await forks.fill(engine.git(run.workspace.path, environment), run.workspace.copy)
        run = engine.store.runs[run.id]
        engine.store.put_run(replace(run, workspace=replace(run.workspace, copy=None)), None)


async def _set_up(engine: Engine, run: Run, gives_way: Callable[[], bool]) -> None:
    if not gives_way():
        environment = workspace_environment(
            engine, run.environment, run.profile, run.workspace, engine.store.step_of(run)
        )
        await preparation.set_up(engine, run.repo, run.workspace, environment, gives_way)


async def _plan(engine: Engine, run: Run) -> Launch:
    git_folder = await _own_git_folder(engine, run)
    agent = catalog.named(engine.settings, run.agent)
    # Whatever chose its agent, as a workflow or a fallback does, no run goes unmeasured.
    if capped := budgets.in_dollars(engine.store, engine.store.ledger.payers_of_run(run)):
        affording.check_priced(engine.settings, run.agent, run.model)
    await lend_agent(engine, run, agent.program)
    environment = run_environment(engine, run)
    git = engine.git(run.workspace.path, environment)
    excludes = await repository.excludes_file(git) if agent.adds_git_excludes else None
    writable = await sandbox.commit_folders(git) if git_folder and agent.opens_git_folders else ()
    profile = catalog.settings_for(engine.settings.profile(run.profile), run.agent)
    return Launch(engine.home, run, profile, environment, git_folder, excludes, writable, capped)


async def _own_git_folder(engine: Engine, run: Run) -> Path | None:
    """Of a linked worktree, be it Heeler's or one that the user has lent."""
    git = engine.git(run.workspace.path)
    if run.worktree:
        return await repository.git_folder(git)
    if run.workspace.borrowed and await repository.locate(git):
        own = await repository.git_folder(git)
        return own if own != repository.shared_folder(own) else None
    return None
