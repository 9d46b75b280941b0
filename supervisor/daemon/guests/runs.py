"""A host's operations on a guest: an ordinary run, kept until its home has collected it."""

import hashlib
from contextlib import suppress

import msgspec
from msgspec.structs import replace

from ....recovery.errors import BadInput, HeelerError, Refused
from ... import environments
from ...agents import catalog
from ...api import guests, views
from ...api.wire import RESTARTING
from ...engine import Engine
from ...engine.store import Store
from ...model.deliveries import Delivery
from ...model.guests import Guest
from ...model.runs import Cause, Outcome, Run, RunState
from ...runs import archive, transitions
from ...spending import halts
from ..calls import Call
from . import calls_home
from .sites import Site

_SECONDS_TO_END = 60
_LATEST_RECEIPTS = 50
_LONGEST_SCREEN = 2**22

_never: set[str] = set()
"""The tags of runs that were stopped first. A link that has since broken may still start them."""


def _guest(store: Store, run_id: str, tag: str | None = None) -> Run:
    if not ((run := store.runs.get(run_id)) and run.guest and tag in (None, run.tag)):
        raise BadInput("unknown_run", f"There is no run `{run_id}`.")
    return run


async def start(call: Call, asked: guests.Start) -> views.Acknowledged:
    engine, store = call.engine, call.store
    if had := store.runs.get(asked.run):
        if not (had.guest and had.tag == asked.tag):
            why = "It is this very supervisor" if had.tag == asked.tag else "Its id is taken there"
            raise Refused("name_taken", f"{why}, so it cannot be the host of {asked.run}.")
        return views.Acknowledged()
    if engine.shutting_down or asked.tag in _never:
        raise HeelerError(RESTARTING, "It cannot be started now.")
    settings, site = engine.reload_settings(), Site(call, asked.place, asked.variables)
    agent = None if asked.agent_name in settings.agents else asked.agent
    guest = Guest(
        profile=asked.profile | {"access": asked.access},
        agent=agent,
        ties=site.ties,
        duty=asked.duty,
        ceiling=asked.ceiling,
    )
    names = _named(asked.profile_name, guest.profile), _named(asked.agent_name, agent)
    settings = settings.with_guests([(*names, guest)])
    choice = catalog.choose(settings, site.environment, *names, asked.model)
    workspace, earlier = site.workspace, store.runs.get(asked.continues or "")
    if asked.duty and asked.duty.reviews:
        workspace = replace(workspace, kind="dir", branch=None)
    environments.keep(engine.home, asked.run, site.environment)
    with store.transaction():
        run = transitions.create(
            store,
            asked.run,
            name=asked.name,
            choice=choice,
            owner=f"home-{asked.place.home}",
            repo=str(site.repo),
            workspace=workspace,
            environment=asked.run,
            task=asked.task,
            continues=earlier if earlier and earlier.guest else None,
            sandbox=asked.sandbox or workspace.sandboxed,
        )
        run = replace(run, tag=asked.tag, guest=guest)
        run = replace(run, workspace=replace(run.workspace, port=workspace.port))
        store.put_run(run if run.first else replace(run, conversation=asked.conversation), None)
    engine.settings = settings
    calls_home.expect(run.id)
    return views.Acknowledged()


def _named(name: str, definition: object) -> str:
    """Apart from the host's own of that name, and from another home's."""
    digest = hashlib.sha256(msgspec.json.encode(definition)).hexdigest()[:6]
    return f"{name}@{digest}" if definition else name


async def stop(call: Call, asked: guests.Stop) -> guests.Known:
    store = call.store
    if not ((run := store.runs.get(asked.run)) and run.guest and run.tag == asked.tag):
        _never.add(asked.tag)
        return guests.Known(known=False)
    with store.transaction():
        if asked.collected and not run.guest.collected:
            run = replace(run, guest=replace(run.guest, collected=True, errands=()))
            run = store.put_run(run, "run.collected")
        transitions.stop(store, run, Cause.FINISHED)
    await store.within(_SECONDS_TO_END, lambda: _has_ended(store.runs[run.id]))
    return guests.Known(known=True)


def _has_ended(run: Run) -> bool:
    return bool(run.ended) or run.state is RunState.RETAINED


async def interrupt(call: Call, asked: guests.Interrupt) -> views.Acknowledged:
    await halts.ask_to_yield(call.engine, _guest(call.store, asked.run))
    return views.Acknowledged()


