"""Fixed runs, plans and screens, and a cockpit that shows them at a fixed time."""

import threading
from datetime import UTC, datetime, timedelta
from pathlib import Path

from msgspec.structs import replace

from heeler.recovery.errors import Refused
from heeler.recovery.home import Home
from heeler.recovery.residue import ResidueClass
from heeler.supervisor.alerts import causes
from heeler.supervisor.api import operations, views
from heeler.supervisor.api.client import Client, Disconnected
from heeler.supervisor.api.wire import UNCONFIRMED
from heeler.supervisor.config import Config
from heeler.supervisor.model.alerts import shown
from heeler.supervisor.model.plans import Message, PlanState
from heeler.supervisor.model.runs import Outcome, RunState, Usage
from heeler.supervisor.model.spending import Spend
from heeler.supervisor.model.steps import Evidence, LogLine, StepStatus
from heeler.tui.app import CockpitApp
from heeler.tui.cli.dispatch import printed_by
from heeler.tui.mirror.commands import Frame
from heeler.tui.mirror.panes import Mirror

NOW = datetime(2030, 1, 1, 12, tzinfo=UTC)
PHONE, SMALL, MEDIUM, LARGE = (40, 24), (80, 24), (120, 40), (200, 50)


def ago(seconds):
    return NOW - timedelta(seconds=seconds)


def run(name, state="working", age=60, **fields):
    state = RunState(state)
    defaults = {
        "profile": "worker",
        "agent": "pi",
        "owner": "plan" if "plan" in fields else "operator",
        "step": name if "plan" in fields else None,
        "repo": "/code/shop",
        "cwd": f"/state/worktrees/{name}",
        "artifact": f"/state/artifacts/{name}.md",
        "pane": f"%{name}" if state.live else None,
        "turn": 1,
        "takes_messages": True,
        "unread": "outcome" in fields and "plan" not in fields,
    }
    return views.RunView(id=name, name=name, state=state, created=ago(age), **defaults | fields)


def step(name, status="waiting", needs=(), **fields):
    defaults = {"plan": "checkout", "kind": "prompt"}
    if status == "working":
        defaults |= {"phase": "running", "run": name}
    return views.StepView(
        name=name, status=StepStatus(status), needs=tuple(needs), **defaults | fields
    )


def plan(steps, state="running", name="checkout", **fields):
    fields = {"repo": "/code/shop", "created": ago(900)} | fields
    steps = [replace(each, plan=name) for each in steps]
    return views.PlanView(id=name, name=name, state=PlanState(state), steps=steps, **fields)


def alerts_of(runs, plans):
    """As the supervisor would raise them. A finished plan has been seen."""
    found = [each for its in plans for step in its.steps for each in causes.of_step(step, NOW)]
    found += [each for its in plans for each in causes.of_plan(its, 0, NOW)]
    found += [each for run in runs if not run.successor for each in causes.of_run(run, NOW)]
    return [views.AlertView.of(each) for each in shown(found)]


def update(runs=(), plans=(), full=True, **fields):
    fields.setdefault("alerts", alerts_of(runs, plans))
    usages = [run.usage for run in runs if run.usage]
    fields.setdefault("spent", sum((Spend(tokens=u.tokens, usd=u.cost) for u in usages), Spend()))
    return views.Update(full=full, runs=list(runs), plans=list(plans), **fields)


def handoff(summary):
    return views.HandoffView(summary=summary, metadata={}, branch=None, commit=None, evidence=())


