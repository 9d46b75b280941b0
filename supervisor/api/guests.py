"""What one supervisor, the home, asks of another, the host. Every request is safe to repeat.

The two may be of different versions, so a field is only ever added, with a default, and each end
ignores those that it does not know. Whatever a host answers is a stranger's word.
"""

from typing import Annotated, Any, Generic, Literal

from msgspec import Meta, Struct, field

from ..model.allowances import Allowance
from ..model.deliveries import DeliveryState
from ..model.guests import Duty, Errand
from ..model.permissions import Permission
from ..model.runs import Access, Cause, Outcome, RunState, Usage
from ..model.spending import Budget
from ..model.steps import Evidence
from . import operations, views
from .declaration import Answer, Callers, Operation
from .wire import Failure

Commit = Annotated[str, Meta(pattern=r"^([0-9a-f]{40}|[0-9a-f]{64})\Z")]
Name = Annotated[str, Meta(pattern=r"^\w[\w.-]*\Z")]
_Key = Annotated[str, Meta(pattern=r"^\w[^/]*(/\w[^/]*){2}\Z")]
Folder = Annotated[str, Meta(pattern=r"^/[^\x00-\x1f\x7f-\x9f]*\Z", max_length=4096)]
_Count = Annotated[int, Meta(ge=0, le=2**31)]

ERRANDS: dict[str, type[Operation[Any]]] = {
    each.command: each
    for each in (
        operations.StepShow,
        operations.StepDone,
        operations.StepFail,
        operations.StepBlock,
        operations.StepLog,
        operations.StepHeartbeat,
        operations.StepVerdict,
        operations.MessageSend,
        operations.MessageInbox,
    )
}
"""All that a host can have its home do, and only in the name of one of that home's runs there."""

_MOST_SPENT = 10**15
MOST_ERRANDS = 200
LONGEST_RESULT = 2**18
"""In characters. The rest of a longer one is asked for apart."""


class Part(Struct, frozen=True, kw_only=True):
    pass


class Request(
    Operation[Answer], Generic[Answer], frozen=True, kw_only=True, forbid_unknown_fields=False
):
    callers = Callers.APPROVER
    internal = True
    repeatable = True


class Place(Part, frozen=True, kw_only=True):
    """A workspace, whose folder the host chooses."""

    home: Name
    key: _Key
    """Its repository, its group and its own name."""
    branch: str | None = None
    """None for a scratch folder."""
    port: int | None = None
    sandboxed: bool = False
    wary: bool = False
    foreign: bool = False


class File(Part, frozen=True, kw_only=True):
    data: bytes
    mode: int


class Provisions(Part, frozen=True, kw_only=True):
    """What a checkout has besides its commits."""

    identity: dict[str, str] = {}
    """`name` and `email`."""
    excludes: bytes = b""
    submodules: dict[str, str] = {}
    """By name, the whole address of each that has a relative one."""
    config: str = ""
    """A `.heeler.toml` that the operator has trusted."""
    files: dict[str, File] = {}


class Prepared(Part, frozen=True, kw_only=True):
    repository: Folder
    lacking: tuple[Commit, ...] = ()
    """Nothing was done, and these must be pushed first."""
    folder: Folder = "/"
    head: Commit | None = None
    conflicts: tuple[str, ...] = ()


class Prepare(Request[Prepared], frozen=True):
    """Make a workspace, and merge commits into it."""

    command = "guest prepare"
    place: Place
    job: str
    provisions: Provisions
    variables: bytes
    commits: tuple[Commit, ...] = ()
    resume: Commit | None = None
    """Where its branch begins, if the host does not have that."""
    bases: dict[str, Commit] = field(default_factory=dict)
    """The branches that its work is bound for, which an agent may want to compare with."""
    conflicts_last: bool = False


class SetUp(Request[views.Acknowledged], frozen=True):
    """Set a worktree up, unless that is done."""

    command = "guest set-up"
    place: Place
    job: str
    variables: bytes


class Check(Request[Evidence], frozen=True):
    """Run a command in a workspace. Asked again for the same job, it answers with the same run."""

    command = "guest check"
    place: Place
    job: str
    variables: bytes
    script: str
    seconds: int


class Halt(Request[views.Acknowledged], frozen=True):
    """Break off a job. Hanging up does not, since a broken link looks the same."""

    command = "guest halt"
    place: Place
    job: str


class Surveyed(Part, frozen=True, kw_only=True):
    repository: Folder
    present: bool = False
    tip: Commit | None = None
    """Of its branch."""
    unsaved: str | None = None
    edited: tuple[str, ...] = ()
    left_branch: bool = False
    """Its HEAD lacks commits of its branch."""


class Survey(Request[Surveyed], frozen=True):
    """Say how the work in a worktree stands."""

    command = "guest survey"
    place: Place
    commit: str | None = None
    """A message, with which all that is uncommitted is committed first."""


class Drafted(Part, frozen=True, kw_only=True):
    repository: Folder
    commit: Commit | None = None
    """None if there is no worktree."""
    head: Commit | None = None


