"""The lifecycle's commands that do more than show the supervisor's answer, and their text."""

import shlex
from textwrap import indent
from typing import Any

import msgspec

from ...recovery.errors import Exit, Refused
from ...supervisor.api import operations, views
from ...supervisor.api.declaration import Operation
from ...supervisor.plans.states import StepStatus
from .console import Console, print_json
from .render import plan_lines, render


def show(console: Console, asked: Operation[Any]) -> int:
    return console.show(console.client.call(asked))


def approve(console: Console, asked: operations.LifecycleApprove) -> int:
    if not asked.digest:
        shown = console.client.call(operations.LifecycleStatus(asked.plan))
        console.say(shown.proposal or "")
        if shown.proposal and not console.on_terminal:
            again = (
                f"heeler lifecycle approve {shlex.quote(shown.name)} --digest {shown.plan_digest}"
            )
            raise Refused("no_digest", "An approval names the plan's digest.", again)
        if shown.proposal:
            console.confirm("Approve this?")
        asked = msgspec.structs.replace(asked, digest=shown.plan_digest)
    return show(console, asked)


def verify(console: Console, asked: operations.LifecycleVerify) -> int:
    console.show(answer := console.client.call(asked))
    return Exit.FAILED if answer.blocked else Exit.OK


def deliver(console: Console, asked: operations.LifecycleDeliver) -> int:
    delivery = console.client.call(asked)
    if console.as_json:
        print_json(delivery)
    else:
        console.say(_delivery(delivery))
    return Exit.OK


def _delivery(delivery: dict[str, Any]) -> str:
    paths = indent("\n".join(delivery["changed_paths"]), "  ")
    return (
        f"Delivered, and neither committed nor pushed:\n{paths}\n"
        f"It is in {delivery['worktree']}. To take it into your checkout:\n"
        f"  git apply --index {shlex.quote(delivery['patch'])}"
    )


@render.register
def _(view: views.LifecycleView) -> str:
    name = shlex.quote(view.name)
    facts = f"Pack {view.pack}, policy {view.policy_revision}, revision {view.plan_revision}."
    parts = ["\n".join(plan_lines(view)), f"{facts}\nArtifacts: {view.artifacts}"]
    for step in view.steps:
        if step.kind == "gate" and step.status is StepStatus.READY:
            parts += [
                view.proposal or "",
                f"  heeler lifecycle approve {name} --digest {view.plan_digest}",
            ]
        elif step.status.mendable:
            verb = "unblock" if step.status is StepStatus.BLOCKED else "retry"
            ways = f"heeler step {verb} {shlex.quote(step.address)}\n"
            ways += f"heeler lifecycle replace-plan {name} FILE"
            parts.append(f"{step.name}: {step.reason}\n{indent(ways, '  ')}")
    return "\n\n".join([*parts, *([_delivery(view.delivery)] if view.delivery else [])])


@render.register
def _(view: views.Recorded) -> str:
    lines = [f"Recorded {view.path} ({view.digest})."] if view.path else []
    lines += [f"  {path}" for path in view.changed_paths]
    lines += [f"exit {p.exit_code}  {p.command}\n  {p.output.path}" for p in view.verification]
    return "\n".join([*lines, *([f"The step is blocked: {view.blocked}"] if view.blocked else [])])


@render.register
def _(view: views.PackList) -> str:
    return "\n".join(
        "\n  ".join([f"{'✗' if pack.problems else '✓'} {pack.name}  {pack.file}", *pack.problems])
        for pack in view.packs
    )