def busy():
    fan = ("api", "web", "client")
    usage = Usage(input_tokens=41_000, output_tokens=5_200, cost=0.91)
    steps = [
        step("schema", "verified", opened=ago(440), closed=ago(256), handoff=handoff("Added it.")),
        step(
            "api",
            "working",
            ["schema"],
            opened=ago(252),
            text="Add POST /orders. Reject an empty cart with 422, and keep the handler thin.",
            branch="heeler/checkout/api",
            verify=("pytest tests/api",),
        ),
        step("web", "working", ["schema"], opened=ago(250), text="Build the checkout page."),
        step(
            "client",
            "failed",
            ["schema"],
            run="client",
            reason="`npm test` exited with 1.",
            verify=("npm run lint", "npm test"),
            evidence=(
                Evidence(
                    command="npm run lint", exit_code=0, output="", commit="a" * 40, seconds=2
                ),
                Evidence(
                    command="npm test", exit_code=1, output="1 failed", commit="a" * 40, seconds=9
                ),
            ),
        ),
        step("tests", "held", fan, held_by="client"),
        step("docs", "ready", ["schema"], kind="gate", text="Are the new tables right?"),
        step("notes", "waiting", ["docs"]),
    ]
    runs = [
        run("api", age=252, plan="checkout", usage=usage, branch="heeler/checkout/api"),
        run("web", "blocked", 250, plan="checkout", reason="Run `npm install`?"),
        run("client", "closed", 248, plan="checkout", outcome=Outcome.OK),
        run("auth-map", "idle", 100, outcome=Outcome.OK, result="In middleware.py.", usage=usage),
        run("scout", age=40, parent="auth-map", owner="parent"),
    ]
    return update(runs, [plan(steps)])


def team():
    """A coordinator's plan with a sub-plan, and plans on the board of two repositories."""
    steps = [
        step("schema", "done", opened=ago(800), closed=ago(600), outside=("README.md",)),
        step("web", "working", ["schema"], kind="goal", sub_plan="web", opened=ago(590)),
        step("api", "working", ["schema"], opened=ago(590), alert="It asks: 422 or 400?"),
        step("ok", needs=["web", "api"], kind="gate"),
    ]
    steps = [replace(each, holder=each.run) for each in steps]
    below = [
        step("cart", "done", opened=ago(500), closed=ago(300), stale=("schema",)),
        step("pay", "working", ["cart"], opened=ago(290), holder="pay"),
    ]
    log = (LogLine(time=ago(100), by="ada", text="Half is written. Next: the refunds page."),)
    claimed = {"phase": "claimed", "run": None, "holder": "ada", "opened": ago(400), "log": log}
    guide = [
        step("outline", "verified", kind="text"),
        step("write", "working", ["outline"], kind="text", text="Write the guide.", **claimed),
        step("pictures", "blocked", ["outline"], kind="text", reason="No test account yet."),
        step("publish", needs=["write", "pictures"], kind="text"),
    ]
    ports = [step(f"port-{number}", "ready", kind="text") for number in range(200)]
    site = {"repo": "/code/site", "organisation": "acme"}
    plans = [
        plan(steps, coordinator="boss", created=ago(810)),
        plan(below, name="web", goal="checkout/web", coordinator="web"),
        plan(guide, name="guide", **site),
        plan(ports, name="translate", **site),
        plan([], "done", "ideas", **site),
        plan([step("fix", "done")], "done", "hotfix", **site),
    ]
    runs = [
        run("boss", age=900, profile="lead"),
        run("web", "idle", 590, plan="checkout"),
        run("api", "idle", 590, plan="checkout"),
        run("pay", age=290, plan="web"),
    ]
    return update(runs, plans)


def large():
    """Two hundred steps, with a fan of fifty that each have a test."""
    fan = [f"{number:02}" for number in range(50)]
    steps = [
        step("survey", "done", kind="run", handoff=handoff("....\n-----\nRan 4 tests\n\nOK")),
        *(step(f"port-{n}", "working", ["survey"], opened=ago(75)) for n in fan[:12]),
        *(step(f"port-{n}", "ready", ["survey"]) for n in fan[12:]),
        *(step(f"test-{n}", needs=[f"port-{n}"]) for n in fan),
        step("page-0", needs=[f"test-{n}" for n in fan], kind="gate"),
        *(step(f"page-{n}", needs=[f"page-{max(0, n - 3)}"]) for n in range(1, 99)),
    ]
    runs = [run(f"port-{n}", plan="migrate") for n in fan[:12]]
    return update(runs, [plan(steps, name="migrate")])


QUESTION = Message(
    id="m1",
    plan="checkout",
    sender="checkout/api",
    to="operator",
    summary="422 or 400?",
    body="422 or 400? The other handlers use both for an empty body.",
    time=ago(30),
)

