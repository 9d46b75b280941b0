"""Adds the agent `parrot`, which answers with its task in capitals."""

import sys

from heeler.supervisor.agents import hooks
from heeler.supervisor.agents.adapter import Agent, Invocation, Launch
from heeler.supervisor.agents.events import Event
from heeler.supervisor.model.signals import Ready, Result, Signal

# It stands in for a real CLI, which would also be told a hook to run with each event as JSON.
_PROGRAM = """
import json, pathlib, subprocess, sys

task, *hook = sys.argv[1:]
answer = pathlib.Path(task).read_text().upper()
for event in {"event": "start"}, {"event": "answer", "text": answer}:
    subprocess.run(hook, input=json.dumps(event), text=True)
sys.stdin.read()
"""


class Parrot(Agent):
    name = "parrot"
    program = sys.executable
    announces_itself = True

    def invocation(self, launch: Launch) -> Invocation:
        hook = hooks.script(self.name, launch.run.id)
        return Invocation([self.program, "-c", _PROGRAM, str(launch.prompt_file), *hook])

    def from_sandbox(self, event: Event) -> Event:
        return event  # `hear` takes no pid, path or conversation from it, which would need vetting.

    def hear(self, event: Event) -> Signal | None:
        return Ready() if event.data["event"] == "start" else Result(text=event.data["text"])
