"""What is stored about a plan and its steps."""

from datetime import datetime
from typing import Any, Literal

from msgspec import Struct

from ..lifecycle.records import Lifecycle
from ..runs.records import Landing, Process, Workspace, WorkspaceKind
from ..workflows.records import Item, Snapshot
from .states import BlockKind, StepStatus

StepKind = Literal["prompt", "run", "goal", "gate", "text"]
Phase = Literal["preparing", "running", "claimed", "verifying"]
OnConflict = Literal["block", "resolve"]

Commits = dict[str, tuple[str, ...]]
"""By repository."""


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

    @property
    def started_by_gater(self) -> bool:
        return self.kind not in ("gate", "text")

    @property
    def place(self) -> str:
        """Its workspace, as a plan file writes it."""
        return f"dir:{self.dir}" if self.dir else self.workspace


class Defaults(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What a plan chooses for the steps that do not, those added later included."""

    profile: str | None = None
    agent: str | None = None
    model: str | None = None


class PlanSpec(Struct, frozen=True, kw_only=True):
    name: str
    steps: tuple[StepSpec, ...]
    links: tuple[tuple[str, str], ...] = ()
    """New blockers for steps that the plan already has, each as the step and then its blocker."""
    renamed: dict[str, str] = {}
    """The names that were taken, and what those steps are called instead."""
    defaults: Defaults = Defaults()
    base: str | None = None
    parallel: int | None = None


class Handoff(Struct, frozen=True, kw_only=True):
    summary: str = ""
    metadata: dict[str, Any] = {}


class Evidence(Struct, frozen=True, kw_only=True):
    command: str
    exit_code: int
    output: str
    commit: str | None
    seconds: float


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


class Message(Struct, frozen=True, kw_only=True):
    id: str
    plan: str
    sender: str
    """A step's address, `coordinator`, `operator` or `heeler`."""
    to: str
    """A step's address, a parent, or `operator`."""
    about: str | None = None
    """The address of the step that it concerns."""
    summary: str
    body: str
    time: datetime
    read: bool = False
    prompted: bool = False
    """It has gone to its step's agent, in a prompt or through its channel."""


class Plan(Struct, frozen=True, kw_only=True):
    name: str
    slug: str
    """Its name as it appears in branches and paths."""
    repo: str
    checkout: str
    """The root of the working tree that it was started from."""
    base: str | None
    base_commit: str | None
    parallel: int
    created: datetime
    defaults: Defaults = Defaults()
    organisation: str | None = None
    """Of its repository's remote."""
    bases: dict[str, str | None] = {}
    """The base branch in each other repository that its steps work in."""
    coordinator: str | None = None
    """The parent that made it."""
    goal: str | None = None
    """For a sub-plan, the address of the step whose agent coordinates it."""
    kind: Literal["workflow", "lifecycle"] | None = None
    """What it was compiled from, whose rules it keeps."""
    lifecycle: Lifecycle | None = None
    worktrees: tuple[str, ...] = ()
    """Those that are its own and no step's, which are left to the operator."""
    workflow: Snapshot | None = None
    lists: dict[str, list[Item]] = {}
    """By source, what a workflow's fan-outs were made from."""
    paused: bool = False
    abandoned: bool = False
    landings: tuple[Landing, ...] = ()


class Step(Struct, frozen=True, kw_only=True, omit_defaults=True):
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
    held_by: str | None = None
    run: str | None = None
    attempts: tuple[Attempt, ...] = ()
    workspace: Workspace | None = None
    commit: str | None = None
    commits: tuple[str, ...] = ()
    received: Commits = {}
    """What its blockers were passing on when it last started."""
    passes: Commits = {}
    """What it hands to its dependents."""
    stale: dict[str, str] = {}
    """The earlier steps that were reopened after it started, each with the fingerprint it had."""
    outside: tuple[str, ...] = ()
    """The files that it changed outside its scope."""
    kept: str | None = None
    """Why its worktree could not be removed, where it has no run to say so."""
    holder: Holder | None = None
    log: tuple[LogLine, ...] = ()
    sub_plan: str | None = None
    interrupted: bool = False
    """Its pane was lost, or Heeler was shut down under it."""
    resumes: bool = False
    """Its next run continues its last one's conversation."""
    fixes: int = 0
    """How often a failed `verify` has gone back to its agent."""
    go_ahead: bool = False
    nudges: int = 0
    """How often Heeler has spoken up about its idle agent: first to it, then about it."""
    heartbeat: datetime | None = None
    heard: float = 0
    """The same on the monotonic clock, so that sleep does not count as silence."""
    silent: bool = False
    handoff: Handoff | None = None
    evidence: tuple[Evidence, ...] = ()
    opened: datetime | None = None
    closed: datetime | None = None

    @property
    def name(self) -> str:
        return self.spec.name

    @property
    def address(self) -> str:
        return f"{self.plan}/{self.spec.name}"

    @property
    def held_by_whom(self) -> str | None:
        """The name of its claimant, or the id of its run."""
        if self.holder:
            return self.holder.name
        return self.run if self.phase in ("running", "verifying") else None
