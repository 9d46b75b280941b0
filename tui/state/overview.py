"""The cockpit's copy of the runs and plans, kept current from the supervisor's updates."""

from collections import Counter
from functools import cached_property
from typing import Literal, NamedTuple

from msgspec.structs import replace

from ...supervisor.api.views import (
    AlertView,
    AllowanceView,
    ChoicesView,
    HostView,
    PlanView,
    RunView,
    StepView,
    Update,
)
from ...supervisor.model.hosts import LOCAL
from ...supervisor.model.runs import LandingState, RunState
from ...supervisor.model.spending import Spend
from .graph import Graph, narrowest
from .lanes import Row, draw_graph


class Key(NamedTuple):
    """Something that can be selected. A step stands for its latest run too."""

    kind: Literal["plan", "step", "run"]
    name: str
    plan: str = ""


def step_key(step: StepView) -> Key:
    return Key("step", step.name, step.plan)


def run_key(run: RunView) -> Key:
    return Key("step", run.step, run.plan) if run.plan and run.step else Key("run", run.id)


class Plan:
    def __init__(self, view: PlanView) -> None:
        self.view = view
        self.steps: dict[str, StepView] = {}
        self.take(view)

    def take(self, changes: PlanView) -> None:
        for step in changes.steps:
            known = self.steps.get(step.name)
            if known is None or known.needs != step.needs:
                vars(self).pop("graph", None)
                vars(self).pop("rows", None)
            self.steps[step.name] = step
        self.view = replace(changes, steps=list(self.steps.values()))
        self.statuses = Counter(step.status for step in self.view.steps)
        self.revision = object()
        """New with each update, since a message changes nothing that the views show."""

    @property
    def satisfied(self) -> int:
        return sum(count for status, count in self.statuses.items() if status.satisfied)

    @property
    def landing(self) -> LandingState | None:
        """Of its finished work as a whole."""
        states = {step.landing for step in self.view.steps}
        return "unlanded" if "unlanded" in states else "landed" if "landed" in states else None

    def finalists(self, join: StepView) -> list[StepView]:
        """Those of its candidates that have finished."""
        return [step for name in join.candidates if (step := self.steps[name]).status.finished]

    @cached_property
    def graph(self) -> Graph:
        return narrowest([(step.name, step.needs) for step in self.view.steps])

    @cached_property
    def rows(self) -> list[Row]:
        return draw_graph(self.graph)


class Subject(NamedTuple):
    """What a key stands for just now."""

    plan: Plan | None = None
    step: StepView | None = None
    run: RunView | None = None

    @property
    def name(self) -> str:
        if self.run and not self.step:
            return self.run.label
        named = self.step or (self.plan and self.plan.view)
        return named.name if named else ""

    @property
    def address(self) -> str:
        return self.step.address if self.step else self.name

    @property
    def host(self) -> str | None:
        """The other machine that it works on, or for a step that has not begun, asks for."""
        host = self.step.host if self.step else self.run.host if self.run else LOCAL
        return None if host == LOCAL else host

    @property
    def reference(self) -> str:
        """As a command takes it. Unlike a lone run's name, its id is unique."""
        return self.run.id if self.run and not self.step else self.address

    @property
    def repo(self) -> str:
        return self.plan.view.repo if self.plan else self.run.repo if self.run else ""


class Overview:
    def __init__(self) -> None:
        self.loaded = False
        self.choices: ChoicesView | None = None
        self.spent = Spend()
        self.warnings: tuple[str, ...] = ()
        self.alerts: list[AlertView] = []
        self.allowances: tuple[AllowanceView, ...] = ()
        self.hosts: dict[str, HostView] = {}
        self.runs: dict[str, RunView] = {}
        self.plans: dict[str, Plan] = {}

    def apply(self, update: Update) -> None:
        if update.full:
            self.loaded, self.runs, self.plans = True, {}, {}
        self.warnings, self.spent = update.warnings, update.spent
        self.allowances = update.allowances
        self.alerts = self.alerts if update.alerts is None else update.alerts
        if update.hosts is not None:
            self.hosts = {host.name: host for host in update.hosts}
        self.runs |= {run.id: run for run in update.runs}
        for name in update.removed:
            self.plans.pop(name, None)
        for view in update.plans:
            if (plan := self.plans.get(view.name)) and view.name not in update.reshaped:
                plan.take(view)
            else:
                self.plans[view.name] = Plan(view)

    @property
    def silent_hosts(self) -> list[str]:
        return [name for name, host in self.hosts.items() if host.silent_since]

    def subject(self, key: Key | None) -> Subject:
        if key is None:
            return Subject()
        if key.kind == "run":
            return Subject(run=self.runs.get(key.name))
        if key.kind == "plan":
            return Subject(self.plans.get(key.name))
        plan = self.plans.get(key.plan)
        step = plan.steps.get(key.name) if plan else None
        if step is None:
            return Subject()
        # A step that was made a `text` step after a failure still names its old run.
        return Subject(plan, step, None if step.kind == "text" else self.runs.get(step.run or ""))

    def latest(self, run_id: str | None) -> RunView | None:
        """That run, or the one in which it goes on after being revived."""
        run = self.runs.get(run_id or "")
        while run and (successor := self.runs.get(run.successor or "")):
            run = successor
        return run

    def followed(self, key: Key) -> Key:
        """A revived run has the place of the one that it continues."""
        return run_key(run) if key.kind == "run" and (run := self.latest(key.name)) else key

    def reviewed_by(self, run: RunView) -> StepView | None:
        plan, _, name = (run.reviews or "").partition("/")
        return self.subject(Key("step", name, plan)).step

    def is_superseded(self, run: RunView) -> bool:
        """It was revived, or is a reviewer that has ended and has been replaced."""
        step = self.reviewed_by(run) if run.state is RunState.CLOSED else None
        return run.successor in self.runs or bool(step and step.reviewer != run.id)

    def lineage(self, name: str) -> list[str]:
        """A plan, and the plans that it nests in."""
        if (plan := self.plans.get(name)) is None:
            return []
        return [name, *self.lineage((plan.view.goal or "").partition("/")[0])]

    def family(self, plan: Plan) -> list[Plan]:
        """A plan, and all that nest in it."""
        found = [plan]
        for each in found:
            names = (step.sub_plan for step in each.view.steps if step.sub_plan)
            found += [self.plans[name] for name in names if name in self.plans]
        return found

    def top_plans(self) -> list[Plan]:
        """Newest first."""
        tops = (plan for name, plan in self.plans.items() if not self.lineage(name)[1:])
        return sorted(tops, key=lambda plan: plan.view.created, reverse=True)

    def current_runs(self) -> dict[Key, RunView]:
        """Oldest first, without those that have been revived or tried again since."""
        runs = [run for run in self.runs.values() if not self.is_superseded(run)]
        runs.sort(key=lambda run: run.created)
        return {key: run for run in runs if self.subject(key := run_key(run)).run is run}
