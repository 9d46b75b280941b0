"""What is stored about a step, its statuses, and the transitions between them."""

from datetime import datetime
from enum import StrEnum
from typing import Any, Literal

from msgspec import Struct

from .records import Record
from .runs import Process
from .spending import Budget
from .workspaces import Workspace, WorkspaceKind

StepKind = Literal["prompt", "run", "goal", "gate", "text"]
Phase = Literal["preparing", "running", "claimed", "verifying"]
OnConflict = Literal["block", "resolve"]

Commits = dict[str, tuple[str, ...]]
"""By repository."""

HUMAN, FIRST = "human", "first"
ROUNDS = 3
ASKS = "It asks: "
"""Begins a step's question. Its other alerts only say what its run's state has led to."""


Candidacies = frozenset[tuple[str, str]]
"""The candidates that a step is, or works for, each after the address of its join."""


def are_rivals(ours: Candidacies, theirs: Candidacies) -> bool:
    """At most one of the two will have its work kept."""
    return len(dict(ours | theirs)) < len(ours | theirs)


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
    def finished(self) -> bool:
        return self in (StepStatus.DONE, StepStatus.VERIFIED)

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
STEP_TRANSITIONS: dict[StepStatus, set[StepStatus]] = {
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


class StepSpec(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A step as its author wrote it, with the plan's defaults filled in."""

    name: str
    kind: StepKind
    text: str = ""
    """The prompt, script, goal or description."""
    title: str | None = None
    needs: tuple[str, ...] = ()
    verify: tuple[str, ...] = ()
    workspace: WorkspaceKind = "worktree"
    dir: str | None = None
    profile: str | None = None
    agent: str | None = None
    model: str | None = None
    archetype: str | None = None
    project: str | None = None
    touches: tuple[str, ...] = ()
    guard: tuple[str, ...] = ()
    retries: int = 0
    checkin: bool = False
    timeout: float | None = None
    on_conflict: OnConflict = "block"
    heartbeat: float | None = None
    """The seconds for which its agent may be silent."""
    review: str | None = None
    """The profile that reviews its work."""
    rounds: int = ROUNDS
    candidates: tuple[str, ...] = ()
    """For the gate that joins a step's candidates, their names."""
    pick: str = HUMAN
    """Who chooses at that gate: `human`, `first`, or a profile."""
    candidate_of: str | None = None
    host: str | None = None
    """A name, a label, `local` or `any`. None leaves it to its profile."""
    sandbox: bool | None = None
    """None leaves it to its plan."""
    budget: Budget | None = None

    @property
    def started_by_gater(self) -> bool:
        return self.kind not in ("gate", "text")

    @property
    def needs_a_person(self) -> bool:
        """It is a gate that only the operator can pass."""
        return self.kind == "gate" and self.pick == HUMAN

    @property
    def place(self) -> str:
        """Its workspace, as a plan file writes it."""
        return f"dir:{self.dir}" if self.dir else self.workspace


class Handoff(Struct, frozen=True, kw_only=True):
    summary: str = ""
    metadata: dict[str, Any] = {}


class Evidence(Struct, frozen=True, kw_only=True):
    command: str
    exit_code: int
    output: str
    commit: str | None
    seconds: float
    changed: tuple[str, ...] = ()
    """The tracked files that differed from that commit once it had passed."""


class Attempt(Struct, frozen=True, kw_only=True):
    """An earlier try at a step, as the next one is told about it."""

    run: str | None
    reason: str
    evidence: tuple[Evidence, ...] = ()


class LogLine(Struct, frozen=True, kw_only=True):
    time: datetime
    by: str
    text: str


class Holder(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Who has claimed a step. With neither a parent nor a lease, the claim never expires."""

    name: str
    parent: str | None = None
    lease: Process | None = None


class Review(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A step's latest question to its reviewer."""

    run: str | None = None
    awaits: str | None = None
    """What it was asked about, until it has answered."""
    since: float = 0
    """On the monotonic clock."""
    reminded: bool = False
    restarts: int = 0


class Step(Record, frozen=True, kw_only=True, omit_defaults=True):
    # A check that is running must not begin again because somebody logs a line, say.
    notes = (
        "log",
        "handoff",
        "stale",
        "looks",
        "kept",
        "go_ahead",
        "nudges",
        "heartbeat",
        "heard",
        "silent",
    )

    plan: str
    spec: StepSpec
    slug: str
    status: StepStatus
    environment: str
    repo: str
    base: str | None = None
    """The commit that it starts from if no blocker passes it one."""
    phase: Phase | None = None
    """How far a working step has come."""
    reason: str | None = None
    block_kind: BlockKind | None = None
    blocked_by: str | None = None
    """The parent that had claimed it and put it on hold, and so may lift that."""
    over_budget: Phase | Literal["queue"] | None = None
    """Where it was when a spent budget stopped it."""
    stopped: bool = False
    """It is failed because it was stopped. Nothing in its sub-plan starts meanwhile."""
    held_by: str | None = None
    run: str | None = None
    attempts: tuple[Attempt, ...] = ()
    workspace: Workspace | None = None
    on_host: bool = False
    """Its host may have that workspace, and no run of the step's is there to release it."""
    shuns: tuple[str, ...] = ()
    """The hosts that were given up while it was theirs or might have become so."""
    displaced: bool = False
    """It was on one of those, and its workspace has yet to be given a place again."""
    commit: str | None = None
    commits: tuple[str, ...] = ()
    wrote: tuple[str, ...] = ()
    """Its `commits` when it was last pinned, which it remembers when it is done again."""
    received: Commits = {}
    """What its blockers were passing on when it last started."""
    absorbed: tuple[str, ...] = ()
    """What else was merged in for it: its base, and what it had received before a refresh."""
    took: tuple[str, ...] = ()
    """The later commits of its base that `commit` builds on, which are not its own work."""
    passes: Commits = {}
    """What it hands to its dependents."""
    stale: dict[str, str] = {}
    """The earlier steps that were reopened after it started, each with the fingerprint it had."""
    lacks_base: bool = False
    """Its plan has taken in a later base since it started."""
    refreshing: bool = False
    """It was done, and is being brought up to date."""
    awaits_agent: bool = False
    """A usage limit put it back in the queue. For a refresh, that means that it has a conflict."""
    looks: tuple[Commits, ...] = ()
    """For a gate, what had reached it at the operator's last two looks that differed."""
    outside: tuple[str, ...] = ()
    """The files that it changed outside its scope."""
    kept: str | None = None
    """Why its worktree could not be removed, where it has no run to say so."""
    holder: Holder | None = None
    log: tuple[LogLine, ...] = ()
    sub_plan: str | None = None
    mend: bool = False
    """Heeler added it, to make its plan's finished work whole."""
    brings: tuple[str, ...] = ()
    """Commits that it merges besides its blockers', such as the tip of a base that has moved."""
    only_for: str | None = None
    """For a mend, the branch whose commits it brings, if that is not its plan's base."""
    interrupted: bool = False
    """Its pane was lost, or Heeler was shut down under it."""
    resumes: bool = False
    """Its next run continues its last one's conversation."""
    carries_on: bool = False
    """That run takes up the work where a usage limit broke it off."""
    stand_in: str | None = None
    """The fallback profile that its latest run has, instead of its own."""
    prepared_in: float = 0
    """The seconds of its `timeout` that went by before its run began, less those given back."""
    paused_at: float | None = None
    """For a goal whose sub-plan waits at a usage limit, the seconds that its run had worked."""
    fixes: int = 0
    """How often a failed `verify` has gone back to its agent."""
    review: Review = Review()
    rejections: int = 0
    """Since it was last begun."""
    verdicts: tuple[Evidence, ...] = ()
    """Of every round."""
    picked: str | None = None
    go_ahead: bool = False
    nudges: int = 0
    """How often Heeler has spoken up about its idle agent: first to it, then about it."""
    heartbeat: datetime | None = None
    heard: float = 0
    """The same on the monotonic clock, so that sleep does not count as silence."""
    silent: bool = False
    handoff: Handoff | None = None
    evidence: tuple[Evidence, ...] = ()
    had_extras: bool = False
    """Its `verify` ran among other files than a fresh worktree would have."""
    opened: datetime | None = None
    closed: datetime | None = None

    @property
    def name(self) -> str:
        return self.spec.name

    @property
    def address(self) -> str:
        return f"{self.plan}/{self.spec.name}"

    @property
    def host(self) -> str | None:
        """The other machine that has its workspace."""
        return self.workspace.host if self.workspace else None

    @property
    def reviewer_profile(self) -> str | None:
        """A refresh adds no work of the step's own, and so needs no review."""
        if self.spec.candidates:
            return None if self.spec.pick in (HUMAN, FIRST) else self.spec.pick
        return None if self.unattended else self.spec.review

    @property
    def has_commits(self) -> bool:
        """A goal's may all be its sub-plan's, which `commits` does not list."""
        return bool(self.commits or (self.sub_plan and self.commit))

    @property
    def outdated(self) -> bool:
        return bool(self.stale or self.lacks_base)

    @property
    def unattended(self) -> bool:
        """It is being refreshed with nobody at work on it. A script that has run runs again."""
        return self.refreshing and not (self.spec.kind == "run" and self.run)

    @property
    def own_run(self) -> str | None:
        """Its run, unless that is left over from before a claim or a refresh."""
        return None if self.holder or self.unattended else self.run

    @property
    def foundation(self) -> list[str]:
        """The commits in its worktree that are not its own work."""
        start = self.workspace and self.workspace.start
        return [*filter(None, [start]), *self.received.get(self.repo, ()), *self.absorbed]

    @property
    def held_by_whom(self) -> str | None:
        """The name of its claimant, or the id of its run."""
        if self.holder:
            return self.holder.name
        return self.own_run if self.phase in ("running", "verifying") else None
