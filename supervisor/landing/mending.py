"""Lands work that may need mending: each conflict or failure becomes a step, and is waited for."""

import shlex
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import TypeVar

from msgspec.structs import replace

from ...recovery.artifacts import fenced
from ...recovery.errors import HeelerError, NeedsOperator
from .. import text
from ..engine import Engine, waiting
from ..model.plans import Defaults, Plan, PlanSpec
from ..model.runs import Run
from ..model.steps import Step, StepStatus
from ..plans import creation, flow, mends, retries, subplans
from ..system.git import diffs, history, repository
from ..workspaces.origin import Origin
from . import base, merge, suites, work
from .merge import Obstacle
from .suites import Suite
from .trial import Tell

_T = TypeVar("_T")

_MOST_MENDS = 3
_OUTPUT_SHOWN = 8000


@dataclass
class Mending:
    engine: Engine
    environment: Mapping[str, str]
    subject: Plan | Run
    asked: Defaults
    """The profile and agent that were asked for."""
    verify: bool
    tell: Tell

    async def land(self, attempt: Callable[[], Awaitable[_T]]) -> _T:
        if self.asked != Defaults():
            mends.mender(self.engine, None, self.asked, (), self.environment)
        self._retry_failed()
        for _ in range(_MOST_MENDS):
            await self._await_mends()
            try:
                return await attempt()
            except Obstacle as obstacle:
                self.tell(obstacle.cause)
                await self.add(obstacle)
        await self._await_mends()
        return await attempt()

    def _plan(self) -> Plan | None:
        if isinstance(self.subject, Plan):
            return self.engine.store.plans.get(self.subject.name)
        return work.mend_plan(self.engine.store, self.subject)

    def _unfinished(self) -> list[Step]:
        return mends.unfinished(self.engine.store, plan) if (plan := self._plan()) else []

    def _retry_failed(self) -> None:
        for step in self._unfinished():
            if step.mend and step.status is StepStatus.FAILED:
                spec = step.spec
                if self.asked != Defaults():
                    who = mends.mender(self.engine, None, self.asked, (), self.environment)
                    spec = replace(spec, profile=who.profile, agent=who.agent, model=None)
                retries.retry(
                    self.engine, step, self.environment, keep_environment=False, spec=spec
                )

    async def _await_mends(self) -> None:
        store = self.engine.store

        def at_work() -> list[Step]:
            steps = [step for step in self._unfinished() if step.mend]
            held = any(subplans.paused(store, store.plans[step.plan]) for step in steps)
            busy = (StepStatus.WORKING,) if held else (StepStatus.WORKING, StepStatus.READY)
            return [step for step in steps if step.status in busy]

        if steps := at_work():
            self.tell(f"◐ {steps[0].address} is mending it.")
            what = f"{steps[0].address} is still mending it"
            await waiting.until(self.engine, lambda: not at_work(), what)
        if steps := self._unfinished():
            raise _stopped_at(steps[0])

    async def add(
        self,
        obstacle: Obstacle,
        purpose: mends.Purpose = mends.JOINING,
        then: Callable[[Step], None] = lambda _: None,
    ) -> None:
        """Add the step that answers it, without waiting. `then` shares its transaction."""
        engine, found, plan = self.engine, obstacle.work, self._plan()
        involved = obstacle.steps or await self._involved(obstacle)
        who = mends.mender(engine, plan, self._asked_or_own(), involved, self.environment)
        tip = await self._tip_to_merge(obstacle)
        finished = tuple(step.name for step in found.steps if flow.has_work(step))
        mend = mends.Mend(
            cause=self._cause(obstacle),
            repo=found.repo,
            involved=involved,
            brings=(tip,) if found.plan else (*found.commits, tip),
            verify=self._checks(obstacle) if self.verify else (),
            needs=work.last_steps(found) if found.plan else finished,
            purpose=purpose,
            sandbox=found.sandbox,
            only_for=await self._other_base(obstacle) if purpose is mends.JOINING else None,
        )
        new = None if plan else await self._plan_for_a_run(obstacle)
        # Another landing may have added one meanwhile.
        if not self._unfinished():
            with engine.store.transaction():
                if new and not self._plan():
                    engine.store.put_plan(new, "plan.created", repo=new.repo, base=new.base_commit)
                if plan := self._plan():
                    then(mends.add(engine, plan, mend, who, self.environment))

    async def _tip_to_merge(self, obstacle: Obstacle) -> str:
        """Or work that has landed as a squash would conflict with its own later changes."""
        found, tip = obstacle.work, obstacle.tip
        git = self.engine.git(found.repo, self.environment)
        unmerged = {*await history.missing(git, await history.existing(git, found.commits), [tip])}
        squashed = [
            each for each in (await merge.due(git, found, tip)).squashed if each in unmerged
        ]
        return await merge.with_squashed(git, text.slug(found.title), tip, squashed)

    async def _other_base(self, obstacle: Obstacle) -> str | None:
        """The branch of `--into`, if it has commits that must not reach the work's own base."""
        found, subject = obstacle.work, self.subject
        own = subject.base if isinstance(subject, Plan) else subject.workspace.base
        git = self.engine.git(found.repo, self.environment)
        if not found.into or found.repo != subject.repo:
            return None
        if own and await base.stands_for(git, found.into, own):
            return None
        return None if own and await repository.contains(git, own, obstacle.tip) else found.into

    def _asked_or_own(self) -> Defaults:
        run = self.subject
        if self.asked == Defaults() and isinstance(run, Run) and run.agent != "shell":
            return Defaults(profile=run.profile, agent=run.agent, model=run.model)
        return self.asked

    async def _plan_for_a_run(self, obstacle: Obstacle) -> Plan | None:
        if not isinstance(run := self.subject, Run):
            return None
        origin = await Origin.of(self.engine.git(run.repo, self.environment))
        spec = PlanSpec(name=f"mend-{text.slug(run.name)[:60]}", steps=())
        plan, _ = await creation.draft(self.engine, spec, origin, self.environment)
        return replace(
            plan,
            base=obstacle.work.into,
            base_commit=obstacle.tip,
            checkout=run.workspace.checkout or plan.checkout,
            mends=run.origin,
        )

    async def _involved(self, obstacle: Obstacle) -> list[Step]:
        """The steps that changed a file which conflicts, or else all that changed any."""
        found = obstacle.work
        git = self.engine.git(found.repo, self.environment)
        steps = [
            step
            for step in found.steps
            if step.address in found.builds_on and step.repo == found.repo
            if step.commits and step.spec.kind != "gate"
        ]
        files = {*obstacle.files} if isinstance(obstacle, merge.Conflict) else set[str]()
        touching = [
            s for s in steps if files and files & {*await diffs.files_changed(git, s.commits)}
        ]
        return touching or steps

    def _cause(self, obstacle: Obstacle) -> str:
        parts = [fenced(obstacle.cause)]
        if isinstance(run := self.subject, Run) and run.turn:
            store = self.engine.store
            task = store.turn(run.origin, 1).prompt
            result = store.results.get(run.id, run.turn).tail(_OUTPUT_SHOWN)
            parts += [f"## The task of {run.name}", fenced(task[:_OUTPUT_SHOWN])]
            parts += ["### Its result", fenced(result)]
        return "\n\n".join(parts)

    def _checks(self, obstacle: Obstacle) -> tuple[str, ...]:
        """Of the borrowed ones, only that which is known to pass on its own step's commit."""
        own = [each for each in suites.of(self.engine.home, obstacle.work) if not each.lender]
        chosen = own or [*filter(None, [obstacle.suite])]
        return tuple(dict.fromkeys(each for suite in chosen for each in _commands(suite)))


