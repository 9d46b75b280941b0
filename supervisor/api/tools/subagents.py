"""A parent's tools for subagents, and their answers."""

from datetime import datetime
from typing import Annotated, Any, Literal

from msgspec import UNSET, Meta, Struct, UnsetType, field

from ....recovery.residue import ResidueClass
from ...model.deliveries import DeliveryState
from ...model.runs import Outcome, Retained, RunState, Usage
from ..declaration import Callers, Operation

LONGEST_WAIT_MS = 300_000

Id = Annotated[str, Meta(description="The subagent's id.")]
Wait = Annotated[
    bool, Meta(description="Block until the result, which is then returned instead of sent.")
]
TimeoutMs = Annotated[
    Annotated[int, Meta(ge=1, le=LONGEST_WAIT_MS)] | UnsetType,
    Meta(description="Only with wait. After it, the result comes as a message."),
]
Discard = Annotated[
    Literal[True] | UnsetType,
    Meta(description="Drop a conversation that has no result, for good. Needs the user's consent."),
]


class _Answer(Struct, frozen=True, kw_only=True, omit_defaults=True, rename="camel"):
    pass


class Subagent(_Answer, frozen=True, kw_only=True):
    receipt: str | None = None
    """First, so that it survives a client that cuts a long answer short."""
    id: str
    name: str
    state: RunState
    profile: str
    agent: str
    owner: str
    turn: int
    artifact: str
    outcome: Outcome | None = None
    delivery: DeliveryState | None = None
    reason: str | None = None
    worktree: str | None = None
    branch: str | None = None
    conversation: str | None = None
    retained: tuple[Retained, ...] = ()
    next: str | None = None
    usage: Usage | None = None
    limited_until: datetime | None = None
    warnings: tuple[str, ...] = ()
    timed_out: bool = False
    result: str | None = None


class Subagents(_Answer, frozen=True, kw_only=True):
    runs: list[Subagent]


class Leftover(_Answer, frozen=True, kw_only=True):
    run: str
    kind: ResidueClass = field(name="class")
    reason: str
    next: str
    evidence: tuple[str, ...]
    parent_session_id: str | None = None


class Leftovers(_Answer, frozen=True, kw_only=True):
    residue: list[Leftover]
    cleaned: Subagent | None = None


class Offer(_Answer, frozen=True, kw_only=True):
    tools: list[str]


class CatalogView(_Answer, frozen=True, kw_only=True):
    text: str
    open: int


class Connect(Operation[Offer], frozen=True):
    """List the tools that the caller may use."""

    command = "connect"
    internal = True
    repeatable = True


class Catalog(Operation[CatalogView], frozen=True):
    """List a parent's artifacts, for its hook."""

    command = "catalog"
    internal = True
    repeatable = True
    conversation: str


def _check_timeout(wait: bool, timeout_ms: int | UnsetType) -> None:
    if timeout_ms is not UNSET and not wait:
        raise ValueError("`timeoutMs` is valid only with `wait: true`")


class SubagentStart(Operation[Subagent], frozen=True, rename="camel"):
    """Start a subagent on one bounded task. It sees nothing of this conversation.

    Its result arrives once, as a <subagent_result> message that wakes you. Do not poll for it.
    """

    command = "subagent start"
    internal = True
    callers = Callers.PARENT
    tool_for = (Callers.PARENT,)
    profile: Annotated[
        str,
        Meta(
            description="scout reads the repository; researcher also the web; worker edits and "
            "commits in its own worktree, one at a time. The user may have defined more."
        ),
    ]
    task: Annotated[str, Meta(min_length=1, description="The whole assignment.")]
    wait: Wait = False
    timeout_ms: TimeoutMs = UNSET
    agent: Annotated[
        str | UnsetType, Meta(description="claude, codex, pi, opencode or gemini.")
    ] = UNSET
    model: Annotated[str | UnsetType, Meta(description="A model of that agent.")] = UNSET

    def __post_init__(self) -> None:
        _check_timeout(self.wait, self.timeout_ms)


class BranchReview(Operation[Subagent], frozen=True):
    """Start a subagent that reads a branch, such as a worker's, or a pull request.

    It gets a worktree at that commit, and the diff. Its result arrives as any subagent's does.
    """

    command = "branch review"
    internal = True
    callers = Callers.PARENT
    tool_for = (Callers.PARENT,)
    task: Annotated[str, Meta(min_length=1, description="What to look for, and to report.")]
    branch: Annotated[str | UnsetType, Meta(description="A branch or a commit.")] = UNSET
    pr: Annotated[int | UnsetType, Meta(description="Or else a pull request's number.")] = UNSET
    profile: Annotated[str, Meta(description="A reader's profile.")] = "scout"
    agent: Annotated[
        str | UnsetType, Meta(description="claude, codex, pi, opencode or gemini.")
    ] = UNSET

    def __post_init__(self) -> None:
        if bool(self.branch) == bool(self.pr):
            raise ValueError("give either `branch` or `pr`")


class SubagentSend(Operation[Subagent], frozen=True, rename="camel"):
    """Send a subagent a follow-up, once you have had its result and before you end that turn."""

    command = "subagent send"
    internal = True
    callers = Callers.PARENT
    tool_for = (Callers.PARENT,)
    id: Id
    message: Annotated[str, Meta(min_length=1, description="What it should do next.")]
    wait: Wait = False
    timeout_ms: TimeoutMs = UNSET

    def __post_init__(self) -> None:
        _check_timeout(self.wait, self.timeout_ms)


class SubagentWait(Operation[Subagent], frozen=True):
    """The second half of a start or send with `wait`, which can outlast a supervisor."""

    command = "subagent wait"
    internal = True
    repeatable = True
    callers = Callers.PARENT
    id: str
    turn: int
    seconds: float


class SubagentStatus(Operation[dict[str, Any]], frozen=True):
    """Show the state of one of your subagents, or list them all."""

    command = "subagent status"
    internal = True
    repeatable = True
    callers = Callers.PARENT
    tool_for = (Callers.PARENT,)
    id: Annotated[str | UnsetType, Meta(description="The subagent's id.")] = UNSET


class SubagentStop(Operation[Subagent], frozen=True, rename="camel"):
    """Stop a subagent and clean up, losing no work. It returns a result that you have not had."""

    command = "subagent stop"
    internal = True
    repeatable = True
    callers = Callers.PARENT
    tool_for = (Callers.PARENT,)
    id: Id
    discard_incomplete_result: Discard = UNSET


class SubagentRecover(Operation[Leftovers], frozen=True, rename="camel"):
    """List what earlier conversations' subagents left behind, or clean up one of those."""

    command = "subagent recover"
    internal = True
    repeatable = True
    callers = Callers.PARENT
    tool_for = (Callers.PARENT,)
    parent_session_id: Annotated[str | UnsetType, Meta(description="Its owner, as listed.")] = UNSET
    id: Annotated[str | UnsetType, Meta(description="The run, as listed.")] = UNSET
    discard_incomplete_result: Discard = UNSET

    def __post_init__(self) -> None:
        named = (self.parent_session_id is not UNSET, self.id is not UNSET)
        if (any(named) or self.discard_incomplete_result) and not all(named):
            raise ValueError("cleaning up needs both `parentSessionId` and `id`")
