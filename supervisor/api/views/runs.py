"""The answers about runs."""

from datetime import datetime

import msgspec
from msgspec import UnsetType

from ....recovery.residue import Action
from ...model.clashes import Clash
from ...model.deliveries import DeliveryState
from ...model.hosts import LOCAL
from ...model.permissions import Permission
from ...model.runs import LandingState, Outcome, Retained, RunState, Usage
from ...model.spending import Budget, Spend
from .general import Part, View
from .pull_requests import PullRequestView
from .spending import OverBudget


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
    title: str | None = None
    """The beginning of its first prompt."""
    model: str | None = None
    host: str = LOCAL
    """The machine that has its pane and its folder."""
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
    clashes: tuple[Clash, ...] = ()
    locator: str | None = None
    turn: int = 0
    result: str | None = None
    cut: bool | UnsetType = msgspec.UNSET
    """True if `result` is only part of it. A command fetches the rest before it prints that."""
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
    permission: Permission | None = None
    """The request that `heeler answer` would answer."""
    exit_code: int | None = None
    retained: tuple[Retained, ...] = ()
    next: str | None = None
    action: Action | None = None
    """What `next` does."""
    reviews: str | None = None
    """For a reviewer or a judge, the step as PLAN/STEP."""
    takes_messages: bool = False
    sandbox: bool = False
    usage: Usage | None = None
    spent: Spend | None = None
    """With the runs that it has revived, and all that they have delegated."""
    budget: Budget | None = None
    over_budget: OverBudget | None = None
    limited_until: datetime | None = None
    """If a usage limit ended its latest turn: the reset, or the next try if none is known."""
    waits_for_reset: bool = False
    """Its step goes on by itself then."""
    landing: LandingState | None = None
    """For a lone worker that is known to have commits."""
    unlanded_subagents: tuple[str, ...] = ()
    """The ids of its ended subagents whose commits have not landed."""
    pull_request: PullRequestView | None = None
    ended: datetime | None = None
    warnings: tuple[str, ...] = ()

    @property
    def label(self) -> str:
        """What it is shown as. A chat that nobody has named has only its agent's name."""
        return self.title if self.title and self.name == self.agent else self.name


class AllowanceView(View, frozen=True, kw_only=True):
    agent: str
    window: str
    """Its length, such as `5h` or `7d`."""
    used_percent: float
    resets: datetime | None


class RunList(View, frozen=True, kw_only=True):
    runs: list[RunView]
    allowances: tuple[AllowanceView, ...] = ()
    warnings: tuple[str, ...] = ()


class ResultView(View, frozen=True, kw_only=True):
    run: str
    turn: int
    outcome: Outcome | None
    result: str | None
    artifact: str
    cut: bool | UnsetType = msgspec.UNSET
    """As in a run."""


class ScreenView(Part, frozen=True, kw_only=True):
    run: str
    live: bool
    screen: str


class FileChange(View, frozen=True, kw_only=True):
    path: str
    added: int | None
    """None for a binary file."""
    removed: int | None


class DiffView(Part, frozen=True, kw_only=True):
    run: str
    base: str
    files: list[FileChange]
    diff: str
    warnings: tuple[str, ...] = ()
