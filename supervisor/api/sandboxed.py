"""Says what to do instead, when an agent's sandbox keeps a command from the supervisor."""

import errno
import os
from pathlib import Path
from typing import Any

from ...recovery.errors import HeelerError, explain
from ...recovery.home import Home
from . import operations, tools
from .declaration import OPERATIONS, Operation

_IN_AN_AGENT = (
    *("HEELER_RUN", "CLAUDECODE", "CODEX_THREAD_ID", "CODEX_SANDBOX"),
    *("PI_CODING_AGENT", "OPENCODE", "GEMINI_CLI"),
)

# The commands whose tool has another name.
_TOOLS: dict[type[Operation[Any]], type[Operation[Any]]] = {
    operations.Start: tools.SubagentStart,
    operations.Send: tools.SubagentSend,
    operations.Status: tools.SubagentStatus,
    operations.Result: tools.SubagentStatus,
    operations.Stop: tools.SubagentStop,
    operations.Recover: tools.SubagentRecover,
    operations.PlanRun: tools.PlanCreate,
    operations.PlanAdd: tools.PlanCreate,
    operations.PlanWait: tools.PlanOverview,
    operations.StepClaim: tools.PlanClaim,
}


def refusal(error: OSError, home: Home, operation: Operation[Any]) -> HeelerError | None:
    """None if the error does not look like a sandbox's.

    One either forbids sockets, or keeps the state folder read-only so that no supervisor can start.
    """
    if error.errno not in (errno.EPERM, errno.EACCES, errno.EROFS):
        return None
    file = error.filename and Path(os.fsdecode(error.filename))
    ours = not file or _is_ours(file, home)
    no_sockets = error.errno == errno.EPERM and not file
    if not (no_sockets or (ours and any(map(os.environ.get, _IN_AN_AGENT)))):
        return None
    advice = "Ask to run it outside the sandbox."
    if names := _tool_names(type(operation)):
        advice = f"Call the {names} tool instead. If you have no such tool, {advice.lower()}"
    cause = f"A sandbox keeps `heeler {operation.command}` from reaching the supervisor"
    return HeelerError("sandboxed", f"{cause} ({explain(error).message}).", advice)


def _is_ours(file: Path, home: Home) -> bool:
    try:
        return file.is_relative_to(home.state) or file.is_relative_to(home.sockets)
    except OSError:
        return True  # A long state folder has its sockets elsewhere, and that cannot be made.


def _tool_names(operation: type[Operation[Any]]) -> str:
    tool = _TOOLS.get(operation) or OPERATIONS.get(f"tool {operation.command}", operation)
    # A parent closes the step that it has claimed with a tool of its own.
    both = [tool, tools.PlanClose] if operation is operations.StepDone else [tool]
    return " or ".join(f"`{each.tool_name()}`" for each in both if each.tool_for)
