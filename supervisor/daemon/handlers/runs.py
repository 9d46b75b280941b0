"""Operations that start, show, await and stop runs, for the operator and for parents alike."""

import asyncio
import re
from contextlib import nullcontext, suppress
from typing import NamedTuple

from msgspec.structs import replace

from ....recovery.errors import BadInput, HeelerError, Refused
from ... import environments, peers, text
from ...agents import catalog
from ...api import operations, views
from ...delegation import follow_ups, parents, subagents
from ...engine import waiting
from ...model.deliveries import Delivery
from ...model.runs import OPERATOR, Cause, Original, Run, RunState
from ...model.spending import Budget
from ...plans import gater
from ...pull_requests import sources
from ...residue import advice
from ...runs import affording, hosts, launcher, transitions
from ...workspaces import borrowing, confinement, preparation, repo_config
from .. import calls, lookup, placement
from ..calls import Call
from ..run_views import allowances, run_view
from . import spending

# Even `--timeout 0` waits for an ordinary launch, whose pane the answer names.
_SECONDS_TO_LAUNCH = 5


class NewRun(NamedTuple):
    id: str
    name: str
    choice: catalog.Choice
    place: placement.Placement
    task: str
    owner_pid: int | None = None
    adopts: Original | None = None
    forks: Original | None = None
    sandbox: bool = False
    budget: Budget | None = None


async def start(call: Call, asked: operations.Start) -> views.RunView:
    if asked.candidates or asked.pick:
        raise BadInput("usage", "--pick needs --candidates, which makes a plan and no lone run.")
    settings = call.engine.reload_settings()
    task = task_of(asked, settings.limits.prompt_bytes)
    host = await placement.host_of(call, asked)
    machine = hosts.machine(call.engine, host, call.environment)
    choice = catalog.choose(settings, machine, asked.profile, asked.agent, asked.model)
    name = name_for(asked.name or source_name(asked), task, asked.branch or choice.agent.name)
    budget = spending.given(asked.budget_usd, asked.budget_tokens, "--budget-")
    check_room(call, 1, host)
    task, warnings = await with_issue(call, asked, task, script=not choice.agent.reads_prose)
    run_id = transitions.new_id(call.store.runs)
    slug = f"{text.slug(name)}-{run_id}"
    place = await placement.of_start(call, asked, choice, slug, host)
    place = place._replace(warnings=(*warnings, *place.warnings))
    new = NewRun(run_id, name, choice, place, task, asked.owner_pid, budget=budget)
    new = new._replace(sandbox=asked.sandbox)
    return await begin(call, new, asked.wait, asked.timeout)


async def with_issue(
    call: Call, asked: operations.Start, task: str, *, script: bool
) -> tuple[str, list[str]]:
    if asked.issue is None:
        return task, []
    if script:
        raise BadInput("usage", "--issue needs an agent, since a script would run its text.")
    return await sources.issue(call.git(), asked.issue, task)


async def begin(call: Call, new: NewRun, wait: bool, timeout: float | None) -> views.RunView:
    """Store a lone run, with no pause in which another call could take its place."""
    engine, store, place, task = call.engine, call.store, new.place, new.task
    workspace = place.workspace
    if sandbox := new.sandbox or call.sandboxed or new.choice.profile.sandbox:
        if not workspace.host:
            await confinement.check_available(engine, call.environment)
        repo_config.grants(engine.home, place.repo, *filter(None, [workspace.checkout]))
    if call.run and call.sandboxed and new.choice.profile.access == "lead":
        raise Refused("sandboxed", "A sandboxed run cannot start a lead.", "Start a worker.")
    if new.choice.agent.reads_prose and (task := task or place.task) and place.briefing:
        task = f"{task.rstrip()}\n\n{place.briefing}"
    check_room(call, 1, workspace.host)
    payers = store.ledger.payers_of_parent(call.parent.id) if call.parent else ()
    affording.check(engine, payers, new.choice, new.budget)
    if (
        workspace.branch
        and not workspace.host
        and (low := preparation.shortage(engine.home, place.repo))
    ):
        raise low
    if workspace.branch and workspace.borrowed:
        borrowing.check_no_run_has(engine, place.repo, workspace.branch)
    with store.transaction():
        owner = parents.admit(engine, call.parent, new.owner_pid, new.choice, task) or OPERATOR
        environments.keep(engine.home, new.id, call.environment)
        transitions.create(
            store,
            new.id,
            name=new.name,
            choice=new.choice,
            owner=owner,
            repo=place.repo,
            workspace=workspace,
            environment=new.id,
            task=task,
            adopts=new.adopts,
            forks=new.forks,
            sandbox=sandbox,
        )
        if new.budget:
            store.put_budget(store.runs[new.id], new.budget)
    with engine.waits.hold(new.id) if call.parent and wait else nullcontext():
        limit = None if timeout is None else timeout or _SECONDS_TO_LAUNCH
        run = await launched(call, new.id, limit)
        _reserve(call, run, wait)
    return replace(run_view(engine, run), warnings=place.warnings)


def check_room(call: Call, wanted: int, host: str | None = None) -> None:
    call.check_open()
    if host:
        hosts.with_room(call.engine.settings, [host], hosts.working(call.store))
    elif gater.taken_places(call.store) + wanted > (limit := call.engine.settings.limits.live_runs):
        raise Refused(
            "limit",
            f"The limit of {limit} live runs is reached.",
            "Stop one, or raise limits.live_runs in the configuration.",
        )


