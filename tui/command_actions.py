"""The commands that the palette offers, each with a form made from its declaration."""

from typing import Any

from ..supervisor.api import operations  # noqa: F401 - it fills OPERATIONS
from ..supervisor.api.declaration import OPERATIONS, Operation
from .keymap import Action
from .viewpoint import Viewpoint

WITH_A_KEY = {
    "send": "message",
    "attach": "attach",
    "approve": "approve",
    "lifecycle approve": "approve",
    "workflow approve": "approve",
    "reject": "reject",
    "land": "land",
    "plan land": "land",
    "plan run": "new_plan_file",
    "plan new": "new_empty_plan",
    "plan pause": "pause",
    "plan resume": "pause",
    "plan abandon": "abandon",
    "plan remove": "remove",
    "plan check": "check",
    "step link": "link",
    "step unlink": "unlink",
    "step unblock": "unblock",
    "step set": "set_status",
}
"""The commands that an action of the cockpit does in full, each with that action."""

OUT_OF_PLACE = {
    *("ui", "demo", "completion", "schema", "wait", "plan wait", "mcp", "report"),
    *(f"lifecycle {stage}" for stage in ("activate", "submit", "capture", "verify", "deliver")),
}
"""Those for a shell, for a script that waits, or for an agent inside its run."""

BY_ACTION: dict[str, type[Operation[Any]]] = {
    f"heeler {command}".replace(" ", "_").replace("-", "_"): operation
    for command, operation in OPERATIONS.items()
    if not operation.internal and command not in {*WITH_A_KEY, *OUT_OF_PLACE}
}

COMMANDS: tuple[Action[Viewpoint], ...] = tuple(
    Action(action, (), operation.headline()) for action, operation in BY_ACTION.items()
)
