"""What is stored about a lifecycle. It is part of its plan's record."""

from datetime import datetime
from typing import Any, Literal, get_args

from msgspec import Struct, field

from .workspaces import Workspace

Stage = Literal["define", "plan", "implement", "verify", "review", "deliver"]
STAGES: tuple[Stage, ...] = get_args(Stage)
BEFORE_APPROVAL, AFTER_APPROVAL = STAGES[:2], STAGES[2:]
GATE = "approval"

Activation = Literal["required", "conditional"]
Verdict = Literal["accepted", "rejected"]


class _Part(Struct, frozen=True, kw_only=True):
    pass


class Skill(_Part, frozen=True, kw_only=True):
    name: str
    activation: Activation
    skill_digest: str
    path: str


class Pack(_Part, frozen=True, kw_only=True):
    """As it was at the start, with each skill found and pinned."""

    name: str
    source_revision: str
    digest: str
    stages: dict[str, tuple[Skill, ...]]


class Constraints(_Part, frozen=True, kw_only=True):
    digest: str
    everywhere: tuple[str, ...] = field(name="global")
    phases: dict[str, tuple[str, ...]] = {}


class Artifact(_Part, frozen=True, kw_only=True):
    path: str
    digest: str


class Manifest(_Part, frozen=True, kw_only=True):
    file: Artifact
    sequence: int
    decisions: str
    """Their digest, by which a repeat is known."""
    active: tuple[str, ...]
    blocked: tuple[str, ...]


class Capture(_Part, frozen=True, kw_only=True):
    diff: Artifact
    changed_paths: Artifact
    files: dict[str, str]
    """Each changed path, with its mode and blob."""


class Proof(_Part, frozen=True, kw_only=True):
    command: str
    exit_code: int
    output: Artifact


class Review(_Part, frozen=True, kw_only=True):
    file: Artifact
    decision: Verdict
    run: str


class Revision(_Part, frozen=True, kw_only=True):
    """One plan, and all that comes of it. Another plan begins another of these."""

    number: int
    plan: Artifact | None = None
    commands: tuple[str, ...] = ()
    digest: str | None = None
    """Of the plan, its commands and the constraints: all that an approval is of."""
    approved: datetime | None = None
    worktree: Workspace | None = None
    manifests: dict[str, Manifest] = {}
    readers: dict[str, str] = {}
    """By stage, the run that has read its step."""
    paperwork: dict[str, str] = {}
    """The files in a workspace that were handed in, and so are no part of the work, by digest."""
    capture: Capture | None = None
    testing: bool = False
    leftovers: tuple[str, ...] = ()
    """The paths that the approved commands changed."""
    verifications: tuple[tuple[Proof, ...], ...] = ()
    reviews: tuple[Review, ...] = ()
    delivery: dict[str, Any] | None = None
    delivery_file: Artifact | None = None

    @property
    def verified(self) -> bool:
        return bool(self.verifications) and not any(p.exit_code for p in self.verifications[-1])

    @property
    def accepted(self) -> bool:
        return bool(self.reviews) and self.reviews[-1].decision == "accepted"


class Lifecycle(_Part, frozen=True, kw_only=True):
    goal: str
    pack: Pack
    profiles: dict[str, str]
    baseline: str
    folder: str
    """Of its artifacts."""
    policy_revision: int = 1
    constraints: Constraints | None = None
    constraints_revision: int | None = None
    definition: Artifact | None = None
    revision: Revision = field(default_factory=lambda: Revision(number=1))

    @property
    def constraints_digest(self) -> str | None:
        return self.constraints and self.constraints.digest

    def constraints_for(self, stage: str) -> tuple[str, ...]:
        rules = self.constraints
        return (*rules.everywhere, *rules.phases.get(stage, ())) if rules else ()
