"""What is stored about a plan and its messages, and the states that a plan can be in."""

from datetime import datetime
from enum import StrEnum
from typing import Literal

from msgspec import Struct

from .lifecycle import Lifecycle
from .pull_requests import PullRequest
from .records import Record
from .runs import Landing
from .spending import Budget
from .steps import Commits, Evidence, StepSpec
from .workflows import Item, Snapshot

PlanKind = Literal["workflow", "lifecycle"]


class PlanState(StrEnum):
    RUNNING = "running"
    PAUSED = "paused"
    NEEDS_OPERATOR = "needs_operator"
    HELD = "held"
    DONE = "done"
    ABANDONED = "abandoned"


class Defaults(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What a plan chooses for the steps that do not, those added later included."""

    profile: str | None = None
    agent: str | None = None
    model: str | None = None
    host: str | None = None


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
    sandbox: bool = False
    verify: tuple[str, ...] = ()
    budget: Budget | None = None


class Together(Struct, frozen=True, kw_only=True):
    """How a plan's merged work has fared in the background."""

    state: Literal["testing", "passed", "failed", "untested"]
    """It is `untested` if its checks could not be run."""
    commit: str | None = None
    """The merge that was tested."""
    evidence: tuple[Evidence, ...] = ()
    reason: str | None = None
    work: Commits = {}
    """The pinned commits that went into it."""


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


class Plan(Record, frozen=True, kw_only=True):
    notes = ("pull_requests",)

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
    subfolder: str | None = None
    """The folder below `checkout` that it was started in."""
    defaults: Defaults = Defaults()
    organisation: str | None = None
    """Of its repository's remote."""
    bases: dict[str, str | None] = {}
    """The base branch in each other repository that its steps work in."""
    coordinator: str | None = None
    """The parent that made it."""
    goal: str | None = None
    """For a sub-plan, the address of the step whose agent coordinates it."""
    kind: PlanKind | None = None
    """What it was compiled from, whose rules it keeps."""
    lifecycle: Lifecycle | None = None
    worktrees: tuple[str, ...] = ()
    """Those that are its own and no step's, which are left to the operator."""
    workflow: Snapshot | None = None
    lists: dict[str, list[Item]] = {}
    """By source, what a workflow's fan-outs were made from."""
    verify: tuple[str, ...] = ()
    """The checks that its work must pass as a whole."""
    together: Together | None = None
    budget: Budget | None = None
    mends: str | None = None
    """The lone worker for whose mends it was made."""
    refreshing: str | None = None
    """While it is to be refreshed, the key of the environment of whoever asked for that."""
    sandbox: bool = False
    """The default for its steps, also for those that are added later."""
    paused: bool = False
    abandoned: bool = False
    landings: tuple[Landing, ...] = ()
    pull_requests: tuple[PullRequest, ...] = ()
