"""Chooses who works on a step while the agent that it asks for is at a usage limit."""

from contextlib import suppress
from datetime import timedelta

from msgspec.structs import replace

from ...recovery.errors import HeelerError
from ...recovery.journal import now
from .. import environments
from ..agents import catalog
from ..agents.catalog import Choice
from ..engine import Engine
from ..model.allowances import Limit
from ..model.hosts import Host, Machine
from ..model.steps import Step
from ..runs import hosts
from ..runs.usage_limits import in_words, limited_agents

_WORTH_WAITING = timedelta(minutes=10)


class Limited(HeelerError):
    """Nobody is free to do the work."""

    def __init__(self, agent: str, limit: Limit) -> None:
        super().__init__("limited", waits_for(agent, limit))


def waits_for(agent: str, limit: Limit) -> str:
    return f"It waits, because {in_words(agent, limit)}"


def is_far(limit: Limit) -> bool:
    return limit.until - now() > _WORTH_WAITING


def _limited(engine: Engine, machine: Machine) -> dict[str, Limit]:
    return limited_agents(engine.store, machine.name if isinstance(machine, Host) else None)


def standing_in(engine: Engine, machine: Machine, own: Choice, profile: str) -> Choice:
    """With that profile's own agent and model. It never makes a writer of a reader."""
    choice = catalog.choose(engine.settings, machine, profile, None, None)
    if own.profile.access in ("read", "research") and choice.profile.access != "read":
        return choice._replace(profile=replace(choice.profile, access=own.profile.access))
    return choice


def first_free(engine: Engine, machine: Machine, own: Choice) -> Choice | None:
    """`own`, or else one of its fallbacks, or of theirs. One that is not installed is passed by."""
    limited, names = _limited(engine, machine), list(own.profile.fallback)
    if own.agent.name not in limited:
        return own
    for name in names:
        with suppress(HeelerError):
            names += [each for each in engine.settings.profile(name).fallback if each not in names]
            choice = standing_in(engine, machine, own, name)
            if choice.agent.reads_prose and choice.agent.name not in limited:
                return choice
    return None


def available(engine: Engine, machine: Machine, own: Choice) -> Choice:
    """Who begins a piece of work now. Raises `Limited` if it must wait."""
    if not (limit := _limited(engine, machine).get(own.agent.name)):
        return own
    if is_far(limit) and (other := first_free(engine, machine, own)):
        return other
    raise Limited(own.agent.name, limit)


def asked_for(engine: Engine, step: Step, machine: Machine) -> Choice:
    spec, earlier = step.spec, engine.store.runs.get(step.run or "")
    continued = earlier.agent if earlier and step.resumes and not step.stand_in else None
    profile = spec.profile or "worker"
    return catalog.choose(engine.settings, machine, profile, spec.agent or continued, spec.model)


def for_step(engine: Engine, step: Step, machine: Machine) -> Choice:
    """Who gets a step's next run. A conversation goes on with the profile that has it."""
    own, earlier = asked_for(engine, step, machine), engine.store.runs.get(step.run or "")
    if step.resumes:
        holder = standing_in(engine, machine, own, step.stand_in) if step.stand_in else own
        if earlier and earlier.limit and earlier.limit.until <= now():
            return holder
        if holder.agent.name not in _limited(engine, machine):
            return holder
    elif step.carries_on and (other := first_free(engine, machine, own)):
        return other
    return available(engine, machine, own)


class Obstacles:
    """Says why a ready step cannot start, asking once for all the steps that are alike."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._any = bool(engine.store.limited_runs)
        self._known: dict[object, str | None] = {}

    def of(self, step: Step, host: str | None = None) -> str | None:
        """`host` is where it would start."""
        needs_nobody = step.unattended and not step.awaits_agent
        if not self._any or step.spec.kind not in ("prompt", "goal") or needs_nobody:
            return None
        kind = (step.environment, step.spec.profile, step.spec.agent, step.run, host)
        if kind not in self._known:
            self._known[kind] = self._ask(step, host or step.host)
        return self._known[kind]

    def _ask(self, step: Step, host: str | None) -> str | None:
        try:
            environment = environments.recall(self._engine.home, step.environment)
            for_step(self._engine, step, hosts.machine(self._engine, host, environment))
        except Limited as limited:
            return limited.message
        except HeelerError:
            pass  # Starting it says what is wrong.
        return None
