"""Decides which machine a step works on. Once it has a workspace, it stays where that is."""

import asyncio
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property

from msgspec.structs import replace

from ...recovery.errors import BadInput, HeelerError
from .. import environments
from ..agents import catalog
from ..config import Config
from ..engine import Engine
from ..model.hosts import ANY, LOCAL, Machine
from ..model.steps import Step, StepSpec
from ..runs import hosts
from ..runs.hosts import Need

# A plan does not wait longer, since its other steps need not. This one then says what it lacks.
_SECONDS_TO_MEET = 3


def why_local(settings: Config, spec: StepSpec) -> str | None:
    """What keeps a step on this machine."""
    profile = settings.profiles.get(spec.profile or "")
    if spec.kind == "goal" or (profile and profile.access == "lead"):
        return "A coordinator starts other work, which only this machine may do."
    if spec.workspace == "dir":
        return "A `dir:` is a folder of this machine."
    return None


def asked_for(settings: Config, spec: StepSpec, plans: str | None = None) -> str:
    profile = settings.profiles.get(spec.profile or "")
    return (spec.started_by_gater and (spec.host or (profile and profile.host) or plans)) or LOCAL


def wanted(settings: Config, spec: StepSpec) -> str:
    asked = asked_for(settings, spec)
    return LOCAL if asked == LOCAL or why_local(settings, spec) else asked


def needs(settings: Config, spec: StepSpec) -> tuple[Need, ...]:
    """Its reviewer works in the same folder."""
    own = Need(spec.profile or "worker", spec.agent)
    if not (spec.review and (reviewer := settings.profiles.get(spec.review))):
        return (own,)
    return own, Need(spec.review, None if reviewer.agent or own.agent == "shell" else own.agent)


def machine(engine: Engine, step: Step) -> Machine:
    environment = environments.recall(engine.home, step.environment)
    return hosts.machine(engine, step.host, environment)


def as_seen_from(engine: Engine, host: str | None, blocker: Step) -> Step:
    """For a handoff: with the folder that it left, in words that hold on this host."""
    if not (workspace := blocker.workspace) or workspace.branch:
        return blocker
    run = engine.store.runs.get(blocker.run or "")
    path = (run and run.remote and run.remote.folder) or workspace.path
    if (its := run.workspace.host if run else blocker.host) != host:
        path += f" on {its or 'another machine'}, which you cannot read from here"
    return replace(blocker, workspace=replace(workspace, path=path))


async def check(engine: Engine, steps: Sequence[StepSpec], environment: Mapping[str, str]) -> None:
    """Refuse steps that no machine could start. One whose host is only silent waits for it."""
    settings, kinds = engine.settings, dict[tuple[str, tuple[Need, ...]], None]()
    for spec in (each for each in steps if each.started_by_gater):
        kinds[wanted(settings, spec), needs(settings, spec)] = None
    if away := [kind for kind in kinds if kind[0] != LOCAL]:
        await asyncio.gather(
            *(hosts.meet(engine, *kind, environment, _SECONDS_TO_MEET) for kind in away)
        )
    for host, needed in kinds:
        try:
            here = not hosts.choose(engine, host, needed, hosts.working(engine.store))
        except BadInput:
            raise
        except HeelerError:
            continue
        if here and not (host == ANY and _may_come_back(engine)):
            catalog.choose(settings, environment, *needed[0], None)


def _may_come_back(engine: Engine) -> bool:
    return not all(map(engine.store.hears, engine.settings.hosts))


class Rooms:
    """Places ready steps, asking once for all those that are alike and cannot start."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._obstacles: dict[object, HeelerError] = {}

    @cached_property
    def _taken(self) -> Counter[str]:
        return hosts.working(self._engine.store)

    def host_for(self, step: Step) -> str | HeelerError | None:
        """None is this machine, and an error is why it waits, or as `BadInput` cannot start."""
        settings, spec = self._engine.settings, step.spec
        if not (step.host or ((settings.hosts or spec.host) and self._is_free_to_move(step))):
            return None
        kind = (step.host, step.shuns, spec.host, spec.kind, spec.workspace)
        kind += (spec.profile, spec.agent, spec.review)
        if kind not in self._obstacles:
            try:
                return self._choose(step)
            except HeelerError as obstacle:
                self._obstacles[kind] = obstacle
        return self._obstacles[kind]

    def _is_free_to_move(self, step: Step) -> bool:
        """A refresh of a step that was done by hand makes no workspace."""
        if self._engine.store.plans[step.plan].lifecycle:
            return False
        return step.displaced if step.workspace else not step.refreshing

    def _choose(self, step: Step) -> str | None:
        engine, settings = self._engine, self._engine.settings
        if step.host:
            hosts.machine(engine, step.host, {})
            return hosts.with_room(settings, [step.host], self._taken)
        asked, needed = wanted(settings, step.spec), needs(settings, step.spec)
        if asked == LOCAL:
            return None
        if not (host := hosts.choose(engine, asked, needed, self._taken, step.shuns)):
            self._check_here(step, needed[0])
        return host

    def _check_here(self, step: Step, need: Need) -> None:
        """Rather than fail for want of its agent, it waits for a host that has that."""
        engine = self._engine
        environment = environments.recall_if_kept(engine.home, step.environment) or {}
        try:
            catalog.choose(engine.settings, environment, *need, None)
        except BadInput:
            silent = (name for name in engine.settings.hosts if not engine.store.hears(name))
            if name := next((name for name in silent if name not in step.shuns), None):
                raise engine.hosts.silence(name) from None
            raise

    def take(self, host: str) -> None:
        """Before the step is stored as working there."""
        self._taken[host] += 1
