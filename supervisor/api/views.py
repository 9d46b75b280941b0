"""What operations answer with. Scripts depend on these fields: add, but never rename."""

from datetime import datetime
from typing import Any

from msgspec import Struct, field

from ...recovery.residue import Action, ResidueClass
from ..delegation.records import DeliveryState
from ..lifecycle.records import Proof, Skill
from ..plans.records import Attempt, Evidence, LogLine, Message, Phase, StepKind
from ..plans.states import BlockKind, PlanState, StepStatus
from ..runs.records import Landing, Retained, Usage
from ..runs.states import Outcome, RunState


class View(Struct, frozen=True, kw_only=True):
    pass


class RunView(View, frozen=True, kw_only=True):
    id: str
    name: str
    state: RunState
    profile: str
    agent: str
    owner: str
    repo: str
    cwd: str
    artifact: str
    created: datetime
    model: str | None = None
    plan: str | None = None
    step: str | None = None
    parent: str | None = None
    """The run that started it."""
    task: str | None = None
    """The prompt of its first turn, cut short."""
    pid: int | None = None
    pane: str | None = None
    """Its tmux pane, for as long as there is one."""
    window: str | None = None
    tag: str = ""
    """The pane's `@heeler_tag` option. Pane ids are reused; a pane without this tag is not its."""
    worktree: str | None = None
    branch: str | None = None
    locator: str | None = None
    turn: int = 0
    result: str | None = None
    outcome: Outcome | None = None
    unread: bool = False
    """Its result is for the operator, who has not looked at it."""
    delivery: DeliveryState | None = None
    """Of its latest result or follow-up, whichever is later."""
    trouble: str | None = None
    """Why a message from it or to it cannot get through."""
    orphaned: bool = False
    conversation: str | None = None
    successor: str | None = None
    """The run that revived it."""
    reason: str | None = None
    """Why it is blocked, lost or failed."""
    exit_code: int | None = None
    retained: tuple[Retained, ...] = ()
    next: str | None = None
    action: Action | None = None
    """What `next` does."""
    takes_messages: bool = False
    usage: Usage | None = None
    ended: datetime | None = None
    warnings: tuple[str, ...] = ()


class RunList(View, frozen=True, kw_only=True):
    runs: list[RunView]
    warnings: tuple[str, ...] = ()


class Residue(View, frozen=True, kw_only=True):
    run: str
    kind: ResidueClass = field(name="class")
    reason: str
    next: str
    action: Action | None = None
    """What `next` does, if it is Heeler's to do."""
    evidence: tuple[str, ...] = ()
    name: str | None = None
    owner: str | None = None
    repo: str | None = None
    step: str | None = None
    """As PLAN/STEP."""
    worktree: str | None = None
    artifact: str | None = None


class RecoveryView(View, frozen=True, kw_only=True):
    residue: list[Residue]
    cleaned: RunView | None = None


class PreviewView(View, frozen=True, kw_only=True):
    text: str


class TrashEntry(View, frozen=True, kw_only=True):
    run: str
    path: str
    files: list[str]
    expires: datetime


class TrashList(View, frozen=True, kw_only=True):
    trash: list[TrashEntry]
    emptied: list[str] = []
    """The runs whose files `gc` has just deleted."""
    branches: dict[str, str] = {}
    """Those that `gc --branches` has just deleted, each with the commit that it was at."""


class Restored(View, frozen=True, kw_only=True):
    run: str
    path: str
    files: list[str]


class IntegrationView(View, frozen=True, kw_only=True):
    agent: str
    changed: list[str]


class ResultView(View, frozen=True, kw_only=True):
    run: str
    turn: int
    outcome: Outcome | None
    result: str | None
    artifact: str


class ScreenView(View, frozen=True, kw_only=True):
    run: str
    live: bool
    screen: str


class FileChange(View, frozen=True, kw_only=True):
    path: str
    added: int | None
    """None for a binary file."""
    removed: int | None


class DiffView(View, frozen=True, kw_only=True):
    run: str
    base: str
    files: list[FileChange]
    diff: str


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
    guard: tuple[str, ...] = ()
    log: tuple[LogLine, ...] = ()
    stale: tuple[str, ...] = ()
    """It is built on older work of these steps."""
    outside: tuple[str, ...] = ()
    """The files that it changed outside its scope."""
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
    warnings: tuple[str, ...] = ()

    @property
    def address(self) -> str:
        return f"{self.plan}/{self.name}"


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
    landings: tuple[Landing, ...] = ()
    warnings: tuple[str, ...] = ()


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


class PlanList(View, frozen=True, kw_only=True):
    plans: list[PlanView]


class StepList(View, frozen=True, kw_only=True):
    steps: list[StepView]


class Exported(View, frozen=True, kw_only=True):
    plan: str
    text: str


class Landed(View, frozen=True, kw_only=True):
    name: str
    """Of the plan, or the run's id."""
    landings: tuple[Landing, ...]
    """One for each repository."""
    changed: bool
    """False if it had all landed before."""
    left: tuple[str, ...] = ()
    """The steps whose work is not part of it."""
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


class Trusted(View, frozen=True, kw_only=True):
    file: str
    copy: tuple[str, ...]
    setup: tuple[str, ...]
    teardown: tuple[str, ...]


class Sent(View, frozen=True, kw_only=True):
    message: Message
    reopened: bool = False
    warnings: tuple[str, ...] = ()


class Inbox(View, frozen=True, kw_only=True):
    messages: list[Message]
    """Oldest first. `read` is as it was before this call."""


class Validation(View, frozen=True, kw_only=True):
    valid: bool
    name: str
    steps: list[StepView]
    warnings: tuple[str, ...] = ()


class Event(View, frozen=True, kw_only=True):
    seq: int
    time: datetime
    kind: str
    run: str | None = None
    plan: str | None = None
    step: str | None = None
    detail: dict[str, Any] = {}


class EventList(View, frozen=True, kw_only=True):
    events: list[Event]


class Update(View, frozen=True, kw_only=True):
    """What changed since the last update. A plan lists only its changed steps."""

    full: bool
    """It replaces everything known so far. The first of every connection does."""
    runs: list[RunView]
    plans: list[PlanView]
    reshaped: list[str] = []
    """These plans list all their steps, in a new order."""
    removed: list[str] = []


class InfoView(View, frozen=True, kw_only=True):
    version: str
    home: str
    supervisor_pid: int
    tmux_socket: str
    tmux_pid: int | None
    config: str


class ChoicesView(View, frozen=True, kw_only=True):
    """What can be started from the caller's folder."""

    repo: str
    branch: str | None
    agents: list[str]
    default_agent: str | None
    profiles: list[str]


class Check(View, frozen=True, kw_only=True):
    name: str
    ok: bool
    detail: str
    next: str | None = None
    absent: bool = False


class DoctorView(View, frozen=True, kw_only=True):
    ok: bool
    checks: list[Check]


class Acknowledged(View, frozen=True, kw_only=True):
    ok: bool = True
