"""The forms that start a run, fork one and send one a message."""

from textual.widgets import Input

from ...recovery.errors import BadInput
from ...supervisor.api.operations import Fork, Send, Start
from ...supervisor.api.views import ChoicesView, RunView
from ..connection import Connection
from .fields import Choice, Task, entry, text_of
from .form import Form

_PROFILES_OWN = "default"


def new_run(
    choices: ChoicesView, connection: Connection, draft: str = "", first_profile: str = ""
) -> Form[RunView]:
    task = Task("What should it do?", draft)
    agent = Choice([_PROFILES_OWN, *choices.agents], _PROFILES_OWN)
    profile = Choice(choices.profiles, first_profile or Start().profile)
    name, model, base = entry("from the task"), entry("the profile's"), entry("HEAD, for a worker")
    branch, folder = entry("yours, to work on itself"), entry("a checkout or worktree to work in")
    pr, issue = entry("a pull request's number"), entry("an issue's number")

    def start() -> Start:
        return Start(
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
        )

    fields = {"Task": task, "Agent": agent, "Profile": profile, "Name": name, "Model": model}
    fields |= {"Base": base, "Branch": branch, "Folder": folder, "PR": pr, "Issue": issue}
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
