"""A step's statuses, the moves between them, and the plan's state that they add up to."""

from enum import StrEnum


class StepStatus(StrEnum):
    WAITING = "waiting"
    READY = "ready"
    WORKING = "working"
    BLOCKED = "blocked"
    FAILED = "failed"
    HELD = "held"
    DONE = "done"
    VERIFIED = "verified"
    DROPPED = "dropped"

    @property
    def satisfied(self) -> bool:
        """Its dependents need not wait for it."""
        return self in (StepStatus.DONE, StepStatus.VERIFIED, StepStatus.DROPPED)

    @property
    def mendable(self) -> bool:
        return self in (StepStatus.FAILED, StepStatus.BLOCKED)


_S = StepStatus

STEP_MOVES: dict[StepStatus, set[StepStatus]] = {
    _S.WAITING: {_S.READY, _S.HELD},
    _S.HELD: {_S.WAITING},
    # Only a gate goes from ready straight to done or failed.
    _S.READY: {_S.WORKING, _S.DONE, _S.FAILED},
    _S.WORKING: {_S.DONE, _S.VERIFIED, _S.FAILED, _S.BLOCKED},
    # A retry goes through ready, and a revival straight to working.
    _S.BLOCKED: {_S.READY, _S.WORKING},
    _S.FAILED: {_S.READY, _S.WORKING},
    _S.DONE: set(),
    _S.VERIFIED: set(),
    _S.DROPPED: set(),
}


class BlockKind(StrEnum):
    DEPENDENCY = "dependency"
    CAPABILITY = "capability"
    NEEDS_INPUT = "needs_input"
    TRANSIENT = "transient"


class PlanState(StrEnum):
    RUNNING = "running"
    PAUSED = "paused"
    NEEDS_OPERATOR = "needs_operator"
    HELD = "held"
    DONE = "done"
    ABANDONED = "abandoned"
