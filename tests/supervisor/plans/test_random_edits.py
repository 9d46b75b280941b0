"""Random edits and outcomes never start a step early, twice, or without its blockers' commits."""

import random
from collections import Counter
from contextlib import closing, nullcontext, suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from heeler.recovery.database import Database
from heeler.recovery.errors import Refused
from heeler.recovery.home import Home
from heeler.recovery.journal import now
from heeler.supervisor.engine import Engine
from heeler.supervisor.engine.store import Store
from heeler.supervisor.model.plans import Plan, PlanSpec
from heeler.supervisor.model.steps import StepSpec, StepStatus
from heeler.supervisor.plans import cancellation, creation, edges, flow, gater, refresh, transitions
from support.heeler import by_name, statuses
from support.properties import seeded
from support.repos import git


class Model:
    """What the edges and outcomes should be, from the moves alone."""

    def __init__(self):
        self.needs, self.outcomes = {}, {}

    def through_dropped(self, names):
        dropped = (name for name in names if self.outcomes.get(name) is StepStatus.DROPPED)
        return {*names}.union(*(self.through_dropped(self.needs[name]) for name in dropped))

    def reaches(self, name, other):
        return name == other or any(self.reaches(each, other) for each in self.needs[name])

    def drop(self, name):
        self.outcomes[name] = StepStatus.DROPPED
        for needs in (needs for needs in self.needs.values() if name in needs):
            needs |= self.needs[name]

    def standing(self, name):
        """Of a step that has not started, while nothing is built on older work."""
        blockers = {self.outcomes.get(each) or self.standing(each) for each in self.needs[name]}
        if blockers & {StepStatus.FAILED, StepStatus.HELD}:
            return StepStatus.HELD
        return StepStatus.READY if all(each.satisfied for each in blockers) else StepStatus.WAITING


