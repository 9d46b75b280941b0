"""The answers about lifecycles and workflows, which are plans with more to say."""

from datetime import datetime
from typing import Any

from ...model.lifecycle import Proof
from .general import View
from .plans import PlanView


class LifecycleView(PlanView, frozen=True, kw_only=True):
    pack: str
    baseline_commit: str
    plan_revision: int
    plan_digest: str | None
    policy_revision: int
    constraints_digest: str | None
    approved: datetime | None
    proposal: str | None
    """The plan, its commands and the constraints, as the operator is to approve them."""
    plan_text: str | None = None
    verify: tuple[str, ...] = ()
    worktree: str | None
    artifacts: str
    delivery: dict[str, Any] | None


class Recorded(View, frozen=True, kw_only=True):
    """What a stage has handed in."""

    path: str | None = None
    digest: str | None = None
    plan_digest: str | None = None
    changed_paths: tuple[str, ...] = ()
    verification: tuple[Proof, ...] = ()
    blocked: str | None = None
    """Why that has blocked its step."""


class PackView(View, frozen=True, kw_only=True):
    name: str
    file: str
    source: str | None = None
    source_revision: str | None = None
    stages: dict[str, list[str]] = {}
    problems: list[str] = []


class PackList(View, frozen=True, kw_only=True):
    packs: list[PackView]


class StageView(View, frozen=True, kw_only=True):
    status: str
    """That of its most active step, or `pending` for a fan-out that has no list yet."""
    role: str | None
    steps: list[str]


class WorkflowView(PlanView, frozen=True, kw_only=True):
    root_id: str
    """The plan's name."""
    template: str
    version: str
    board: str | None
    params: dict[str, Any]
    bindings: dict[str, str]
    stages: dict[str, StageView]
    blocked_stages: list[str]
    """Those with a blocked or failed step."""
    awaiting_approval: list[str]
    review_required: list[str]
    branches: list[str]
    relinked: list[str] | None = None
    """From `reconcile`: the steps that were given blockers back."""
