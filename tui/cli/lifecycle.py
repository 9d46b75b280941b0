"""The lifecycle's commands that do more than show the supervisor's answer."""

import shlex

import msgspec

from ...recovery.errors import Exit, Refused
from ...supervisor.api import operations
from .console import Console, print_json
from .render.compiled import delivered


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
    return console.show(console.client.call(asked))


def verify(console: Console, asked: operations.LifecycleVerify) -> int:
    console.show(answer := console.client.call(asked))
    return Exit.FAILED if answer.blocked else Exit.OK


def deliver(console: Console, asked: operations.LifecycleDeliver) -> int:
    delivery = console.client.call(asked)
    if console.as_json:
        print_json(delivery)
    else:
        console.say(delivered(delivery))
    return Exit.OK
