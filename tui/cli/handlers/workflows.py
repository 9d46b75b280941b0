"""The commands on workflows and lifecycles: validate, approve, verify and deliver."""

import shlex

import msgspec

from ....recovery.errors import Exit, Refused
from ....supervisor.api import operations
from ..console import Console, print_json


def validate(console: Console, asked: operations.WorkflowValidate) -> int:
    """Checking a template needs no supervisor."""
    from ....supervisor import config
    from ....supervisor.workflows import status, templatefile

    file, settings = asked.template, config.load(console.home.config_file)
    return console.show(status.validation(templatefile.read(file.name, file.data, settings)))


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
    from ..render.workflows import delivered

    delivery = console.client.call(asked)
    if console.as_json:
        print_json(delivery)
    else:
        console.say(delivered(delivery))
    return Exit.OK