class Draft(Request[Drafted], frozen=True):
    """Make a commit of a worktree as it stands, which no branch holds."""

    command = "guest draft"
    place: Place
    since: Commit | None = None
    """Wait until it differs from this one."""


class Visited(Part, frozen=True, kw_only=True):
    folder: Folder
    entry: Folder
    """An `sh` script that runs its arguments in that folder, with the workspace's variables."""
    port: Annotated[int, Meta(ge=1024, le=65535)] | None = None
    network: str = ""


class Visit(Request[Visited | None], frozen=True):
    """Say how the operator gets into a workspace, if that is still there."""

    command = "guest visit"
    place: Place
    variables: bytes


class Released(Part, frozen=True, kw_only=True):
    kept: str | None = None
    """Why it had to stay."""
    moved: bool = False
    """Nothing was done, because its branch is not at the commit that is safe."""


class Release(Request[Released], frozen=True):
    """Remove a workspace and its branch, unless that would lose work."""

    command = "guest release"
    place: Place
    safe: Commit | None
    variables: bytes = b""


class Start(Request[views.Acknowledged], frozen=True):
    """Start a run in a workspace that is ready, unless a run with this id and tag was started."""

    command = "guest start"
    place: Place
    run: Name
    tag: str
    name: str
    task: str
    access: Access
    profile_name: str
    profile: dict[str, Any]
    agent_name: str
    agent: dict[str, Any] | None
    model: str | None
    conversation: str
    variables: bytes
    sandbox: bool = False
    continues: str | None = None
    duty: Duty | None = None
    ceiling: Budget | None = None


class Known(Part, frozen=True, kw_only=True):
    known: bool


class Stop(Request[Known], frozen=True):
    """Stop a run, and wait for its end. One that is not known can no longer be started."""

    command = "guest stop"
    run: Name
    tag: str
    collected: bool = False
    """Its home has all that it wants of it, so it may be closed."""


class Interrupt(Request[views.Acknowledged], frozen=True):
    """Ask a run's agent to end its turn."""

    command = "guest interrupt"
    run: Name


class Screen(Request[str | None], frozen=True):
    """What a run's pane shows, if it still has one."""

    command = "guest screen"
    run: Name
    history: bool = False


class Deliver(Request[bool], frozen=True):
    """Queue a message or a follow-up for a run. False if it cannot take that yet."""

    command = "guest deliver"
    run: Name
    delivery: str
    kind: Literal["follow_up", "message"]
    body: str
    sender: str = ""
    summary: str = ""
    wakes: bool = False


class Reply(Part, frozen=True, kw_only=True):
    number: int
    answer: Any = None
    failure: Failure | None = None


class Result(Part, frozen=True, kw_only=True):
    prompt: str
    text: str
    cut: bool = False
    outcome: Outcome
    limited: bool = False
    resets: float | None = None


class Receipt(Part, frozen=True, kw_only=True):
    delivery: str
    state: DeliveryState
    trouble: str | None = None


class Window(Part, frozen=True, kw_only=True):
    pane: Annotated[str, Meta(pattern=r"^%\d{1,9}\Z")]
    window: Annotated[str, Meta(pattern=r"^@\d{1,9}\Z")]
    age: Annotated[float, Meta(ge=0, le=1e9)]


class Report(Part, frozen=True, kw_only=True):
    mark: int
    state: RunState
    folder: Folder
    port: Annotated[int, Meta(ge=1024, le=65535)] | None = None
    window: Window | None = None
    reason: str | None = None
    permission: Permission | None = None
    dialogs: _Count = 0
    usage: Usage | None = None
    allowances: Annotated[tuple[Allowance, ...], Meta(max_length=16)] = ()
    remembers: bool = False
    takes_messages: bool = False
    errands: Annotated[tuple[Errand, ...], Meta(max_length=MOST_ERRANDS)] = ()
    receipts: tuple[Receipt, ...] = ()
    result: Result | None = None
    """The first that its home lacks."""
    more: bool = False
    """Another result follows."""
    prompt: str | None = None
    """Of its turn, if that is open."""
    ended: bool = False
    cause: Cause | None = None
    exit_code: Annotated[int, Meta(ge=-255, le=255)] | None = None
    survivors: str | None = None
    screen: str | None = None
    """Its last."""

    def usage_after(self, earlier: Usage | None) -> Usage | None:
        """Nothing that it says can take spending back, or overflow a sum."""
        if not self.usage or max(*self.usage.counts, self.usage.cost or 0) > _MOST_SPENT:
            return earlier
        nothing = Usage(cost=None if self.usage.cost is None else 0)
        return self.usage.at_least(nothing).at_least(earlier)


class Follow(Request[Report], frozen=True):
    """Say how a run stands, once that differs from what its home has seen."""

    command = "guest follow"
    run: Name
    tag: str
    seen: int | None
    """The `mark` of the last report."""
    results: int
    heard: int
    turn: int = 0
    """Home has the prompts of so many of the host's turns."""
    replies: tuple[Reply, ...] = ()
    ceiling: Budget | None = None
