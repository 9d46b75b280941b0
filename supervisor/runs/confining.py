"""Puts a run's agent in its sandbox."""

import asyncio
import os
from contextlib import suppress
from pathlib import Path

from ...recovery.errors import BadInput, HeelerError
from ...recovery.files import make_folder
from ...recovery.home import Home
from .. import environments
from ..agents import hooks
from ..agents.adapter import Agent, Invocation, Launch, conversation_folder, send_orders
from ..config import Grants
from ..engine import Engine
from ..engine.store import Store
from ..model.runs import Run
from ..model.steps import Step
from ..sandbox.keeper_input import Mount
from ..workspaces import confinement
from ..workspaces.confinement import Confinement, Prepared
from . import archive


async def prepare(engine: Engine, agent: Agent, launch: Launch, given: Invocation) -> Prepared:
    environment = {**launch.environment, **given.environment}
    if not (run := launch.run).sandbox:
        return Prepared(given.command, environment)
    try:
        home, needs = engine.home, await asyncio.to_thread(agent.sandbox_needs, launch)
    except (AttributeError, TypeError) as error:
        message = f"One of {agent.name}'s own settings has the wrong type: {error}."
        raise BadInput("bad_settings", message, f"Start {agent.name} to see which.") from error
    read = [launch.folder]
    if run.guest and not run.writes and Path(run.repo).is_dir():
        read.append(Path(run.repo))  # It lies in Heeler's state, and only a writer has its own.
    if run.is_parent:
        read.append(make_folder(home.artifacts / run.conversation))
    if cycle := run.plan and engine.store.plans[run.plan].lifecycle:
        read.append(make_folder(home.lifecycles / cycle.folder))
        # They may lie in an agent's own folder, which is hidden.
        read += (Path(skill.path) for skill in cycle.pack.stages.get(run.step or "", ()))
    step = engine.store.step_served_by(run)
    read += map(Path, blockers_folders(engine.store, step) if step else ())
    conversation = [str(conversation_folder(home, run))] * agent.reads_prose
    more = Grants(
        write=(*conversation, *needs.write),
        read=(*map(str, read), *needs.read),
        domains=needs.domains,
        env=(*given.environment, *needs.env),
    )
    wanted = Confinement(run.repo, run.workspace, run.writes, more, is_agent=agent.reads_prose)
    if agent.sends_by_command:
        await confinement.prepare(engine, wanted, [], environment, reused=send_orders(home, run))
    # A hook then only writes in the spool, and the keeper wakes the supervisor.
    variables = {"HEELER_SPOOL": str(home.spool), hooks.IN_SANDBOX: "1", **needs.variables}
    mounts = [_later_artifacts(home, run)] if run.is_parent else []
    wanted = wanted._replace(signals=True, variables=variables, logins=needs.logins, mounts=mounts)
    return await confinement.prepare(engine, wanted, given.command, environment)


def _later_artifacts(home: Home, run: Run) -> Mount:
    """For the conversations whose ids are not known yet, as Codex's and OpenCode's first are."""
    shown = archive.shown_artifacts(home, run.id)
    make_folder(shown / run.conversation)  # The real folder of this one is mounted on it.
    os.utime(shown.parent)  # Or one from an interrupted launch could be cleared away just now.
    return Mount("read", os.path.realpath(home.artifacts), str(shown))


def blockers_folders(store: Store, step: Step) -> tuple[str, ...]:
    """Their handoffs name them, and they lie in Heeler's state, which a sandbox cannot read."""
    graph = store.graphs[step.plan]
    found = (graph.steps[name].workspace for name in sorted(graph.before(step.name)))
    folders = (each.path for each in found if each and each.kind == "scratch")
    # One with no file in it is removed at any moment, and could then not be mounted.
    return tuple(each for each in folders if any(files for _, _, files in os.walk(each)))


def explained(engine: Engine, run: Run, printed: str) -> str:
    """What a run has printed, and if it failed, what its sandbox has denied it."""
    if run.sandbox and run.exit_code:
        with suppress(HeelerError, OSError):
            environment = environments.recall(engine.home, run.environment)
            wanted = Confinement(run.repo, run.workspace)
            return printed + confinement.explain(engine, wanted, printed, environment)
    return printed
