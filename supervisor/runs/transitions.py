"""The changes that can happen to a run's record. Each is checked and journalled here."""

import secrets
import uuid
from collections.abc import Container
from io import BytesIO
from typing import Any, BinaryIO

from msgspec.structs import replace

from ...recovery.database import insisting
from ...recovery.journal import now
from ..agents.catalog import Choice
from ..engine.store import Store
from ..model.guests import Remote
from ..model.runs import OPERATOR, RUN_TRANSITIONS, Cause, Original, Outcome, Run, RunState, Turn
from ..model.steps import Step
from ..model.workspaces import Workspace
from ..text import one_line
from ..workspaces import ports

_LONGEST_TITLE = 60


def new_id(taken: Container[str]) -> str:
    while (run_id := f"r{secrets.token_hex(3)}") in taken:
        pass
    return run_id


def create(
    store: Store,
    run_id: str,
    *,
    name: str,
    choice: Choice,
    owner: str,
    repo: str,
    workspace: Workspace,
    environment: str,
    task: str,
    step: Step | None = None,
    reviews: Step | None = None,
    continues: Run | None = None,
    adopts: Original | None = None,
    forks: Original | None = None,
    sandbox: bool = False,
) -> Run:
    """Record the intent to start a run. The reconciler does the rest."""
    earlier, subject = continues or adopts, step or reviews
    # The operator may have lifted a step's since its last run.
    inherited = subject.spec.sandbox if subject else continues and continues.sandbox
    if sandbox := bool(sandbox or inherited or choice.profile.sandbox):
        workspace = replace(workspace, sandboxed=True)
    run = Run(
        id=run_id,
        name=one_line(name) or run_id,
        tag=secrets.token_hex(16),
        state=RunState.STARTING,
        profile=choice.profile_name,
        agent=choice.agent.name,
        model=choice.model,
        access=choice.profile.access,
        sandbox=sandbox,
        owner=owner,
        repo=repo,
        workspace=ports.assigned(store, workspace, step),
        environment=environment,
        created=now(),
        conversation=earlier.conversation if earlier else str(uuid.uuid4()),
        transcript=earlier and earlier.transcript,
        remote=Remote(continues=_on_host(continues)) if workspace.host else None,
        adopted=continues.adopted if continues else bool(adopts),
        original=continues.original if continues else forks,
        first=continues and continues.origin,
        limits_in_a_row=continues.limits_in_a_row if continues else 0,
        title=continues.title if continues else _title(task),
        opening=continues and continues.opening and replace(continues.opening, visitor=None),
        landings=continues.landings if continues else (),
        pull_requests=continues.pull_requests if continues else (),
        plan=(step and step.plan) or (reviews and reviews.plan),
        reviews=reviews and reviews.address,
        judges=bool(reviews and reviews.spec.candidates),
        step=step and step.name,
        coordinates=bool(step and step.spec.kind == "goal"),
        takes_messages=bool(choice.agent.has_channel or choice.agent.input_prompt),
    )
    if task and choice.profile.preamble and choice.agent.reads_prose and not continues:
        task = f"{choice.profile.preamble.rstrip()}\n\n{task}"
    with store.transaction():
        store.put_run(run, "run.starting", name=run.name, agent=run.agent, branch=workspace.branch)
        if continues:
            revived = replace(continues, successor=run_id, pull_requests=())
            store.put_run(revived, "run.revived", successor=run_id)
        return open_turn(store, run, task) if task else run


def _on_host(run: Run | None) -> str | None:
    """The id by which its host knows the last run of its conversation."""
    return (run.id if run.remote.started else run.remote.continues) if run and run.remote else None


def title_of(store: Store, run: Run) -> str | None:
    """One that an earlier version began has none stored."""
    return run.title or (_title(store.turn(run.id, 1).prompt) if run.turn else None)


def _title(prompt: str) -> str | None:
    line = one_line(prompt.lstrip()[: 10 * _LONGEST_TITLE].partition("\n")[0])
    if len(line) > _LONGEST_TITLE:
        line = f"{line[:_LONGEST_TITLE].rsplit(' ', 1)[0][: _LONGEST_TITLE - 1]}…"
    return line or None


def move(store: Store, run: Run, state: RunState, **changes: Any) -> Run:
    moved = replace(run, state=state, **changes)
    if state is not RunState.BLOCKED:
        moved = replace(moved, permission=None)
    elif state is not run.state or moved.permission not in (None, run.permission):
        moved = replace(moved, dialogs=run.dialogs + 1)
    if state is run.state:
        return run if moved == run else store.put_run(moved, None)
    if state not in RUN_TRANSITIONS[run.state]:
        raise ValueError(f"run {run.id} cannot go from {run.state} to {state}")
    return store.put_run(
        moved,
        f"run.{state}",
        reason=moved.reason,
        cause=changes.get("cause"),
        retained=moved.retained or None,
    )


def open_turn(store: Store, run: Run, prompt: str) -> Run:
    if run.limit:
        run = replace(run.after_waiting(), limit=None, resumed_turn=run.turn + 1)
    run = replace(
        run, turn=run.turn + 1, outcome=None, title=title_of(store, run) or _title(prompt)
    )
    with store.transaction():
        store.put_turn(Turn(run=run.id, number=run.turn, prompt=prompt, opened=now()))
        return store.put_run(run, "turn.opened", turn=run.turn)


def close_turn(store: Store, run: Run, result: str | BinaryIO, outcome: Outcome) -> Run:
    with store.transaction():
        run = run if run.turn_open else open_turn(store, run, "")
        turn = store.turn(run.id, run.turn)
        store.put_turn(replace(turn, outcome=outcome, closed=now()))
        source = BytesIO(result.encode()) if isinstance(result, str) else result
        store.results.put(run.id, run.turn, source)
        run = replace(run, outcome=outcome)
        return store.put_run(run, "turn.closed", turn=run.turn, outcome=outcome)


def stop(store: Store, run: Run, cause: Cause, *, discard: bool = False) -> Run:
    """Record the intent to stop a run. Callers that overlap share one attempt."""
    if run.state is RunState.CLOSED:
        return run
    if run.state is RunState.STOPPING and cause is not Cause.ASKED:
        return run
    discard = discard or (run.state is RunState.STOPPING and run.discard)
    # What a blocked agent was asking no longer matters. Why it was lost or failed still does.
    reason = None if run.state is RunState.BLOCKED else run.reason
    changes = {"cause": cause, "discard": discard, "reason": reason, "retained": (), "next": None}
    return move(store, run, RunState.STOPPING, **changes)


def mark_seen(store: Store, run: Run, turn: int) -> None:
    if run.owner == OPERATOR and run.seen < (turn := min(turn, run.results)):
        # A full disk must not keep a result from being read.
        with insisting():
            store.put_run(replace(run, seen=turn), None)
