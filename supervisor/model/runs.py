"""What is stored about a run, its states, and the transitions between them."""

import time
from datetime import datetime
from enum import StrEnum
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from .allowances import Allowance, Limit
from .guests import Guest, Remote
from .permissions import Permission
from .pull_requests import PullRequest
from .records import Record
from .spending import Halt, counted
from .workspaces import Workspace

OPERATOR = "operator"

Access = Literal["read", "research", "write", "lead"]
LandingState = Literal["unlanded", "landed"]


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

RUN_TRANSITIONS: dict[RunState, set[RunState]] = {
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


class Original(Struct, frozen=True, kw_only=True):
    """A stored conversation that a run continues, or begins as a copy of."""

    conversation: str
    transcript: str


class Process(Struct, frozen=True):
    """A pid is reused; together with its start time it names one process."""

    pid: int
    started: float


class Pane(Struct, frozen=True, kw_only=True):
    id: str
    window: str
    process: Process
    opened: float
    """On the monotonic clock, which stands still in sleep. No pane outlives a reboot."""

    @property
    def age(self) -> float:
        return time.monotonic() - self.opened


class Retained(Struct, frozen=True, kw_only=True):
    """Something that clean-up kept, and why."""

    kind: Literal["worktree", "conversation", "processes", "artifact"]
    path: str | None
    reason: str


class Landing(Struct, frozen=True, kw_only=True):
    repo: str
    into: str
    commit: str
    """The base's tip afterwards, or the head of the pull request."""
    work: tuple[str, ...]
    """The pinned commits that went in."""
    time: datetime
    url: str | None = None
    tested: bool = False
    """Checks passed on the very tree that the base got."""
    merged: bool = False
    """It stands for the merge of that pull request, and `commit` is what the forge made of it."""
    written: tuple[str, ...] = ()
    """A single run's own commits among those, which stay its own when it takes its base in."""


class Usage(Struct, frozen=True, kw_only=True):
    input_tokens: int = 0
    output_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    cost: float | None = None
    """US dollars, where the agent reports it."""
    model: str | None = None
    """The first that it used, where the agent tells."""

    @property
    def counts(self) -> tuple[int, int, int, int]:
        cached = self.cache_read_tokens, self.cache_write_tokens
        return self.input_tokens, self.output_tokens, *cached

    @property
    def tokens(self) -> int:
        return counted(*self.counts)

    def at_least(self, earlier: "Usage | None") -> "Usage":
        """Totals never go back, whatever is reported late, twice or only in part."""
        if not earlier:
            return self
        costs = (cost for cost in (self.cost, earlier.cost) if cost is not None)
        counts = dict(
            zip(self.__struct_fields__, map(max, self.counts, earlier.counts), strict=False)
        )
        return Usage(**counts, cost=max(costs, default=None), model=earlier.model or self.model)


class Cause(StrEnum):
    """Why a run is stopped."""

    EXITED = "exited"
    """Its agent ended, or could not start."""
    FINISHED = "finished"
    """Its owner has no more use for it."""
    ASKED = "asked"
    SHUTDOWN = "shutdown"


class Opening(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What a shell that `open` started is for."""

    of: str
    commits: tuple[str, ...] = ()
    """Those that are merged in its own worktree."""
    host: Workspace | None = None
    """The workspace that it is a guest in, whose port and search paths it has."""
    visitor: Process | None = None
    """It is needed only for as long as this process."""
    editor: bool = False
    ssh: tuple[str, ...] = ()
    """The command that its pane runs instead of a shell, if that workspace is on a host."""
    conflicts: tuple[str, ...] = ()
    conflicted: str | None = None
    """The tree that the conflict left, by which to tell that nobody has touched it."""


class Run(Record, frozen=True, kw_only=True, omit_defaults=True):
    notes = ("seen", "archived_end", "landings", "pull_requests")

    id: str
    name: str
    tag: str
    """Marks its pane and every process that it starts."""
    state: RunState
    profile: str
    agent: str
    model: str | None
    access: Access
    owner: str
    repo: str
    workspace: Workspace
    environment: str
    """The key of its caller's environment in the environment files."""
    created: datetime
    conversation: str
    """Heeler proposes this id. An agent that chooses its own says so when it is ready."""
    plan: str | None = None
    step: str | None = None
    reviews: str | None = None
    """The address of the step whose work it judges. It has a `plan`, but no `step`."""
    judges: bool = False
    """That step is a choice among candidates."""
    coordinates: bool = False
    """It is a goal step's, and so a parent whatever its access."""
    takes_messages: bool = False
    sandbox: bool = False
    title: str | None = None
    opening: Opening | None = None
    remote: Remote | None = None
    """It works on its workspace's host, and this record follows the one there."""
    guest: Guest | None = None
    """It is another machine's, which decides what becomes of it and of its workspace."""
    pane: Pane | None = None
    turn: int = 0
    """The number of its latest turn; 0 before the first."""
    outcome: Outcome | None = None
    """Of the latest turn; None while that is open."""
    archived: int = 0
    """The last turn whose result is in the artifact."""
    archived_end: int = 0
    """Where in the artifact that result ends, so that the next can be appended."""
    seen: int = 0
    """The last turn whose result the operator has looked at."""
    reason: str | None = None
    permission: Permission | None = None
    """What it is blocked on, if that can be answered from outside."""
    dialogs: int = 0
    """How many it has had, which tells a question from the same one asked again."""
    exit_code: int | None = None
    usage: Usage | None = None
    halt: Halt | None = None
    allowances: tuple[Allowance, ...] = ()
    allowances_told: datetime | None = None
    limit: Limit | None = None
    """The usage limit that ended its latest turn."""
    limits_in_a_row: int = 0
    waited: float = 0
    """The seconds of its pane's age that it spent at usage limits."""
    went_on: float = 0
    """When the last such wait ended, on the monotonic clock."""
    resumed_turn: int = 0
    """The latest turn that ended a wait at a limit. It goes on with the task, whoever began it."""
    transcript: str | None = None
    adopted: bool = False
    """The user began its conversation outside Heeler."""
    original: Original | None = None
    """What it was forked from."""
    settled: datetime | None = None
    """When its agent last said that a turn was over."""
    first: str | None = None
    """For a revived run, the one that began its conversation."""
    successor: str | None = None
    """The run that revived it, and has its workspace and conversation now."""
    signal: str | None = None
    """The spool file applied last, which a crash may have left undeleted."""
    bookmark: str = ""
    """How far an agent without hooks has been followed, in its adapter's own terms."""
    cause: Cause | None = None
    discard: bool = False
    """The stop in hand may drop its conversation."""
    discarded: bool = False
    doubtful: bool = False
    """More may have happened than this record knows, so nothing of it is removed unasked."""
    ended: datetime | None = None
    """When all its processes were known to be gone, and its pane too unless that is `dead_pane`."""
    dead_pane: Pane | None = None
    """It has been read, and is left for the clean-up to close."""
    tip: str | None = None
    """The last commit in its workspace when it was cleaned up."""
    took: tuple[str, ...] = ()
    """The later commits of its base that `tip` builds on, which are not its own work."""
    landings: tuple[Landing, ...] = ()
    pull_requests: tuple[PullRequest, ...] = ()
    """They go on to the run that revives it."""
    retained: tuple[Retained, ...] = ()
    next: str | None = None

    @property
    def worktree(self) -> str | None:
        return self.workspace.path if self.workspace.kind == "worktree" else None

    @property
    def is_away(self) -> bool:
        """A host may still have its workspace."""
        return bool(self.remote) and not (self.state is RunState.CLOSED or self.workspace.given_up)

    def shown(self, path: str) -> str:
        """Its workspace on a host is named by the real folder there."""
        there = self.remote and path == self.workspace.path and self.remote.folder
        return f"{self.workspace.host}:{there}" if there else path

    @property
    def writes(self) -> bool:
        return self.access in ("write", "lead")

    @property
    def is_parent(self) -> bool:
        return self.access == "lead" or self.coordinates

    @property
    def origin(self) -> str:
        """The same for a run and all that revive it."""
        return self.first or self.id

    @property
    def turn_open(self) -> bool:
        return self.turn > 0 and self.outcome is None

    @property
    def results(self) -> int:
        """How many of its turns have ended."""
        return self.turn - self.turn_open

    @property
    def waits_for_reset(self) -> bool:
        """Only the runs of plans sit out a usage limit. For any other, the turn has just failed."""
        return bool(self.plan and self.limit and not self.limit.over and not self.state.at_rest)

    def after_waiting(self) -> "Run":
        if not self.limit or self.limit.over:
            return self
        waited = self.pane.age - self.limit.worked if self.pane else self.waited
        over = replace(self.limit, over=True)
        return replace(self, limit=over, waited=waited, went_on=time.monotonic())


class Turn(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Its result, which can be very large, is stored apart."""

    run: str
    number: int
    prompt: str
    opened: datetime
    outcome: Outcome | None = None
    closed: datetime | None = None
