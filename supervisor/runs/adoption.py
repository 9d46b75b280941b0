"""Finds the conversations that agents have had in a repository, and who has each one open."""

import asyncio
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ...recovery.errors import BadInput, Refused
from ...recovery.home import Home
from ..agents import catalog
from ..agents.adapter import Agent
from ..agents.conversations import Conversation
from ..config import Config
from ..engine import Engine
from ..engine.store import Store
from ..model.runs import Run
from ..system.git import repository, worktrees
from ..text import listed
from ..workspaces.origin import Origin
from . import contacts


class Found(NamedTuple):
    conversation: Conversation
    open: bool
    """A process has it open."""


async def conversations(engine: Engine, origin: Origin) -> list[Found]:
    """Newest first. Those that Heeler's own runs began are among them."""
    trees = await worktrees.folders(origin.git.at(origin.repo)) if origin.in_repository else []
    roots = list({Path(origin.checkout), *trees})
    return await asyncio.to_thread(_search, engine.home, origin, roots)


def _search(home: Home, origin: Origin, roots: Sequence[Path]) -> list[Found]:
    environment = {**origin.git.environment, "PWD": str(origin.git.folder)}
    own = home.worktrees.resolve()
    roots = [root for each in roots if not (root := each.resolve()).is_relative_to(own)]
    roots = roots or [Path(origin.repo)]
    found = []
    for agent in catalog.adapters():
        here = (each for each in agent.conversations(environment, roots) if _in(each, roots))
        latest = {each.id: each for each in sorted(here, key=lambda each: each.updated)}
        taken = _open_ones(home, agent.name, environment, list(latest.values()))
        found += [Found(each, each.id in taken) for each in latest.values()]
    return sorted(found, key=lambda each: each.conversation.updated, reverse=True)


def _in(conversation: Conversation, roots: Sequence[Path]) -> bool:
    """A repository that is nested in this one has its own conversations."""
    with suppress(ValueError):
        folder = Path(os.path.realpath(conversation.folder))
        for each in (folder, *folder.parents):
            if each in roots or repository.git_folder_at(each):
                return each in roots
    return False


def _adapter(name: str) -> Agent:
    return catalog.named(Config(), name)


def _open_ones(
    home: Home, name: str, environment: Mapping[str, str], found: Sequence[Conversation]
) -> set[str]:
    """Those with Heeler's hooks have said so. The adapter finds out about the rest."""
    announced = [each for each in contacts.live_contacts(home) if each.agent == name]
    taken = {each.conversation for each in announced}
    rest = [each for each in found if each.id not in taken]
    pids = {each.pid for each in announced}
    return taken | (_adapter(name).open_conversations(environment, rest, pids) if rest else set())


def runs_by_conversation(store: Store) -> dict[str, Run]:
    """The latest of each."""
    return {run.conversation: run for run in store.runs.values()}


def named(found: Sequence[Found], name: str) -> Found | None:
    """By its id, or by a beginning that no other has."""
    exact = [each for each in found if each.conversation.id == name]
    matches = exact or [each for each in found if name and each.conversation.id.startswith(name)]
    if len(matches) > 1:
        raise BadInput(
            "ambiguous",
            f"The ids of several conversations begin with `{name}`.",
            f"Give more of one: {listed([each.conversation.id for each in matches], 5)}.",
        )
    return next(iter(matches), None)


def check_free(store: Store, found: Found) -> None:
    """Two agents that wrote to one transcript would spoil it."""
    conversation = found.conversation
    fork = f"continue a copy of it: heeler fork {conversation.id}"
    run = runs_by_conversation(store).get(conversation.id)
    if run and not run.state.at_rest:
        message = f"That conversation is open in the run {run.id}."
        raise Refused("open_elsewhere", message, f"Go on there, or {fork}")
    if found.open:
        raise _open_elsewhere(conversation.agent, fork)
    if run and (run.id in store.open_runs or not run.adopted):
        message = f"That conversation is that of the run {run.id}, which is {run.state}."
        raise Refused("has_a_run", message, f"Use `heeler revive {run.id}`, or {fork}")
    if not conversation.folder.is_dir():
        message = f"That conversation was had in {conversation.folder}, which is gone."
        raise Refused("no_folder", message, f"Make the folder again, or {fork}")


def check_revivable(engine: Engine, run: Run, environment: Mapping[str, str]) -> None:
    """The user may have gone back to an adopted conversation since its run ended."""
    fork = f"continue a copy of it: heeler fork {run.id}"
    others = (each for each in engine.store.open_runs.values() if not each.state.at_rest)
    if other := next((each for each in others if each.conversation == run.conversation), None):
        message = f"The conversation of {run.id} is open in the run {other.id}."
        raise Refused("open_elsewhere", message, f"Go on there, or {fork}")
    place = Path(run.transcript or ""), Path(run.workspace.path)
    conversation = Conversation(run.agent, run.conversation, *place, run.name, run.created)
    if run.conversation in _open_ones(engine.home, run.agent, environment, [conversation]):
        raise _open_elsewhere(run.agent, fork)


def _open_elsewhere(agent: str, fork: str) -> Refused:
    message = f"That conversation is open in another {agent}. {_adapter(agent).seems_open}"
    return Refused("open_elsewhere", message.strip(), f"Close it there, or {fork}")
