"""What is stored about a plan and its steps."""

from datetime import datetime
from typing import Any, Literal

from msgspec import Struct

from ..runs.records import Workspace, WorkspaceKind
from .states import BlockKind, StepStatus

StepKind = Literal["prompt", "run", "gate"]
Phase = Literal["preparing", "running", "verifying"]


class StepSpec(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A step as its author wrote it, with the plan's defaults filled in."""

    name: str
    kind: StepKind
    text: str = ""
    """The prompt or the script."""
    title: str | None = None
    needs: tuple[str, ...] = ()
    verify: tuple[str, ...] = ()
    workspace: WorkspaceKind = "worktree"
    dir: str | None = None
    profile: str | None = None
    agent: str | None = None
    model: str | None = None

    @property
    def place(self) -> str:
        """Its workspace, as a plan file writes it."""
        return f"dir:{self.dir}" if self.dir else self.workspace


class PlanSpec(Struct, frozen=True, kw_only=True):
    name: str
    steps: tuple[StepSpec, ...]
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


class Step(Struct, frozen=True, kw_only=True, omit_defaults=True):
    plan: str
    spec: StepSpec
    slug: str
    stage: int
    status: StepStatus
    environment: str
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
    passes: dict[str, tuple[str, ...]] = {}
    """The commits that it hands to its dependents, by repository."""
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
    def interrupted(self) -> bool:
        """Its pane was lost, or Heeler was shut down under it."""
        return self.block_kind is BlockKind.TRANSIENT
