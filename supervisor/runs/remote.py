"""Has a host start and stop a run. What becomes of it there, `daemon/polling.py` finds out."""

import asyncio
from contextlib import suppress
from typing import Any

import msgspec
from msgspec.structs import replace

from ...recovery.errors import HeelerError
from ...recovery.journal import now
from .. import environments
from ..agents import catalog
from ..api import guests
from ..engine import Engine, budgets
from ..engine.store import Store
from ..model.guests import Duty
from ..model.runs import Cause, Outcome, Run, RunState
from ..model.spending import Budget
from ..model.workspaces import Workspace
from ..workspaces import remote
from . import transitions
from .environment import run_environment

_SECONDS_TO_HEAR = 15
_STAYS_HOME = ("agent", "preamble", "env", "fallback", "host")


def note(store: Store, run_id: str, event: str | None, **changes: Any) -> Run:
    run = store.runs[run_id]
    assert run.remote
    return store.put_run(replace(run, remote=replace(run.remote, **changes)), event)


def ceiling(store: Store, run: Run) -> Budget | None:
    """The usage at which it would have spent a budget, if nothing else spent meanwhile."""
    standings = budgets.standings(store, store.ledger.payers_of_run(run))
    usd = [each.budget.usd - each.spent.usd for each in standings if each.budget.usd]
    tokens = [each.budget.tokens - each.spent.tokens for each in standings if each.budget.tokens]
    used = run.usage
    return (
        Budget(
            usd=min(usd) + ((used and used.cost) or 0) if usd else None,
            tokens=min(tokens) + (used.tokens if used else 0) if tokens else None,
        )
        if standings
        else None
    )


async def start(engine: Engine, run: Run) -> None:
    """In a workspace that is ready."""
    store, settings = engine.store, engine.settings
    assert run.remote
    step = store.step_served_by(run)
    profile = msgspec.to_builtins(catalog.settings_for(settings.profile(run.profile), run.agent))
    scripted = bool(step and step.spec.kind == "run")
    trust = await _trust(engine, run, (step and step.workspace) or run.workspace)
    asked = guests.Start(
        place=remote.place_of(engine, run.workspace),
        run=run.id,
        tag=run.tag,
        name=run.name,
        task=store.turn(run.id, 1).prompt if run.turn else "",
        access=run.access,
        profile_name=run.profile,
        profile={key: value for key, value in profile.items() if key not in _STAYS_HOME},
        agent_name=run.agent,
        agent=msgspec.to_builtins(settings.agents.get(run.agent)),
        model=run.model,
        conversation=run.conversation,
        variables=environments.pack(run_environment(engine, run) | trust),
        sandbox=run.sandbox,
        continues=run.remote.continues,
        duty=step and Duty(plan=step.plan, name=step.name, scripted=scripted, reviews=not run.step),
        ceiling=ceiling(store, run),
    )
    if not run.remote.sent:
        note(store, run.id, None, sent=True)
    await remote.ask(engine, run.workspace, asked)
    note(store, run.id, "run.sent", started=True)


async def _trust(engine: Engine, run: Run, workspace: Workspace) -> dict[str, str]:
    """Nobody may be there to answer an agent that asks whether to trust the host's copy."""
    agent = catalog.agents(engine.settings).get(run.agent)
    if not (agent and agent.announces_itself and workspace.branch) or workspace.foreign:
        return {}
    git = engine.git_as_kept(run.repo, run.environment)
    with suppress(HeelerError, OSError):
        names = await git.entries("ls-tree", "-z", "--name-only", f"refs/heads/{workspace.branch}")
        environment = environments.recall(engine.home, run.environment)
        return await asyncio.to_thread(agent.trust_on_host, environment, run.repo, names)
    return {}


async def end(engine: Engine, run: Run) -> None:
    """It has ended only once its host has said so, or has sworn never to start it."""
    store = engine.store
    assert run.remote
    asked = guests.Stop(run=run.id, tag=run.tag)
    if run.remote.sent and (await remote.ask(engine, run.workspace, asked)).known:
        if not run.remote.started:
            note(store, run.id, None, started=True)
        await store.within(_SECONDS_TO_HEAR, lambda: _is_over(store.runs[run.id]))
    elif not store.runs[run.id].ended:
        with store.transaction():
            run = note(store, run.id, None, collected=True)
            if run.turn_open and run.cause is Cause.EXITED:
                run = transitions.close_turn(store, run, run.reason or "", Outcome.FAILED)
            store.put_run(replace(run, pane=None, ended=now()), "run.ended")


def _is_over(run: Run) -> bool:
    return bool(run.ended) or run.state is not RunState.STOPPING


async def let_go(engine: Engine, run: Run) -> None:
    """Let the host close its own record."""
    await remote.ask(engine, run.workspace, guests.Stop(run=run.id, tag=run.tag, collected=True))
    note(engine.store, run.id, None, collected=True)


def is_unheard(store: Store, run: Run) -> bool:
    """More may have happened on its host than is known here, so no time limit is judged."""
    return bool(run.remote and run.state.live and run.id not in store.followed)
