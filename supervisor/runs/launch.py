"""Takes a run from `starting` to a live pane, at most once however often it is interrupted."""

import json
import os
import time

from msgspec.structs import replace

from ...recovery.errors import HeelerError, explain
from ...recovery.files import write_whole
from .. import environments
from ..agents import catalog
from ..agents.adapter import Launch
from ..engine import Engine
from ..plans.records import Step
from ..startup import python_module
from ..store import Store
from ..system import processes
from ..system.git import repository
from ..system.tmux import FoundPane, TmuxSilent
from . import launcher, listening, moves, workspaces
from .records import Cause, Pane, Process, Run, Workspace
from .states import RunState


async def launch(engine: Engine, run: Run) -> None:
    store = engine.store
    folder = engine.home.run_folder(run.id)
    try:
        found = await engine.tmux.find(run.tag) if folder.exists() else None
        if not found and (folder / launcher.LAUNCHED).exists():
            # It ran, and its pane is gone. Whatever it left in the spool still counts.
            if (run := listening.drain(engine, run.id)).state.live:
                listening.lose(store, run)
            return
        found = found or await _open_pane(engine, run)
    except TmuxSilent:
        raise
    except (HeelerError, OSError) as error:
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
            listening.carry_on(store, run)


def give_up(store: Store, run: Run, cause: HeelerError) -> None:
    reason = f"could not start: {cause.in_full}".strip()
    with store.transaction():
        run = store.put_run(replace(store.runs[run.id], reason=reason), None)
        moves.stop(store, run, Cause.EXITED)


async def _open_pane(engine: Engine, run: Run) -> FoundPane | None:
    environment = environments.recall(engine.home, run.environment)
    if run.first:
        await workspaces.reopen(engine, run, environment)
    elif not run.step and run.workspace.branch and run.workspace.start:
        await workspaces.prepare(
            engine, run.repo, run.workspace, [run.workspace.start], environment
        )
    if run.first or not run.step:
        await _furnish(engine, run)
    git_folder = await repository.git_folder(engine.git(run.worktree)) if run.worktree else None
    agent, environment = catalog.named(engine.settings, run.agent), run_environment(engine, run)
    git = engine.git(run.workspace.path, environment)
    excludes = await repository.excludes_file(git) if agent.adds_git_excludes else None
    if engine.store.runs[run.id].state is not RunState.STARTING:
        return None
    folder = engine.home.run_folder(run.id)
    profile = catalog.settings_for(engine.settings.profile(run.profile), run.agent)
    plan = Launch(engine.home, run, profile, environment, git_folder, excludes)
    write_whole(
        plan.prompt_file, (engine.store.turn(run.id, 1).prompt if run.turn else "").encode()
    )
    invocation = agent.invocation(plan)
    orders = {
        "command": invocation.command,
        "cwd": run.workspace.path,
        "environment": {**plan.environment, **invocation.environment},
        "stdin": invocation.stdin and str(invocation.stdin),
    }
    write_whole(folder / launcher.ORDERS, json.dumps(orders).encode())
    command = [*python_module("supervisor.runs.launcher"), run.id]
    return await engine.tmux.open_window(run.id, run.tag, command)


async def _furnish(engine: Engine, run: Run) -> None:
    """A step's first run finds that done."""

    def stopped() -> bool:
        return engine.store.runs[run.id].state is not RunState.STARTING

    environment = _environment(
        engine, run.environment, run.profile, run.workspace, engine.store.step_of(run)
    )
    await workspaces.furnish(engine, run.repo, run.workspace, environment, stopped)


def run_environment(engine: Engine, run: Run) -> environments.Environment:
    step = engine.store.step_of(run)
    environment = _environment(engine, run.environment, run.profile, run.workspace, step)
    return environment | {"HEELER_RUN": run.id, processes.TAG_VARIABLE: run.tag}


def step_environment(engine: Engine, step: Step) -> environments.Environment:
    """For its set-up, `guard` and `verify` commands."""
    assert step.workspace
    if step.run and step.phase == "verifying" and not step.holder:
        return run_environment(engine, engine.store.runs[step.run])
    return _environment(engine, step.environment, step.spec.profile, step.workspace, step)


def _environment(
    engine: Engine, key: str, profile: str | None, workspace: Workspace, step: Step | None
) -> environments.Environment:
    """Its caller's environment, then its profile's, then what ties it to Heeler."""
    environment = environments.recall(engine.home, key)
    environment |= engine.settings.profile(profile).env if profile else {}
    if step:
        environment |= {"HEELER_PLAN": step.plan, "HEELER_STEP": step.name}
    if step and step.spec.archetype:
        environment["HEELER_ARCHETYPE"] = step.spec.archetype
    if workspace.port:
        environment["HEELER_PORT"] = str(workspace.port)
    path = f"{engine.home.bin}{os.pathsep}{environment.get('PATH', os.defpath)}"
    return {**environment, **engine.home.variables(), "PATH": path, "PWD": workspace.path}
