"""The forms that start a run, fork one and send one a message."""

from typing import Any

from textual.widgets import Input

from ...recovery.errors import BadInput
from ...supervisor.api.declaration import Operation
from ...supervisor.api.operations import Fork, Revive, Send, Start, StartCandidates
from ...supervisor.api.views import ChoicesView, PlanView, RunList, RunView
from ..connection import Connection
from .fields import Choice, HostField, SandboxChoice, Task, entry, pair, text_of
from .form import Form
from .judging import Judging

_PROFILES_OWN = "default"


def new_run(
    choices: ChoicesView, connection: Connection, draft: str = "", first_profile: str = ""
) -> Form[RunView | PlanView]:
    """With a review or candidates, it makes a plan of one step."""
    task, judging = Task("What should it do?", draft), Judging()
    agent = Choice([_PROFILES_OWN, *choices.agents], _PROFILES_OWN)
    profile = Choice(choices.profiles, first_profile or Start().profile)
    name, model, base = entry("from the task"), entry("the profile's"), entry("HEAD, for a worker")
    branch, folder = entry("yours, to work on itself"), entry("a checkout to work in")
    pr, issue = entry("a pull request's number"), entry("an issue's number")
    sandbox, host = SandboxChoice(), HostField(choices.hosts)

    def start() -> Operation[Any]:
        asked = Start(
            task=task.text.strip() or None,
            profile=profile.value,
            agent=None if agent.value == _PROFILES_OWN else agent.value,
            model=text_of(model) or None,
            name=text_of(name) or None,
            base=text_of(base) or None,
            branch=text_of(branch) or None,
            folder=text_of(folder) or None,
            pr=_number("PR", pr),
            issue=_number("Issue", issue),
            candidates=judging.candidates,
            pick=judging.pick,
            sandbox=sandbox.on,
            host=host.value or None,
        )
        planned = any(judging.keys().values())
        return StartCandidates(asked, judging.review, judging.rounds) if planned else asked

    fields = {"Task": task, "Agent": agent, "Profile": profile, "Name": pair(name, "Model", model)}
    fields |= {
        "Base": base,
        "Branch": pair(branch, "Folder", folder),
        "PR": pair(pr, "Issue", issue),
    }
    fields |= {**judging.fields, "Sandbox": host.beside(sandbox)}
    note = f"The default agent is {choices.default_agent}." if choices.default_agent else ""
    return Form("New run", "start", connection, fields, start, note)


def _number(label: str, field: Input) -> int | None:
    if (given := text_of(field).removeprefix("#")) and not given.isdecimal():
        raise BadInput("usage", f"`{label}` is not a number.")
    return int(given) if given else None


def fork(source: str, title: str, connection: Connection, note: str = "") -> Form[RunView]:
    task, name = Task("What should the copy do?"), entry("from the original")

    def operation() -> Fork:
        return Fork(source, task.text.strip() or None, name=text_of(name) or None)

    note = note or "It gets a new worktree, with the original's commits and uncommitted files."
    fields = {"Task": task, "Name": name}
    return Form(f"Fork {title[:40]}", "fork", connection, fields, operation, note)


def follow_up(run: RunView, connection: Connection, draft: str = "") -> Form[RunView]:
    text = Task("It begins a new turn.", draft)
    return Form(
        f"Message {run.name}", "send", connection, {"Text": text}, lambda: Send(run.id, text.text)
    )


def continuation(run: RunView, connection: Connection) -> Form[RunList]:
    text = Task("What should it do next?")

    def operation() -> Revive:
        return Revive(run=run.id, message=text.text)

    note = "It has ended. This continues its conversation, where it worked before."
    return Form(f"Continue {run.label}", "send", connection, {"Text": text}, operation, note)
