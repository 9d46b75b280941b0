"""The rail's rows in order: each plan with its steps, then the lone runs.

Sub-plans, subagents and reviewers nest under the step or run that they work for. Several
repositories each get a heading.
"""

from collections import defaultdict
from collections.abc import Iterator, Set
from pathlib import PurePath
from typing import NamedTuple

from ...supervisor.api.views import RunView
from .lanes import Row, below
from .overview import Key, Overview, Plan, Subject

_WIDEST_GUTTER = 7


class Entry(NamedTuple):
    key: Key | None = None
    """None for a connector, a heading or a gap, which cannot be selected."""
    plan: Plan | None = None
    row: Row | None = None
    gutter: str = ""
    """Indents what is nested, and carries the lanes of the plans around it."""
    heading: str = ""
    repo: str = ""
    """For the row that begins a repository."""
    pending: str = ""
    """The name of a fan-out that has no steps yet."""


def outline(overview: Overview, folded: Set[str], only: str | None = None) -> list[Entry]:
    """With `only`, just that plan and what nests in it."""
    tree = _Tree(overview, folded)
    if only is not None:
        return list(tree.plan(overview.plans[only], "")) if only in overview.plans else []
    here = overview.choices and overview.choices.repo
    repos = {each.repo for each in (*(plan.view for plan in tree.roots), *tree.children[None])}
    entries: list[Entry] = []
    for repo in sorted(repos, key=lambda repo: (repo != here, repo)):
        if len(repos) > 1 or (here and repo != here):
            gap = bool(entries) and entries[-1] != Entry()
            entries += [*[Entry()] * gap, Entry(repo=repo)]
        entries += tree.repository(repo)
    return entries


def filtered(overview: Overview, text: str, keep: Key | None) -> tuple[list[Entry], int]:
    """The rows of `keep` and of what has every word of the text, and how many have."""
    words = text.casefold().replace("/", " ").split()
    groups: defaultdict[Plan | None, list[Entry]] = defaultdict(list)
    count = 0
    for key, plan, *_ in outline(overview, set()):
        described = _described(subject := overview.subject(key))
        matches = all(word in described for word in words)
        if key and (matches or key == keep):
            count += matches
            around = plan or overview.plans.get((subject.run and subject.run.plan) or "")
            groups[around] += [Entry(key, plan)] * (key.kind != "plan")
    lone = groups.pop(None, [])
    entries: list[Entry] = []
    for plan, steps in groups.items():
        if plan:
            entries += [Entry(Key("plan", plan.view.name), plan), *steps, Entry()]
    return [*entries, Entry(heading="Runs"), *lone] if lone else entries, count


def _described(subject: Subject) -> str:
    plan, step, run = subject
    words = [subject.address, PurePath(subject.repo).name]
    words += [step.status, step.title or ""] if step else [plan.view.state] if plan else []
    words += [run.agent, run.state] if run else []
    words += [f"@{subject.host}"] if subject.host else []
    return " ".join(words).casefold()


class _Tree:
    def __init__(self, overview: Overview, folded: Set[str]) -> None:
        self._overview = overview
        self._folded = folded
        self.children: defaultdict[str | None, list[RunView]] = defaultdict(list)
        """By the id of their parent, or the address of the step that they review."""
        for run in sorted(overview.runs.values(), key=lambda run: run.created):
            if run.step is None and not overview.is_superseded(run):
                step, parent = overview.reviewed_by(run), overview.latest(run.parent)
                self.children[step.address if step else parent and parent.id].append(run)
        self.roots = overview.top_plans()
        lone = {run.id: run for run in self.children[None]}
        leads = {plan: overview.latest(plan.view.coordinator) for plan in self.roots}
        self._leads = {plan: lead and lone.get(lead.id) for plan, lead in leads.items()}

    def repository(self, repo: str) -> list[Entry]:
        entries: list[Entry] = []
        for plan, lead in self._leads.items():
            if lead and lead.repo == repo and lead in self.children[None]:
                self.children[None].remove(lead)
                entries += [*self.run(lead, ""), Entry()]
            elif not lead and plan.view.repo == repo:
                entries += [*self.plan(plan, ""), *[Entry()] * (plan.view.name not in self._folded)]
        lone = [row for run in self.children[None] if run.repo == repo for row in self.run(run, "")]
        # What is left belongs to a folded step, or to an earlier try at one.
        for parent in list(self.children):
            owner = self._overview.runs.get(parent or "")
            around = self._overview.lineage(owner.plan or "") if owner and owner.step else []
            ours = around and self._overview.plans[around[-1]].view.repo == repo
            if ours and self._folded.isdisjoint(around):
                lone += self.family(parent, "")
        return [*entries, Entry(heading="Runs"), *lone] if lone else entries

    def family(self, parent: str | None, gutter: str) -> Iterator[Entry]:
        for run in self.children.pop(parent, ()):
            yield from self.run(run, gutter)

    def run(self, run: RunView, gutter: str) -> Iterator[Entry]:
        yield Entry(Key("run", run.id), gutter=gutter)
        yield from self.family(run.id, f"{gutter}  ")
        for plan in (plan for plan, lead in self._leads.items() if lead is run):
            yield from self.plan(plan, f"{gutter}  ")

    def plan(self, plan: Plan, gutter: str) -> Iterator[Entry]:
        name, sources = plan.view.name, {each.source for each in plan.view.pending}
        yield Entry(Key("plan", name), plan, gutter=gutter)
        for row in () if name in self._folded else plan.rows:
            yield Entry(Key("step", row.step, name) if row.step else None, plan, row, gutter)
            step = plan.steps[row.step] if row.step else None
            owners = self.children.keys() & {step.run or "", step.address} if step else ()
            if step and (step.sub_plan or owners or step.name in sources):
                feeds = bool(plan.graph.dependents[plan.graph.position[step.name]])
                inner = f"{(gutter + below(row, feeds))[:_WIDEST_GUTTER]}  "
                if step.run:
                    yield from self.family(step.run, inner)
                if sub_plan := self._overview.plans.get(step.sub_plan or ""):
                    yield from self.plan(sub_plan, inner)
                yield from self.family(step.address, inner)
                waiting = (each for each in plan.view.pending if each.source == step.name)
                yield from (Entry(None, plan, gutter=inner, pending=each.name) for each in waiting)
