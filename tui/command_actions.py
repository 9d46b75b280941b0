"""The commands that the palette offers, each with a form made from its declaration."""

from typing import Any

from ..supervisor.api.declaration import OPERATIONS, Operation
from .keymap import Action
from .viewpoint import Viewpoint

# Those too rare for a key, and those whose key leaves out some of their options.
_OFFERED = """
    doctor, info, integrate, trust, shutdown, trash, trash restore, gc,
    start, status, result, peek, revive, message inbox,
    plan validate, plan add, plan list, plan status, plan ready, plan export,
    step show, step claim, step done, step fail, step block, step log, step update, step retry,
    workflow validate, workflow start, workflow status, workflow reconcile,
    lifecycle start, lifecycle status, lifecycle packs,
    lifecycle replace-plan, lifecycle replace-constraints
"""

BY_ACTION: dict[str, type[Operation[Any]]] = {
    f"heeler {command}".replace(" ", "_").replace("-", "_"): OPERATIONS[command]
    for command in map(str.strip, _OFFERED.split(","))
}

COMMANDS: tuple[Action[Viewpoint], ...] = tuple(
    Action(action, (), operation.headline()) for action, operation in BY_ACTION.items()
)