async def launched(call: Call, run_id: str, timeout: float | None = None) -> Run:
    """Once the time is up, the run as it is: still starting."""
    store = call.store

    def decided() -> bool:
        return bool(store.runs[run_id].pane or store.runs[run_id].state.at_rest)

    slow = f"{run_id} is still being prepared. `heeler stop {run_id}` breaks that off."
    note = asyncio.get_running_loop().call_later(peers.SILENT_SECONDS, call.tell, slow)
    try:
        await waiting.until(call.engine, decided, f"{run_id} has yet to start", timeout)
    finally:
        note.cancel()
    run = store.runs[run_id]
    if run.cause is Cause.EXITED and run.exit_code is None:
        raise HeelerError("not_started", f"{run.id} {run.reason}", run.next)
    began = (
        run.pane
        or run.exit_code is not None
        or (call.engine.home.run_folder(run.id) / launcher.LAUNCHED).exists()
    )
    if run.cause and not began:
        raise HeelerError("not_started", f"{run.id} was stopped before it began.", run.next)
    return run


def task_of(asked: operations.Start, limit: int) -> str:
    if asked.task is not None and asked.task_file:
        raise BadInput("usage", "Give a task or --task-file, not both.")
    if not asked.task_file:
        return checked_task(asked.task, limit)
    text.check_size("The task", len(asked.task_file.data), limit, "prompt_bytes")
    return checked_task(text.decode(asked.task_file.name, asked.task_file.data), limit)


def checked_task(task: str | None, limit: int) -> str:
    text.check_size("The task", len((task or "").encode()), limit, "prompt_bytes")
    return task if task and task.strip() else ""


def name_for(given: str | None, task: str, otherwise: str) -> str:
    return " ".join((given or name_from(task) or otherwise).split())[:100]


def source_name(asked: operations.Start) -> str | None:
    return f"pr-{asked.pr}" if asked.pr else f"issue-{asked.issue}" if asked.issue else None


def name_from(task: str) -> str:
    return "-".join(re.findall(r"\w+", task[:200].lower())[:3])[:24]


def _reserve(call: Call, run: Run, wait: bool) -> None:
    if call.parent and wait:
        call.engine.waits.reserve(run.id)


async def send(call: Call, asked: operations.Send) -> views.RunView:
    call.engine.reload_settings()
    run_id = lookup.run(call, asked.run).id
    try:
        run = await follow_ups.send(call.engine, run_id, asked.message)
    except follow_ups.NotLive as refusal:
        refusal.next = advice.instead_of_a_message(call.engine, call.store.runs[run_id])
        raise
    _reserve(call, run, asked.wait)
    return run_view(call.engine, run)


async def wait(call: Call, asked: operations.Wait) -> views.RunView:
    run = lookup.run(call, asked.run)
    await await_result(call, run, run.turn, asked.timeout)
    return run_view(call.engine, call.store.runs[run.id])


async def await_result(
    call: Call, run: Run, turn: int, timeout: float | None, *, with_receipt: bool = False
) -> Delivery | None:
    """Wait for a turn's result. A parent takes it, so that it gets no message too."""

    def answered() -> bool:
        now = call.store.runs[run.id]
        return now.state.at_rest or (now.state.live and now.archived >= max(turn, 1))

    what, again = f"{run.id} has no result", f"heeler wait {run.id}"
    with call.engine.waits.hold(run.id) if call.parent else nullcontext():
        await calls.wait_until(call, answered, timeout, what, again)
        if not call.by_agent:
            transitions.mark_seen(call.store, call.store.runs[run.id], max(turn, 1))
        return _collect(call, run, with_receipt)


async def stop(call: Call, asked: operations.Stop) -> views.RunView:
    run = lookup.run(call, asked.run or "")
    await halt(call, run, discard=asked.discard_incomplete)
    return run_view(call.engine, call.store.runs[run.id])


async def halt(
    call: Call, run: Run, *, discard: bool, with_receipt: bool = False
) -> Delivery | None:
    """Stop a run and wait for its clean-up. Its parent takes a result that it has not had."""
    store = call.store
    own = bool(call.parent and call.parent.id == run.owner)
    what, again = f"{run.id} is still stopping", f"heeler stop {run.id}"
    with call.engine.waits.hold(run.id) if own else nullcontext():
        if store.runs[run.id].state in (RunState.LOST, RunState.RETAINED):
            # Its own caller's environment is gone, and git's filters may need more than Heeler's.
            with suppress(OSError):
                environments.keep(call.engine.home, run.id, call.environment)
        transitions.stop(store, store.runs[run.id], Cause.ASKED, discard=discard)
        await waiting.until_stopped(call.engine, lambda: [store.runs[run.id]], what, again)
        return _collect(call, run, with_receipt) if own else None


def _collect(call: Call, run: Run, with_receipt: bool) -> Delivery | None:
    return call.parent and subagents.collect(call.engine, run, with_receipt=with_receipt)


async def status(call: Call, asked: operations.Status) -> views.RunList:
    if asked.run:
        runs = [lookup.run(call, asked.run)]
    elif asked.all or call.parent or call.sandboxed:
        visible = lookup.visible_runs(call).values()
        runs = [run for run in visible if asked.all or run.id in call.store.open_runs]
    else:
        repo = await call.repo()
        runs = [run for run in call.store.open_runs.values() if run.repo == repo]
    if not call.caller.is_agent:
        call.engine.alerts.note_printed({run.id for run in runs if run.permission})
    shown = [run_view(call.engine, run) for run in runs]
    return views.RunList(runs=shown, allowances=allowances(call.store))