SCREENS = {
    "api": (
        "\x1b[1mEditing\x1b[0m orders/api.py\n\x1b[32m+ def create(cart):\n+     ...\x1b[0m\n注文 ✓"
    ),
    "web": "Run \x1b[36mnpm install\x1b[39m?\n\x1b[7m> 1. Yes\x1b[27m   2. No",
    "client": "\x1b[31mFAIL\x1b[39m orders.test.ts\n1 failed, 11 passed",
    "auth-map": "Tokens are checked in \x1b[38;2;255;135;0mmiddleware.py\x1b[0m.",
}


def residue(run, kind, reason, action=None, **fields):
    next_command = f"heeler {action} {run}" if action else "Heeler leaves it alone."
    return views.Residue(
        run=run, kind=ResidueClass(kind), reason=reason, next=next_command, action=action, **fields
    )


RESIDUE = [
    residue("r77c0de", "malformed", "It is not a plain file in Heeler's format."),
    residue("r90b3e1", "retained", "It has uncommitted changes.", "recover", name="auth-map"),
    residue(
        *("r4f21aa", "lost", "Its pane went away unasked. Its work is where it was.", "revive"),
        step="checkout/api",
        repo="/code/shop",
        evidence=("the journal has it lost", "turn 1 has no result"),
        worktree="/state/worktrees/api",
        artifact="/state/artifacts/r4f21aa.md",
    ),
]


class Recorded(Client):
    """Answers from a scene. After its one update it stays silent, or raises `then`.

    `answers` has an answer or an error for a class of operation, and overrules the scene.
    """

    def __init__(self, scene, then=None, answers=None):
        super().__init__(Home.at(Path("/state")), Path("/code/shop"))
        self._scene, self._then, self._done = scene, then, threading.Event()
        self._answers = answers or {}

    def stream(self, operation, *, resuming=False, on_progress=None):
        if isinstance(answer := self._answers.get(type(operation)), Exception):
            raise answer
        match operation:
            case _ if answer:
                yield answer
            case operations.Watch(everywhere=everywhere):
                here = [each for each in self._scene.plans if each.repo == str(self.cwd)]
                if not resuming:
                    yield self._scene if everywhere else replace(self._scene, plans=here)
                if self._then:
                    raise self._then
                self._done.wait()
            case operations.Attend():
                self._done.wait()
            case operations.WatchResidue():
                yield views.RecoveryView(residue=RESIDUE if self._scene.runs else [])
                self._done.wait()
            case operations.Preview():
                yield views.PreviewView(text="# Run r4f21aa\n\n## Turn 1\n\nAdd POST /orders.")
            case operations.Choices():
                yield views.ChoicesView(
                    repo="/code/shop",
                    branch="main",
                    agents=["pi", "shell"],
                    default_agent="pi",
                    profiles=["scout", "researcher", "worker", "lead"],
                )
            case operations.Peek(run=name):
                yield views.ScreenView(run=name, live=False, screen=SCREENS.get(name, ""))
            case operations.MessageInbox(step=address):
                yield views.Inbox(messages=[QUESTION] * (address == QUESTION.sender))
            case operations.PlanCheck(plan=name):
                yield views.PlanChecked(
                    plan=name,
                    checkable=True,
                    closed_without_commits=[views.StepCommits(step="schema")],
                    uncounted=[views.StepCommits(step="api", commits=("c" * 40, "d" * 40))],
                )
            case operations.PlanRemove(plan=name, yes=False):
                raise Refused(UNCONFIRMED, f"This deletes `{name}` and its steps for good.")
            case operations.Events():
                event = views.Event(seq=1, time=ago(252), kind="step.working", detail={"turn": 1})
                yield views.EventList(events=[event])
        raise Disconnected

    def another(self):
        return Recorded(self._scene, self._then, self._answers)

    def close(self):
        self._done.set()


class Still(Mirror):
    def frame(self, pane):
        lines = SCREENS.get(pane.id[1:], f"{pane.id[1:]} is working").split("\n")
        return Frame((*lines, "\x1b[0m> "), cursor=(2, len(lines)))

    async def run(self):
        pass


def cockpit(scene, then=None, settings=None, answers=None, **options):
    settings = settings or Config()
    client = Recorded(scene, then, answers)
    return CockpitApp(client, Still(Path()), settings, printed_by, clock=lambda: NOW, **options)
