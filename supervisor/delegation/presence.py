"""Whether a run or a parent is there to take a message, and through what."""

from datetime import datetime
from typing import NamedTuple

from ...recovery.contacts import Contact
from ..agents import catalog
from ..agents.adapter import Agent
from ..engine import Engine
from ..model.runs import Outcome, Run, RunState
from ..runs import contacts


class Presence(NamedTuple):
    run: Run | None = None
    agent: Agent | None = None
    contact: Contact | None = None
    busy: bool = False
    outcome: Outcome | None = None
    settled: datetime | None = None

    @property
    def reachable(self) -> bool:
        """Its agent has some way to take a message."""
        if not (agent := self.agent):
            return False
        if self.run:
            return bool(agent.has_channel or agent.input_prompt)
        return agent.has_channel and not agent.channel_needs_run


def presence(engine: Engine, receiver: str) -> Presence | None:
    """None while nothing has its conversation open."""
    store = engine.store
    agents = catalog.agents(engine.settings)
    parent = store.parents.get(receiver)
    if parent and not parent.run:
        if not parent.lease:
            return None
        contact = contacts.live_contact(engine.home, parent.id)
        agent = contact and agents.get(contact.agent)
        return Presence(None, agent, contact, parent.busy, parent.outcome, parent.settled)
    run = store.runs[parent.run if parent and parent.run else receiver]
    if not run.state.live or (parent and run.conversation != parent.id):
        return None
    contact, busy = contacts.contact_of(engine, run), run.state is not RunState.IDLE
    return Presence(run, agents.get(run.agent), contact, busy, run.outcome, run.settled)
