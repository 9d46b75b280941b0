"""The commands that the palette offers, each with a form made from its declaration."""

from typing import Any

from ..supervisor.api.declaration import OPERATIONS, Operation
from .keymap import Action
from .viewpoint import Viewpoint

# A key does all that the command does.
_WITH_A_KEY = """
    send, attach, events, approve, reject, land, lifecycle approve, workflow approve,
    plan run, plan new, plan pause, plan resume, plan abandon, plan remove, plan land, plan check,
    step link, step unlink, step cancel, step unblock, step set
"""
# These are for a shell, for a script that waits, or for an agent inside its run.
_OUT_OF_PLACE = """
    ui, demo, completion, schema, wait, plan wait, mcp, report,
    lifecycle activate, lifecycle submit, lifecycle capture, lifecycle verify, lifecycle deliver
"""
_LEFT_OUT = {command.strip() for command in f"{_WITH_A_KEY}, {_OUT_OF_PLACE}".split(",")}

BY_ACTION: dict[str, type[Operation[Any]]] = {
    f"heeler {command}".replace(" ", "_").replace("-", "_"): operation
    for command, operation in OPERATIONS.items()
    if not operation.internal and command not in _LEFT_OUT
}

COMMANDS: tuple[Action[Viewpoint], ...] = tuple(
    Action(action, (), operation.headline()) for action, operation in BY_ACTION.items()
)