class Game:
    """Plays the gater's steps without processes. It keeps its own account of what was asked."""

    def __init__(self, folder):
        self.rng, self.model, self.store = (
            random.Random(),
            Model(),
            Store(Database(folder / "heeler.db")),
        )
        self.store.database.connection.execute("PRAGMA synchronous = OFF")
        self.engine = Engine(Home.at(folder), self.store, None)
        self.plan = Plan(
            name="p",
            slug="p",
            repo="r",
            checkout="r",
            base=None,
            base_commit=None,
            parallel=3,
            created=now(),
        )
        self.store.put_plan(self.plan, "plan.created")
        self.graph = self.store.graphs["p"]
        self.history = {}  # A commit, and every commit that it contains.
        self.latest, self.allowed, self.starts = {}, Counter(), Counter()
        self.gated = set()  # A step, and a gate that only the operator may free it from.

    def pick(self, test=lambda step: True):
        return self.rng.choice([s for s in self.graph.steps.values() if test(s)] or [None])

    def add(self):
        name, known = f"s{len(self.graph.steps)}", list(self.graph.steps)
        needs = tuple(self.rng.sample(known, min(len(known), self.rng.randint(0, 2))))
        step = StepSpec(name=name, kind=self.rng.choice(["prompt"] * 4 + ["gate"]), needs=needs)
        sites = {None: creation.Site("r", "r", None, None)}
        creation.add(self.engine, self.plan, PlanSpec(name="p", steps=(step,)), sites, "key")
        self.allowed[name], self.model.needs[name] = 1, self.model.through_dropped(needs)

    def link(self):
        step, blocker, model = self.pick(), self.pick(), self.model
        editable = step.status.unstarted or step.status.mendable
        possible = editable and not model.reaches(blocker.name, step.name)
        if blocker.name not in model.needs[step.name]:
            with nullcontext() if possible else pytest.raises(Refused):
                edges.link(self.store, step, blocker)
                model.needs[step.name] = model.through_dropped({*step.spec.needs, blocker.name})

    def unlink(self):
        if step := self.pick(lambda step: step.spec.needs):
            blocker = self.graph.steps[self.rng.choice(step.spec.needs)]
            with suppress(Refused):
                edges.unlink(self.store, step, blocker, by_agent=True)
                self.model.needs[step.name].remove(blocker.name)

    def cancel(self):
        def can(step):
            return step.spec.kind != "gate" and (step.status.unstarted or step.status.mendable)

        if step := self.pick(can):
            cancellation.drop(self.store, step, "Cancelled.")
            self.model.drop(step.name)

    def again(self):
        def can(step):
            return step.status.mendable or (flow.has_work(step) and step.spec.kind != "gate")

        if step := self.pick(can):
            self.allowed[step.name] += 1
            del self.model.outcomes[step.name]
            transitions.requeue(self.store, step, **transitions.UNDONE)

    def refresh(self):
        refresh.ask(self.engine, self.plan, {})

    def decide(self):
        if gate := self.pick(lambda s: (s.spec.kind, s.status) == ("gate", StepStatus.READY)):
            self.check_free(gate, passes := flow.inflow(self.graph, gate))
            earlier = (self.graph.steps[name] for name in self.graph.before(gate.name))
            assert not any(each.stale for each in earlier), "it is ready on stale work"
            status = self.rng.choice([StepStatus.DONE] * 4 + [StepStatus.FAILED])
            self.model.outcomes[gate.name] = status
            transitions.move(self.store, gate, status, passes=passes if status.satisfied else {})

    def start(self):
        if step := self.pick(lambda step: step.phase == "preparing"):
            self.check_free(step, received := flow.inflow(self.graph, step))
            self.starts[step.name] += not step.refreshing
            assert self.starts[step.name] <= self.allowed[step.name], "it started twice"
            transitions.begin(
                self.store, replace(step, phase="running", received=received), "start"
            )

    def end(self):
        if not (step := self.pick(lambda step: step.phase == "running")):
            return
        if self.rng.random() < 0.2:
            status = self.rng.choice([StepStatus.FAILED, StepStatus.BLOCKED])
            self.model.outcomes[step.name] = status
            transitions.move(self.store, step, status)
            return
        self.model.outcomes[step.name] = StepStatus.DONE
        commit = self.latest[step.name] = f"c{len(self.history)}"
        self.history[commit] = {commit} | self.contents(step.received)
        passes = flow.outflow(step.received, "r", commit, merged=True)
        transitions.move(self.store, step, StepStatus.DONE, passes=passes)

    def fail_to_write(self):
        def memory():
            graph, store = self.graph, self.store
            by_status = [{step.name for step in graph.having(each)} for each in StepStatus]
            after = [{*graph.dependents(name)} | {*graph.built_on(name)} for name in graph.steps]
            indexes = graph.steps, graph.startable, store.plans, store.graphs, store.messages
            return by_status, after, [list(index.items()) for index in indexes]

        before = memory()
        with pytest.raises(OSError, match="no room"), self.store.transaction():
            added = PlanSpec(name="p", steps=(StepSpec(name="new", kind="prompt", needs=("s0",)),))
            sites = {None: creation.Site("r", "r", None, None)}
            creation.add(self.engine, self.plan, added, sites, "key")
            cancellation.abandon(self.store, self.plan)
            self.store.remove_plan("p")
            raise OSError("no room")
        assert memory() == before

    def contents(self, commits):
        return set().union(*(self.history[commit] for commit in commits.get("r", ())))

    def check_free(self, step, commits):
        earlier = [self.graph.steps[name] for name in self.graph.before(step.name)]
        assert all(each.status.satisfied for each in earlier), "it started early"
        owed = {
            self.latest[each.name]
            for each in earlier
            if flow.has_work(each) and each.spec.kind != "gate"
        }
        assert owed <= self.contents(commits), "it lacks a blocker's commit"

    def check_against_model(self):
        steps, model = self.graph.steps, self.model
        assert {name: {*step.spec.needs} for name, step in steps.items()} == model.needs
        for name, outcome in [*model.outcomes.items()]:
            if (step := steps[name]).status is not outcome:
                assert step.spec.kind == "gate" or step.refreshing, (
                    "its outcome has changed unasked"
                )
                del model.outcomes[name]
        working = self.graph.having(StepStatus.WORKING)
        assert len(working) <= self.plan.parallel
        assert len(working) == self.plan.parallel or not self.graph.startable, "it has room"
        if not any(step.stale or step.refreshing for step in steps.values()):
            for step in (step for step in steps.values() if step.status.unstarted):
                assert step.status is model.standing(step.name)

    def check(self):
        self.check_against_model()
        steps = [
            step for step in self.graph.steps.values() if step.status is not StepStatus.DROPPED
        ]
        gated = {
            (s.name, n)
            for s in steps
            for n in self.graph.before(s.name)
            if self.graph.steps[n].spec.kind == "gate"
        }
        assert {pair for pair in self.gated if pair[0] in {s.name for s in steps}} <= gated
        self.gated = gated
        if self.store.plans["p"].refreshing:
            assert not self.graph.finished, "it is done, and yet to be refreshed"
        for step in (step for step in steps if step.status.unstarted):
            assert (step.status, step.held_by) == transitions.standing(self.graph, step), (
                "it is stuck"
            )


