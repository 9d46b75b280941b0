"""Follows the runs whose agents have no hooks, from the supervisor and for as long as they live."""

from msgspec.structs import replace

from ...recovery import spool
from ...recovery.journal import now
from ..agents.adapter import Agent
from ..agents.events import Listener
from ..engine import Engine
from ..model.runs import Run
from ..model.signals import Exit, Signal
from ..runs import signals
from . import envelope


def followed_agent(engine: Engine, run: Run) -> Agent | None:
    agent = run.pane and signals.observed_agent(engine, run)
    return agent if agent and agent.is_followed(engine.home, run) else None


async def follow(engine: Engine, run_id: str) -> None:
    home, store = engine.home, engine.store
    if not ((run := store.open_runs.get(run_id)) and (agent := followed_agent(engine, run))):
        return

    def is_over() -> bool:
        return not store.runs[run_id].state.live

    def tell(signal: Signal, bookmark: str) -> None:
        # The launcher knows better how it ended.
        if not (is_over() or (isinstance(signal, Exit) and spool.pending(home, run_id))):
            signals.apply(store, replace(store.runs[run_id], bookmark=bookmark), signal, now())

    def catalog(conversation: str) -> str:
        runs = store.owned_by(conversation)
        return envelope.catalog(home, conversation, runs) if runs else ""

    async def fetch_commits() -> None:
        if run.sandbox:
            await engine.sandboxes.settle(run.workspace.path)

    await store.unless(is_over, agent.follow(Listener(home, run, tell, catalog, fetch_commits)))
