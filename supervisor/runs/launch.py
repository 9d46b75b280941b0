"""Takes a run from `starting` to a live pane, at most once however often it is interrupted."""

import asyncio
import re
import sys
import time
from collections.abc import Callable, Coroutine
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from msgspec.structs import replace

from ...recovery import faults
from ...recovery.errors import HeelerError, explain
from ...recovery.files import write_whole
from .. import environments
from ..agents import catalog
from ..agents.adapter import Launch
from ..agents.git_folders import commit_folders
from ..engine import Engine, budgets
from ..engine.store import Store
from ..engine.time_limits import time_limit
from ..model.hosts import HostSilent
from ..model.runs import Cause, Pane, Process, Run, RunState
from ..system import processes
from ..system.git import repository
from ..system.tmux import FoundPane
from ..system.tmux_versions import TmuxSilent
from ..workspaces import confinement, forks, preparation
from . import affording, confining, launcher, launcher_input, openings, remote, signals, transitions
from .environment import lend_agent, run_environment, workspace_environment

_SECONDS_TO_NOTICE = 3

_T = TypeVar("_T")


async def launch(engine: Engine, run: Run) -> None:
    store = engine.store
    folder = engine.home.run_folder(run.id)
    try:
        if run.remote:
            await _send_to_host(engine, run)
            return
        found = await engine.tmux.find(run.tag) if folder.exists() else None
        if not found and (folder / launcher.LAUNCHED).exists():
            # It ran, and its pane is gone. Whatever it left in the spool still counts.
            if (run := await signals.drain(engine, run.id)).state.live:
                signals.lose(store, run)
            return
        found = found or await _open_pane(engine, run)
    except (TmuxSilent, HostSilent):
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
    errors = [line for line in lines if re.match(r"[\w.]*Error: ", line)]
    return (errors or lines or [""])[-1][:300]


async def _made_ready(
    engine: Engine, run: Run, last: Callable[[Engine, Run], Coroutine[Any, Any, _T]]
) -> _T | None:
    """Have its workspace ready, and then do `last`. None if it was stopped meanwhile."""
    store, step = engine.store, engine.store.step_of(run)
    stopped = partial(_is_stopped, store, run)
    # Its home sees to a guest's workspace. One that was sent there may be at work already.
    is_ready = run.guest or (run.remote and run.remote.sent)
    # A step's first run finds its workspace ready, and a revived one may have to make it again.
    with time_limit(store, step.spec.timeout if step and run.first else None, stopped) as limit:
        done = None
        try:
            if not is_ready:
                await store.unless(limit.gives_way, _make_workspace(engine, run))
                if run.first or not run.step:
                    await _set_up(engine, run, limit.gives_way)
            if not limit.gives_way():
                done = await store.unless(limit.gives_way, last(engine, run))
        except (HeelerError, OSError):
            if not limit.expired:
                raise
    if limit.expired:
        raise HeelerError("timeout", limit.expired)
    return None if stopped() else done


def _is_stopped(store: Store, run: Run) -> bool:
    return store.runs[run.id].state is not RunState.STARTING


async def _send_to_host(engine: Engine, run: Run) -> None:
    _check_priced(engine, run)
    await _made_ready(engine, run, remote.start)


async def _open_pane(engine: Engine, run: Run) -> FoundPane | None:
    if not (plan := await _made_ready(engine, run, _plan)):
        return None
    agent = catalog.named(engine.settings, run.agent)
    # It is for the pane alone, which no power cut would spare.
    prompt = engine.store.turn(run.id, 1).prompt if run.turn else ""
    write_whole(plan.prompt_file, prompt.encode(), durable=False)
    invocation = await asyncio.to_thread(agent.invocation, plan)  # It reads the user's settings.
    start = await confining.prepare(engine, agent, plan, invocation)
    if _is_stopped(engine.store, run):
        return None
    command = launcher_input.give(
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
        await preparation.check_sandbox(engine, run.workspace, environment)
    confinement.mark(engine, run.repo, run.workspace)
    if run.remote and run.reviews:
        return
    if run.first:
        await preparation.reopen(engine, run, environment)
    elif run.opening and run.opening.commits:
        await openings.merge(engine, run, environment)
    elif not run.step and run.workspace.branch and (commit := run.workspace.first_commit):
        base = run.workspace.base, run.workspace.start
        await preparation.prepare(engine, run.repo, run.workspace, [commit], environment, base=base)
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
    capped = _check_priced(engine, run)
    await lend_agent(engine, run, agent.program)
    environment = run_environment(engine, run)
    git = engine.git(run.workspace.path, environment)
    excludes = await repository.excludes_file(git) if agent.adds_git_excludes else None
    writable = await commit_folders(git) if git_folder and agent.opens_git_folders else ()
    profile = catalog.settings_for(engine.settings.profile(run.profile), run.agent)
    wary = bool(engine.sandboxes.around(run.workspace.path)) and not run.sandbox
    return Launch(
        engine.home, run, profile, environment, git_folder, excludes, writable, capped, wary=wary
    )


def _check_priced(engine: Engine, run: Run) -> bool:
    """Returns whether it counts against a budget in dollars, here or at a guest's home."""
    # Whatever chose its agent, as a workflow or a fallback does, no run goes unmeasured.
    if capped := budgets.in_dollars(engine.store, engine.store.ledger.payers_of_run(run)):
        affording.check_priced(engine.settings, run.agent, run.model)
    return capped or bool(run.guest and run.guest.ceiling and run.guest.ceiling.usd)


async def _own_git_folder(engine: Engine, run: Run) -> Path | None:
    """Of a linked worktree, be it Heeler's or one that the user has lent."""
    git = engine.git(run.workspace.path)
    if run.worktree:
        return await repository.git_folder(git)
    if run.workspace.borrowed and await repository.locate(git):
        own = await repository.git_folder(git)
        return own if own != repository.shared_folder(own) else None
    return None
