"""The forms that start a run and send one a message."""

from ...supervisor.api.operations import Send, Start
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

    def start() -> Start:
        return Start(
            task=task.text.strip() or None,
            profile=profile.value,
            agent=None if agent.value == _PROFILES_OWN else agent.value,
            model=text_of(model) or None,
            name=text_of(name) or None,
            base=text_of(base) or None,
        )

    fields = {"Task": task, "Agent": agent, "Profile": profile, "Name": name, "Model": model}
    fields["Base"] = base
    note = f"The default agent is {choices.default_agent}." if choices.default_agent else ""
    return Form("New run", "start", connection, fields, start, note)


def follow_up(run: RunView, connection: Connection, draft: str = "") -> Form[RunView]:
    text = Task("It begins a new turn.", draft)
    return Form(
        f"Message {run.name}", "send", connection, {"Text": text}, lambda: Send(run.id, text.text)
    )
