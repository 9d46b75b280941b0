"""Works out who is calling.

This guards against mistakes. Whoever has a shell can get round it, unless that is in a sandbox.
"""

import os
import socket
import sys
from collections.abc import Mapping
from typing import NamedTuple

from ..agents import catalog
from ..api.declaration import Callers
from ..api.wire import Peer, Request, ToolSession
from ..delegation import parents
from ..engine import Engine
from ..model.deliveries import Parent
from ..model.runs import Run
from ..runs.contacts import live_contacts
from ..sandbox import door
from ..system import processes
from ..text import slug


class Caller(NamedTuple):
    by_agent: bool = False
    run: Run | None = None
    """The run that it is part of."""
    parent: Parent | None = None
    """The parent that it speaks for, which is stored only once it starts a subagent."""
    under_parent: bool = False
    """It is a command of an agent that the user started, which acts for them in all but gates."""
    in_sandbox: bool = False

    @property
    def is_agent(self) -> bool:
        """For whatever would get round a gate."""
        return self.by_agent or self.under_parent

    def among(self, callers: Callers) -> bool:
        duty = self.run and self.run.guest and self.run.guest.duty
        return {
            Callers.ANYONE: True,
            Callers.OWNER: not self.by_agent or bool(self.parent),
            Callers.OPERATOR: not self.by_agent,
            Callers.APPROVER: not self.is_agent,
            Callers.PARENT: bool(self.parent),
            Callers.WORKER: bool((self.run and self.run.step) or (duty and not duty.reviews)),
            Callers.REVIEWER: bool(self.run and self.run.reviews and not self.run.judges)
            or bool(duty and duty.reviews),
            Callers.JUDGE: bool(self.run and self.run.judges),
        }[callers]


def peer_of(connection: socket.socket) -> Peer:
    sandbox = None if sys.platform == "darwin" else door.run_behind(connection)
    return Peer(processes.peer_pid(connection), sandbox)


def identify(
    engine: Engine, peer: Peer, request: Request, environment: Mapping[str, str]
) -> Caller:
    store = engine.store
    if peer.sandbox is not None:
        run = store.runs.get(peer.sandbox)
        if request.tools and request.tools.integrated:
            return Caller(True, in_sandbox=True)
        leads = run and run.is_parent and run.state.live
        parent = _conversation(engine, run.conversation) if run and leads else None
        return Caller(True, run, parent, in_sandbox=True)
    ancestors = list(processes.ancestry(peer.pid))
    panes = {run.pane.process.pid: run for run in store.open_runs.values() if run.pane}
    around = (panes[pid] for pid in ancestors if pid in panes)
    run = store.runs.get(environment.get("HEELER_RUN", "")) or next(
        (run for run in around if run.pane and processes.alive(run.pane.process)), None
    )
    if run and not (request.tools and request.tools.integrated):
        leads = run.is_parent and run.state.live
        return Caller(True, run, _conversation(engine, run.conversation) if leads else None)
    if run or os.getpid() in ancestors:
        return Caller(True)
    if request.tools:
        return Caller(True, None, _user_of_tools(engine, request.tools, ancestors))
    hosts = (parent.host for parent in store.held_parents.values() if parent.host)
    return Caller(
        under_parent=any(host.pid in ancestors and processes.alive(host) for host in hosts)
    )


def _conversation(engine: Engine, conversation: str) -> Parent:
    return engine.store.parents.get(conversation) or Parent(id=conversation, kind="conversation")


def _user_of_tools(engine: Engine, tools: ToolSession, ancestors: list[int]) -> Parent:
    """The conversation of an agent that the user started, if its hooks tell which that is."""
    client = engine.store.parents.get(name := f"client-{slug(tools.id)}")
    if not client:
        lease, host = (processes.identify(pid) for pid in [*ancestors, -1, -1][:2])
        client = parents.renew(engine, Parent(id=name, kind="client", lease=lease, host=host))
    contacts = [contact for contact in live_contacts(engine.home) if not contact.run]
    named = {agent.conversation_in(tools.meta) for agent in catalog.adapters()} - {None}
    latest = {contact.pid: contact for contact in contacts}
    found = (
        [contact for contact in contacts if contact.conversation in named]
        if named
        else [latest[pid] for pid in ancestors if pid in latest]
    )
    return _conversation(engine, found[0].conversation) if found else client