MOVES = {
    "add": 3,
    "link": 3,
    "unlink": 3,
    "cancel": 1,
    "again": 3,
    "refresh": 1,
    "decide": 4,
    "start": 8,
    "end": 8,
    "fail_to_write": 1,
}


MOVE = st.tuples(st.sampled_from([*Counter(MOVES).elements()]), st.integers(0, 999))
"""With the seed of its choices."""


def test_in_memory(tmp_path):
    starts = []

    @seeded(25)
    @given(st.lists(MOVE, min_size=100, max_size=200))
    def play(moves):
        (folder := tmp_path / str(len([*tmp_path.iterdir()]))).mkdir()
        with closing((game := Game(folder)).store):
            for move, seed in [*(("add", seed) for seed in range(3)), *moves]:
                game.rng.seed(seed)
                getattr(game, move)()
                gater.open_gates(game.engine)
                game.check()
        starts.append(game.starts.total())

    play()
    assert sum(starts) > 80


def test_with_real_git(heeler):
    rng, ledger = random.Random(2), heeler.folder / "ledger"
    names = [f"s{number}" for number in range(12)]

    def step(at):
        fails = f"test -e {ledger}.{at} || {{ touch {ledger}.{at}; exit 1; }}; " * (
            rng.random() < 0.3
        )
        script = f"echo $HEELER_STEP $(git rev-parse HEAD) >>{ledger}; {fails}sleep 0.3; "
        needs = rng.sample(names[:at], min(at, rng.randint(1, 2)))
        return {
            "name": names[at],
            "needs": needs,
            "run": f"{script}git commit -qm {at} --allow-empty",
        }

    def status():
        return heeler("plan", "status", "work")

    def await_progress():
        """Without a pause, the edits would cancel every step before it could run."""
        before = statuses(by_name(status()))
        heeler.until(
            lambda: (now := status())["state"] != "running" or statuses(by_name(now)) != before,
            lambda: f"progress in {status()}",
        )

    heeler.start_plan(*map(step, range(len(names))))
    retries = Counter()
    while (plan := status())["state"] != "done":
        for failed in (each["name"] for each in plan["steps"] if each["status"] == "failed"):
            retries[heeler("step", "retry", f"work/{failed}")["name"]] += 1
        one, other = rng.sample(names, 2)
        edits = [["link", f"work/{one}", other]] * 6 + [["unlink", f"work/{one}", other]] * 6
        heeler("step", *rng.choice([*edits, ["cancel", f"work/{one}"]]), code=None)
        await_progress()

    steps, starts = by_name(plan), [line.split() for line in ledger.read_text().splitlines()]
    assert len(dict(starts)) > len(names) / 2
    assert all(count <= 1 + retries[name] for name, count in Counter(n for n, _ in starts).items())
    for name, head in dict(starts).items():
        owed = {steps[each]["commit"] for each in steps[name]["needs"]} - {None}
        assert steps[name]["status"] == "dropped" or owed <= set(
            git(heeler.repo, "rev-list", head).split()
        )
