"""The forms that add, edit and write to a step, and that set its status."""

import json
from typing import Any

from textual.strip import Strip
from textual.widget import Widget

from ...supervisor.api import operations
from ...supervisor.api.declaration import Upload
from ...supervisor.api.views import PlanView, Sent, StepView
from ...supervisor.model.steps import StepStatus
from ..appearance import styles
from ..connection import Connection, Fetched
from ..state.overview import Plan
from ..widgets import inspector_tabs
from ..widgets.panel import Panel
from .fields import Choice, HostField, SandboxChoice, Task, entry, items
from .form import Form
from .judging import Judging

_KINDS = (
    "A prompt goes to an agent, a run to sh, and a goal to a sub-coordinator. "
    "You approve a gate, and anybody may claim a text."
)
_SCOPE = "such as db/, src/*.py"
_COMMANDS = "a command a line; ctrl+j starts one"
_BY_HAND = [each.value for each in StepStatus if each not in (StepStatus.WAITING, StepStatus.HELD)]


class Thread(Panel):
    """The messages to and from a step, newest first. It takes no room until there is one."""

    SCROLL_KEYS = ("pagedown", "pageup")

    def __init__(self, plan: Plan, step: StepView, connection: Connection) -> None:
        super().__init__()
        fetched = Fetched(connection, self._take)
        self._messages = lambda: inspector_tabs.thread(plan, step, fetched)
        self.display = False

    def on_mount(self) -> None:
        self._take()

    def _take(self) -> None:
        self.display = bool(self._messages())
        self.redraw()

    def draw(self, width: int, height: int) -> list[Strip]:
        paragraphs = inspector_tabs.correspondence(self._messages())
        return self.framed(width, height, None, [(" So far ", styles.QUIET)], paragraphs)


def message(plan: Plan, step: StepView, connection: Connection, draft: str = "") -> Form[Sent]:
    text = Task("What should it know?", draft)
    if step.status.satisfied or step.status.mendable:
        note = f"It is {step.status}. A message reopens it, and voids later approvals."
    else:
        note = "It gets this when it starts." if step.status.unstarted else ""

    def send() -> operations.MessageSend:
        return operations.MessageSend(step=step.address, text=text.text)

    heading, thread = f"Message {step.name}", Thread(plan, step, connection)
    return Form(heading, "send", connection, {"Text": text}, send, note, thread)


def add(
    plan: Plan, after: StepView | None, first_kind: str, connection: Connection, hosts: list[str]
) -> Form[PlanView]:
    name, touches = entry("such as 2a-api"), entry(_SCOPE)
    kind = Choice(["prompt", "run", "goal", "gate", "text"], first_kind)
    text = Task("What is to be done?")
    needs = entry(
        "the steps that it waits for", (after.candidate_of or after.name) if after else ""
    )
    verify, judging = Task(_COMMANDS, short=True), Judging()
    host = HostField(hosts)

    def operation() -> operations.PlanAdd:
        said = text.text.strip()
        step = {
            "name": name.value.strip(),
            **({"gate": "human", "title": said} if kind.value == "gate" else {kind.value: said}),
            "needs": items(needs.value, ","),
            "touches": items(touches.value, ","),
            "verify": items(verify.text, "\n"),
            "host": host.value,
            **judging.keys(),
        }
        given = {key: value for key, value in step.items() if value or key == kind.value}
        file = Upload("step.json", json.dumps({"steps": [given]}).encode())
        return operations.PlanAdd(plan.view.name, file)

    fields = {"Name": name, "Kind": kind, "Text": text, "Needs": host.beside(needs)}
    fields |= {"Touches": touches, "Verify": verify, **judging.fields}
    return Form(f"Add a step to {plan.view.name}", "add", connection, fields, operation, _KINDS)


def edit(step: StepView, connection: Connection, hosts: list[str]) -> Form[StepView]:
    title, text = entry("", step.title or ""), Task("What is to be done?", step.text)
    touches = entry(_SCOPE, ", ".join(step.touches))
    verify = Task(_COMMANDS, "\n".join(step.verify), short=True)
    guard = Task(_COMMANDS, "\n".join(step.guard), short=True)
    profile, agent = (
        entry("the plan's", step.profile or ""),
        entry("the profile's", step.agent or ""),
    )

    judging, sandbox = Judging(step), SandboxChoice(on=step.sandbox)
    host = HostField(hosts, step.host)

    def values() -> dict[str, Any]:
        return {
            "text": text.text,
            "touches": items(touches.value, ","),
            "verify": items(verify.text, "\n"),
            "guard": items(guard.text, "\n"),
            "profile": profile.value.strip(),
            "agent": agent.value.strip(),
            "review": judging.review or "",
            "rounds": judging.rounds,
            "sandbox": "true" if sandbox.on else "false",
            "host": host.value,
        }

    before = values()

    def operation() -> operations.StepUpdate:
        # What was left alone is not sent, so that it cannot undo a coordinator's edit.
        changed = {key: value for key, value in values().items() if value != before[key]}
        return operations.StepUpdate(step.address, title=title.value.strip(), **changed)

    fields: dict[str, Widget] = {} if step.kind == "gate" else {"Text": text}
    fields["Title"] = title
    if step.kind != "gate" and step.phase != "claimed":
        fields |= {"Touches": touches, "Verify": verify}
    if step.kind not in ("gate", "text"):
        fields["Guard"] = guard
    if step.kind in ("prompt", "goal"):
        fields |= {"Profile": profile, "Agent": agent}
    if step.kind not in ("gate", "text"):
        fields["Review"] = judging.fields["Review"]
        fields["Sandbox"] = host.beside(sandbox)
    return Form(f"Edit {step.address}", "save", connection, fields, operation)


def set_status(step: StepView, connection: Connection) -> Form[StepView]:
    status = Choice(_BY_HAND, step.status if step.status in _BY_HAND else _BY_HAND[0])
    note = entry("Why (optional)")

    def operation() -> operations.StepSet:
        return operations.StepSet(step.address, status.value, note.value.strip())

    fields = {"Status": status, "Note": note}
    return Form(f"Set the status of {step.name}", "set", connection, fields, operation)
