"""A run's states, and the moves between them."""

from enum import StrEnum


class RunState(StrEnum):
    STARTING = "starting"
    WORKING = "working"
    BLOCKED = "blocked"
    IDLE = "idle"
    LOST = "lost"
    STOPPING = "stopping"
    RETAINED = "retained"
    CLOSED = "closed"

    @property
    def live(self) -> bool:
        """Its agent is running, or about to."""
        return self in _LIVE

    @property
    def at_rest(self) -> bool:
        """Nothing more will happen to it unasked."""
        return self in (RunState.LOST, RunState.RETAINED, RunState.CLOSED)


_LIVE = {RunState.STARTING, RunState.WORKING, RunState.BLOCKED, RunState.IDLE}
_FROM_LIVE = {RunState.WORKING, RunState.BLOCKED, RunState.IDLE, RunState.LOST, RunState.STOPPING}

RUN_MOVES: dict[RunState, set[RunState]] = {
    RunState.STARTING: _FROM_LIVE,
    RunState.WORKING: _FROM_LIVE - {RunState.WORKING},
    RunState.BLOCKED: _FROM_LIVE - {RunState.BLOCKED},
    RunState.IDLE: _FROM_LIVE - {RunState.IDLE},
    RunState.LOST: {RunState.STOPPING},
    RunState.STOPPING: {RunState.RETAINED, RunState.CLOSED},
    RunState.RETAINED: {RunState.STOPPING},
    # Restoring its trash makes its worktree again.
    RunState.CLOSED: {RunState.RETAINED},
}


class Outcome(StrEnum):
    """How a turn ended."""

    OK = "ok"
    FAILED = "failed"
    ABORTED = "aborted"
