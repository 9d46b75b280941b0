"""Finds the step of a plan whose conversation a comment or a failed check belongs in."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from ...recovery.errors import BadInput, Refused
from ..engine.store import Store
from ..landing import blame
from ..model.plans import Plan
from ..model.steps import Step, StepStatus
from ..plans import subplans
from ..residue import advice
from ..system.git import diffs, history
from ..system.git.command import in_batches
from .feedback import Feedback
from .records import Pull

_PLACES_TRIED = 20
# As in `a.py:3`, `a.ts(3,7)`, `File "a.py", line 3` and `file=a.py,line=3`.
_PLACE = re.compile(r"""([\w@+./-]+)(?:(?::|\(|"?,? ?line[ =])(\d{1,9}))?""")


class Place(NamedTuple):
    path: str
    line: int | None


def places(log: str, files: Collection[str]) -> list[Place]:
    """Where a log names these files, last first. Its paths are those of another machine."""
    found: dict[Place, None] = {}
    for written, line in reversed(_PLACE.findall(log)):
        parts = written.rstrip(".").split("/")
        endings = ("/".join(parts[start:]) for start in range(len(parts)))
        # A bare word is too likely to be the name of a file by chance.
        path = next((each for each in endings if each in files), None)
        if path and (line or re.search(r"[./]", written.rstrip("."))):
            found[Place(path, int(line) if line else None)] = None
    return list(found)


def _contributors(store: Store, plan: str) -> Iterator[Step]:
    """Those of its sub-plans too. A gate's `commits` are only the ones that it passes on."""
    for step in store.graphs[plan].ordered():
        if step.spec.kind != "gate" and step.status is not StepStatus.DROPPED:
            yield step
            yield from _contributors(store, step.sub_plan) if step.sub_plan else ()


def last_commits(store: Store, step: Step) -> str | None:
    """Differs once the step or its sub-plan has committed more, but not for a refresh's merge."""
    steps = (step, *(_contributors(store, step.sub_plan) if step.sub_plan else ()))
    return " ".join(last for each in steps for last in (each.commits or each.wrote)[-1:]) or None


class Router:
    def __init__(self, pull: Pull, plan: Plan) -> None:
        self._pull, self._plan, self._store = pull, plan, pull.engine.store

    async def step_for(self, feedback: Feedback) -> str | None:
        """Its address, or None if this is for a mend."""
        thread, record = feedback.thread, self._pull.record
        if not thread:
            changed = await self._changed()
            named = places(feedback.log, changed)
            lines = [place for place in named if place.line][:_PLACES_TRIED]
            authors = [*filter(None, [await self._author(place) for place in lines])]
            authors = authors or [step for place in named for step in changed[place.path]]
            if feedback.general and not authors:
                authors = [step for steps in changed.values() for step in steps]
        elif thread.id in record.answered:
            authors = [record.answered[thread.id]]
        elif thread.line and thread.diff_side != "LEFT":
            authors = [await self._author(Place(thread.path or "", thread.line))]
        else:
            authors = (await self._changed()).get(thread.path or "", [])
        step = self._holding_all(authors)
        return step.address if step and self._can_reopen(step) else None

    async def _author(self, place: Place) -> str | None:
        pull, record = self._pull, self._pull.record
        with suppress(BadInput):
            where = (record.repo, place.path, place.line or 0, record.head)
            return (await blame.blame(pull.engine, pull.git, *where)).step
        return None

    async def _changed(self) -> dict[str, list[str]]:
        """By file, the steps that changed it."""
        git, repo = self._pull.git, self._pull.record.repo
        found: dict[str, list[str]] = defaultdict(list)
        listing = (*history.LOG, *diffs.PLAIN, "--no-walk", "--ignore-missing", "--format=")
        for step in list(_contributors(self._store, self._plan.name)):
            for some in in_batches(step.commits if step.repo == repo else ()):
                for path in await git.entries(*listing, "--name-only", "-z", *some, "--"):
                    found[path].append(step.address)
        return found

    def _holding_all(self, addresses: Iterable[str | None]) -> Step | None:
        """Of several steps, only one that builds on all the others has their work to look at."""
        graph = self._store.graphs[self._plan.name]
        names = {step.name for address in addresses if (step := self._own(address))}
        last = (name for name in names if names - {name} <= graph.before(name))
        return next((graph.steps[name] for name in last), None)

    def _own(self, address: str | None) -> Step | None:
        """A sub-plan is reopened through its goal."""
        if not (step := self._store.find_step(address or "")):
            return None
        top = [step, *subplans.goals_above(self._store, self._store.plans[step.plan])][-1]
        return top if top.plan == self._plan.name else None

    def _can_reopen(self, step: Step) -> bool:
        engine = self._pull.engine
        if step.spec.kind not in ("prompt", "goal") or step.status is StepStatus.DROPPED:
            return False
        try:
            engine.check_rules(step, "reopened")
        except Refused:
            return False
        return bool(step.run) and not advice.is_script(engine, self._store.runs[step.run or ""])
