"""Records the usage limits that runs meet, and says from them which agents cannot work now."""

import shlex
from contextlib import suppress
from datetime import datetime

from msgspec.structs import replace

from ...recovery.faults import Unwritable
from ...recovery.journal import now
from ..engine.announcements import announce, withdraw
from ..engine.store import Store
from ..model.alerts import Alert
from ..model.allowances import Limit, limit_at, zoned_time
from ..model.runs import Outcome, Run
from ..model.signals import Result

_RESET, _BACK_OFF = "limit until the reset of", "limit of"


def limited_agents(store: Store, host: str | None = None) -> dict[str, Limit]:
    """Each with the last of its limits to end. Scripts share no allowance, and nor do machines."""
    at, runs = now(), (run for run in store.limited_runs.values() if run.workspace.host == host)
    limits = [(run.agent, run.limit) for run in runs if run.limit]
    limits.sort(key=lambda each: each[1].until)
    return {agent: limit for agent, limit in limits if limit.until > at and agent != "shell"}


def worked(run: Run) -> float:
    """The seconds of its pane's age that it has not spent at a limit."""
    if run.limit and not run.limit.over:
        return run.limit.worked
    return run.pane.age - run.waited if run.pane else 0


def in_words(agent: str, limit: Limit, host: str | None = None) -> str:
    when, where = zoned_time(limit.until, now()), f" on {host}" if host else ""
    then = f", and is tried again at {when}" if limit.guessed else f" until {when}"
    return f"`{agent}` is at its usage limit{where}{then}."


def after_turn(store: Store, was: Run, run: Run, result: Result, at: datetime) -> Run:
    """`was` is the run before this result closed its turn."""
    # A report that follows the last with no turn in between is about the same limit.
    standing = was.limit if was.limit and not (was.limit.over or was.turn_open) else None
    if result.limited:
        in_a_row = was.limits_in_a_row + (not standing)
        # The signal may have lain in the spool for a while.
        seconds = max(0, worked(run) - (now() - at).total_seconds())
        limit = limit_at(at, result.resets, in_a_row, seconds)
        run = replace(run, limit=limit, limits_in_a_row=in_a_row)
        if run.plan and limit.until > now():
            said = in_words(run.agent, limit, run.workspace.host)
            message = f"{said} Its steps wait, or go to a fallback."
            look = shlex.join(["heeler", "plan", "status", run.plan])
            announce(store, _cause(run, limit), "limit", run, message, look)
        event = None if standing else "run.limited"
        return store.put_run(run, event, until=limit.until, guessed=limit.guessed)
    if standing and result.outcome is not Outcome.OK:
        return store.put_run(replace(run, limit=standing), None)
    if result.outcome is Outcome.OK:
        after_success(store, run)
    return store.put_run(replace(run, limits_in_a_row=0), None) if run.limits_in_a_row else run


def _cause(run: Run, limit: Limit | None) -> str:
    """One alert serves all the runs that meet the same limit, and all the tries of a back-off."""
    agent = f"{run.agent} on {run.workspace.host}" if run.workspace.host else run.agent
    known = limit and not limit.guessed
    return f"{_RESET} {agent} {limit.until}" if limit and known else f"{_BACK_OFF} {agent}"


def after_success(store: Store, proof: Run) -> None:
    """A run that has ended cannot learn that its limit was raised. A later good turn shows it."""
    if proof.agent == "shell":  # Scripts share no allowance.
        return
    withdraw(store, _cause(proof, None))
    ended = (each for each in store.limited_runs.values() if each.state.at_rest)
    alike = (each for each in ended if each.workspace.host == proof.workspace.host)
    for run in [each for each in alike if each.agent == proof.agent]:
        if run.limit and run.settled and run.settled < store.turn(proof.id, proof.turn).opened:
            store.put_run(replace(run, limit=replace(run.limit, over=True)), None)


class LimitClock:
    """A limit ends with no event, so the sweep looks for that."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._looked = now()

    def look(self) -> None:
        store, since, self._looked = self._store, self._looked, now()
        limits = [(run, run.limit) for run in store.limited_runs.values() if run.limit]
        if any(since < limit.until <= self._looked for _, limit in limits):
            store.touch()
        standing = {_cause(run, limit) for run, limit in limits if limit.until > self._looked}
        for cause in [each.id for each in store.alerts.values() if self._may_be_over(each)]:
            if cause not in standing:
                with suppress(Unwritable):
                    withdraw(store, cause)

    def _may_be_over(self, alert: Alert) -> bool:
        """That of a back-off lasts from one try to the next, for as long as its step goes on."""
        if not alert.id.startswith(_BACK_OFF):
            return alert.id.startswith(_RESET)
        step = self._store.find_step(f"{alert.plan}/{alert.step}")
        return not step or step.status.satisfied