def _commands(suite: Suite) -> list[str]:
    if not (step := suite.lender):
        return list(suite.commands)
    as_lender = f"export HEELER_PLAN={shlex.quote(step.plan)} HEELER_STEP={shlex.quote(step.name)}"
    return [f"{as_lender}; {each}" if "HEELER_" in each else each for each in suite.commands]


def _stopped_at(step: Step) -> HeelerError:
    address = shlex.quote(step.address)
    if step.spec.kind == "gate" and step.status is StepStatus.READY:
        return NeedsOperator(
            "needs_operator",
            f"Nothing has landed yet: the mend is done, and waits at {step.address}.",
            f"Review it, run `heeler approve {address}`, and land again.",
        )
    said = f"Nothing has landed: {step.address} is {step.status}. {step.reason or ''}".strip()
    if step.status is not StepStatus.FAILED:
        advice = f"`heeler step show {address}` says more. Land again when it is done."
        return NeedsOperator("needs_operator", said, advice)
    if step.spec.kind == "gate":
        mend = shlex.quote(f"{step.plan}/{step.spec.needs[0]}")
        advice = (
            f"Say what to change: heeler message send {mend} TEXT\n"
            f"Or give the mend up: heeler step set {mend} dropped"
        )
        return HeelerError("mend_failed", said, advice)
    last = step.evidence[-1] if step.evidence and step.evidence[-1].exit_code else None
    return HeelerError(
        "verify_failed" if last else "mend_failed",
        "\n".join([said, text.tail(last.output, _OUTPUT_SHOWN)] if last else [said]).rstrip(),
        f"Give --mend again for another attempt, or give it up: heeler step cancel {address}",
    )
