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
    def unstarted(self) -> bool:
        """Its blockers alone decide which of these it has."""
        return self in (StepStatus.WAITING, StepStatus.HELD, StepStatus.READY)

    @property
    def mendable(self) -> bool:
        return self in (StepStatus.FAILED, StepStatus.BLOCKED)


_S = StepStatus

_AGAIN = {_S.WAITING, _S.HELD, _S.READY}

# The operator may also set any status by hand.
STEP_MOVES: dict[StepStatus, set[StepStatus]] = {
    _S.WAITING: {_S.READY, _S.HELD, _S.DROPPED},
    _S.HELD: {_S.WAITING, _S.READY, _S.DROPPED},
    # Only a gate goes from ready straight to done or failed.
    _S.READY: {_S.WAITING, _S.HELD, _S.WORKING, _S.DONE, _S.FAILED, _S.DROPPED},
    _S.WORKING: {*_AGAIN, _S.DONE, _S.VERIFIED, _S.FAILED, _S.BLOCKED, _S.DROPPED},
    # A retry goes through the gater, and a revival straight to working.
    _S.BLOCKED: {*_AGAIN, _S.WORKING, _S.DROPPED},
    _S.FAILED: {*_AGAIN, _S.WORKING, _S.DROPPED},
    _S.DONE: _AGAIN,
    _S.VERIFIED: _AGAIN,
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
