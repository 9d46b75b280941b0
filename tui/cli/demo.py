"""Runs the demo's plan, in the cockpit or headless, and ends by showing the real thing."""

import os
import shlex
from typing import TYPE_CHECKING

from ...recovery.errors import Exit, HeelerError, NeedsOperator
from ...supervisor.api import operations
from ...supervisor.api.client import Client
from ...supervisor.api.declaration import Upload
from ...supervisor.api.views import PlanView, StepView
from ...supervisor.display.glyphs import CLASH
from ...supervisor.display.tables import first_line
from ...supervisor.model.plans import PlanState
from ...supervisor.model.steps import StepStatus
from ..appearance.wording import listing
from ..demo import shop
from .console import Console
from .progress import Progress

if TYPE_CHECKING:
    from ..screen import RunCommand

_FOR_REAL = """\
To do the same with a real agent, put this in plan.yaml, in a repository of yours:

    steps:
      - name: tests
        prompt: Add tests for the least tested module.
      - name: review
        needs: [tests]
        prompt: Review the new tests, and mend what is weak.

and run `heeler plan run plan.yaml`, then `heeler`."""


def tour(console: Console, headless: bool, run_command: "RunCommand") -> int:
    # A supervisor outlives the demo, so it must not start with the demo's git configuration.
    console.client.call(operations.Info())
    os.environ.update(shop.variables())
    console.client = client = Client(console.home, shop.make())
    source = shop.PLAN.read_bytes()
    plan = client.call(operations.PlanRun(file=Upload("demo.yaml", source)))
    if headless or console.as_json or not console.on_terminal:
        _headless(console, plan.name)
    else:
        from ..app import open_cockpit

        open_cockpit(client, run_command, guide=_guide)
    plan = client.call(operations.PlanStatus(plan=plan.name))
    console.say(" ")
    console.show(plan)
    folder = shlex.quote(str(client.cwd))
    if plan.landings:
        console.say(f"\nSee the work with: git -C {folder} log --graph")
    else:
        console.say(f"\nThe plan has not landed. Come back to it with: cd {folder} && heeler")
    console.say(f"\n{_FOR_REAL}")
    return Exit.FAILED if plan.state is PlanState.HELD else Exit.OK


def _headless(console: Console, name: str) -> None:
    console.say("This demo's agent is scripted, but it really edits, tests and commits.\n")
    progress, call = Progress(console), console.client.call

    def see_through() -> bool:
        while gate := _ready_gate(plan := progress.wait(operations.PlanWait(plan=name))):
            who = "Nobody is at the keyboard, so the demo"
            console.say(f"{who} approves its own gate, {gate.name}.")
            call(operations.Approve(step=gate.address, note="Approved by the demo."))
        return plan.state is PlanState.DONE

    def lands(*, mend: bool = False) -> bool:
        console.say(f"\n$ heeler plan land {name}{' --mend' * mend}")
        try:
            call(operations.PlanLand(plan=name, mend=mend), lambda s: console.say(first_line(s)))
        except HeelerError as error:
            if error.code != "verify_failed" and error.exit != NeedsOperator.exit:
                raise
            # The test's whole traceback would look like a fault of Heeler's.
            lines = error.message.splitlines()
            cause = [line.partition(" (")[0] for line in lines[2:] if "Error: " in line][-1:]
            console.say("\n".join([*lines[:2], *cause]))
            return False
        console.say("The work has passed as a whole, and landed.")
        return True

    if see_through() and not (lands() or lands(mend=True)) and see_through():
        lands()


def _ready_gate(plan: PlanView) -> StepView | None:
    gates = (step for step in plan.steps if step.kind == "gate")
    return next((gate for gate in gates if gate.status is StepStatus.READY), None)


def _guide(plan: PlanView) -> str | None:
    mended = any(step.name == "mend" for step in plan.steps)
    if gate := _ready_gate(plan):
        return f"{gate.name} is a gate, which only you can open. Press tab to go there, then a."
    if plan.landings:
        return "The work has landed. Press q to see how to do the same with a real agent."
    if plan.state is PlanState.DONE and mended:
        return "The mend is approved. Press L to land."
    if plan.state is PlanState.DONE:
        return "Every step has passed alone. Press L to land them together, and mend what fails."
    if clashing := [step.name for step in plan.steps if step.clashes]:
        return (
            f"{CLASH} Heeler has tried merging {listing(clashing)}, and tells both that they clash."
        )
    if plan.state is PlanState.RUNNING and mended:
        return "One step renamed a function that another calls. An agent mends that in the merge."
    if plan.state is PlanState.RUNNING:
        return "These agents are scripted, but they really edit, test and commit. j and k move."
    return None
