"""What the operator is told to run for a step that is failed or blocked."""

import shlex

from ..api.views import StepView
from ..model.steps import BlockKind


def remedies(step: StepView) -> list[str]:
    """Where there is room for only one command, that is the last."""
    address = shlex.quote(step.address)
    if step.block_kind is BlockKind.TRANSIENT and step.kind in ("prompt", "goal"):
        return [f"heeler revive {address}"]
    if step.blocked_by_review:
        return [f"heeler message send {address} TEXT", f"heeler step verdict accept {address}"]
    return [f"heeler step retry {address}"]
