"""The answers about plans, their steps and their messages."""

from datetime import datetime
from typing import Any, Literal

from ...model.clashes import Clash
from ...model.hosts import LOCAL
from ...model.lifecycle import Skill
from ...model.plans import Message, PlanState, Together
from ...model.runs import Landing, LandingState
from ...model.spending import Budget, Spend
from ...model.steps import HUMAN, Attempt, BlockKind, Evidence, LogLine, Phase, StepKind, StepStatus
from .alerts import AlertView
from .general import View
from .hosts import HostView
from .pull_requests import PullRequestView
from .runs import AllowanceView, RunView
from .spending import OverBudget


class HandoffView(View, frozen=True, kw_only=True):
    summary: str
    metadata: dict[str, Any]
    branch: str | None
    commit: str | None
    evidence: tuple[Evidence, ...]


class StepView(View, frozen=True, kw_only=True):
    plan: str
    name: str
    kind: StepKind
    status: StepStatus
    stage: int = 1
    """One more than the highest stage among its blockers."""
    title: str | None = None
    text: str = ""
    needs: tuple[str, ...] = ()
    touches: tuple[str, ...] = ()
    verify: tuple[str, ...] = ()
    workspace: str = "worktree"
    phase: Phase | None = None
    holder: str | None = None
    run: str | None = None
    worktree: str | None = None
    branch: str | None = None
    commit: str | None = None
    commits: tuple[str, ...] = ()
    landing: LandingState | None = None
    """For a finished step with commits of its own."""
    opened: datetime | None = None
    closed: datetime | None = None
    reason: str | None = None
    block_kind: BlockKind | None = None
    held_by: str | None = None
    attempts: tuple[Attempt, ...] = ()
    handoff: HandoffView | None = None
    evidence: tuple[Evidence, ...] = ()
    repo: str | None = None
    profile: str | None = None
    agent: str | None = None
    archetype: str | None = None
    host: str = LOCAL
    """Where it works, or until that is chosen, where it asks to."""
    sandbox: bool = False
    guard: tuple[str, ...] = ()
    review: str | None = None
    """The profile that reviews it."""
    rounds: int | None = None
    reviewer: str | None = None
    """The run that reviews it or judges its candidates, or last did."""
    in_review: bool = False
    blocked_by_review: bool = False
    """Its work has passed its checks, and the operator may accept it."""
    verdicts: tuple[Evidence, ...] = ()
    """Of every round. The latest is also in `evidence`, while it is about this commit."""
    candidates: tuple[str, ...] = ()
    """For the gate that joins candidates, their names."""
    pick: str | None = None
    picked: str | None = None
    candidate_of: str | None = None
    log: tuple[LogLine, ...] = ()
    stale: tuple[str, ...] = ()
    """It is built on older work of these steps."""
    lacks_base: bool = False
    """Its plan has taken in a later base since it started."""
    refreshing: bool = False
    """It was done, and is being brought up to date."""
    needs_refresh: bool = False
    """It is a gate that only stale work holds up, and nobody has asked for `plan refresh`."""
    outside: tuple[str, ...] = ()
    """The files that it changed outside its scope."""
    clashes: tuple[Clash, ...] = ()
    sub_plan: str | None = None
    alert: str | None = None
    """Why it needs the operator, though it is working."""
    heartbeat: datetime | None = None
    skills: tuple[Skill, ...] = ()
    """This and the next three are for a step of a lifecycle."""
    constraints: tuple[str, ...] = ()
    lifecycle: dict[str, Any] | None = None
    digest: str | None = None
    """At its gate: what `lifecycle approve` must be given."""
    together: Together | None = None
    """At a ready gate: how the plan's merged work has fared."""
    usage: Spend = Spend()
    """Of all its runs, with its reviewer, its candidates, its sub-plan and their subagents."""
    budget: Budget | None = None
    over_budget: OverBudget | None = None
    warnings: tuple[str, ...] = ()

    @property
    def awaits_operator(self) -> bool:
        """It is a gate that is ready for a person's approval or pick."""
        ready = self.kind == "gate" and self.status is StepStatus.READY
        return ready and self.pick in (None, HUMAN)

    @property
    def address(self) -> str:
        return f"{self.plan}/{self.name}"