async def screen(call: Call, asked: guests.Screen) -> str | None:
    run, tmux = _guest(call.store, asked.run), call.engine.tmux
    if run.ended or not (pane := await tmux.find(run.tag)):
        return None
    shown = await (tmux.printed if asked.history else tmux.screen)(pane)
    return shown and shown[-_LONGEST_SCREEN:]


async def deliver(call: Call, asked: guests.Deliver) -> bool:
    store, run = call.store, _guest(call.store, asked.run)
    if asked.delivery in store.deliveries:
        return True
    if not run.state.live or (asked.kind == "follow_up" and run.turn_open):
        return False
    with store.transaction():
        if asked.kind == "message":
            said = asked.sender, asked.summary, asked.body
            calls_home.tell(store, run, *said, asked.delivery, wakes=asked.wakes)
        else:
            run = transitions.open_turn(store, run, asked.body)
            queued = Delivery(
                id=asked.delivery, kind="follow_up", to=run.id, run=run.id, turn=run.turn
            )
            store.put_delivery(queued, "delivery.queued")
    return True


async def follow(call: Call, asked: guests.Follow) -> guests.Report:
    store = call.store
    calls_home.settle(store, _guest(store, asked.run, asked.tag), asked)

    def has_news() -> bool:
        run = store.runs[asked.run]
        if run.guest and run.guest.errands:
            return True
        # Its end is told all at once, with the result that it leaves.
        ending = not (run.state.live or _has_ended(run))
        differs = _mark(store, run) != asked.seen or run.results > asked.results
        return differs and (asked.seen is None or not ending)

    with calls_home.attended(store, asked.run):
        await store.until(has_news)
    return _report(call.engine, store.runs[asked.run], asked)


def _mark(store: Store, run: Run) -> int:
    return max([run.revision, *(each.revision for each in store.deliveries_of(run.id))])


def _report(engine: Engine, run: Run, asked: guests.Follow) -> guests.Report:
    store, pane, screen = engine.store, run.pane, None
    assert run.guest
    if run.ended:
        with suppress(OSError):
            screen = archive.last_screen_file(engine.home, run).read_text("utf-8")
    prompt = (
        store.turn(run.id, run.turn).prompt if run.turn_open and run.turn > asked.turn else None
    )
    return guests.Report(
        mark=_mark(store, run),
        state=run.state,
        folder=run.workspace.path,
        port=run.workspace.port,
        window=pane and guests.Window(pane=pane.id, window=pane.window, age=max(0, pane.age)),
        reason=run.reason,
        permission=run.permission,
        dialogs=run.dialogs,
        usage=run.usage,
        allowances=run.allowances,
        remembers=archive.has_transcript(run),
        takes_messages=run.takes_messages,
        errands=run.guest.errands,
        receipts=tuple(
            guests.Receipt(delivery=each.id, state=each.state, trouble=each.trouble)
            for each in store.deliveries_of(run.id)[-_LATEST_RECEIPTS:]
        ),
        result=_result(store, run, asked) if run.results > asked.results else None,
        more=run.results > asked.results + 1,
        prompt=prompt,
        ended=bool(run.ended),
        cause=run.cause,
        exit_code=run.exit_code,
        survivors=next((each.reason for each in run.retained if each.kind == "processes"), None),
        screen=screen,
    )


def _result(store: Store, run: Run, asked: guests.Follow) -> guests.Result:
    turn = store.turn(run.id, number := asked.results + 1)
    text = store.results.get(run.id, number).head(guests.LONGEST_RESULT + 1)
    limit = run.limit if number == run.turn else None
    return guests.Result(
        prompt=turn.prompt if number > asked.turn else "",
        text=text[: guests.LONGEST_RESULT],
        cut=len(text) > guests.LONGEST_RESULT,
        outcome=turn.outcome or Outcome.ABORTED,
        limited=bool(limit),
        resets=limit.until.timestamp() if limit and not limit.guessed else None,
    )


def keep_within_budget(store: Store, run: Run) -> None:
    """While its home cannot. That knows better, and interrupts where this can only stop."""
    if not (run.guest and run.usage and run.state.live and (most := run.guest.ceiling)):
        return
    used = (most.tokens, run.usage.tokens), (most.usd, run.usage.cost or 0)
    is_spent = any(limit is not None and spent >= limit for limit, spent in used)
    if is_spent and run.turn_open and not calls_home.is_attended(run.id):
        reason = "its budget was spent while its home could not be reached"
        transitions.stop(store, replace(run, reason=reason), Cause.FINISHED)