class FanOutView(View, frozen=True, kw_only=True):
    name: str
    source: str
    """The step whose list it waits for."""


class PlanView(View, frozen=True, kw_only=True):
    id: str
    name: str
    repo: str
    state: PlanState
    created: datetime
    steps: list[StepView]
    """Every blocker comes before its dependents."""
    base: str | None = None
    parallel: int = 8
    organisation: str | None = None
    """Of its repository's remote."""
    coordinator: str | None = None
    """The run that coordinates it, while one does."""
    goal: str | None = None
    """For a sub-plan, the PLAN/STEP that it carries out."""
    refreshing: bool = False
    """Whatever is stale in it, or becomes so, is refreshed."""
    verify: tuple[str, ...] = ()
    together: Together | None = None
    """With a `verify`: the background test of its merged work."""
    pending: tuple[FanOutView, ...] = ()
    """A workflow's fan-outs that have no steps yet."""
    usage: Spend = Spend()
    budget: Budget | None = None
    landings: tuple[Landing, ...] = ()
    pull_request: PullRequestView | None = None
    warnings: tuple[str, ...] = ()


class PlanList(View, frozen=True, kw_only=True):
    plans: list[PlanView]
    warnings: tuple[str, ...] = ()


class StepList(View, frozen=True, kw_only=True):
    steps: list[StepView]


class Validation(View, frozen=True, kw_only=True):
    valid: bool
    name: str
    steps: list[StepView]
    warnings: tuple[str, ...] = ()


class Exported(View, frozen=True, kw_only=True):
    plan: str
    text: str


LandingVerdict = Literal["tested", "untested"]


class Landed(View, frozen=True, kw_only=True):
    name: str
    """Of the plan, or the run's id."""
    landings: tuple[Landing, ...]
    """One for each repository."""
    changed: bool
    """False if it had all landed before."""
    verdict: LandingVerdict | None = None
    """Whether checks passed on what has just landed."""
    evidence: tuple[Evidence, ...] = ()
    left: tuple[str, ...] = ()
    """The steps whose work is not part of it."""
    pull_request: PullRequestView | None = None
    warnings: tuple[str, ...] = ()


class StepCommits(View, frozen=True, kw_only=True):
    step: str
    commits: tuple[str, ...] = ()


class PlanChecked(View, frozen=True, kw_only=True):
    plan: str
    checkable: bool
    """False if no commit counts for any of its steps."""
    closed_without_commits: list[StepCommits]
    uncounted: list[StepCommits]


class Sent(View, frozen=True, kw_only=True):
    message: Message
    reopened: bool = False
    warnings: tuple[str, ...] = ()


class Inbox(View, frozen=True, kw_only=True):
    messages: list[Message]
    """Oldest first. `read` is as it was before this call."""


class Update(View, frozen=True, kw_only=True):
    """What changed since the last update. A plan lists only its changed steps."""

    full: bool
    """It replaces everything known so far. The first of every connection does."""
    runs: list[RunView]
    plans: list[PlanView]
    reshaped: list[str] = []
    """These plans list all their steps, in a new order."""
    removed: list[str] = []
    spent: Spend = Spend()
    """All that the ledger has for what is watched."""
    allowances: tuple[AllowanceView, ...] = ()
    """Each update has them all."""
    warnings: tuple[str, ...] = ()
    """About the database and its disk. Each update has all that hold."""
    alerts: list[AlertView] | None = None
    """All that hold, or None if they are as they were."""
    hosts: list[HostView] | None = None
    """All that have been tried, or None if none has changed but for its `working`."""
