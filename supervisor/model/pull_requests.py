"""What is stored about a pull request, with the plan or lone worker whose work it holds."""

from datetime import datetime
from enum import StrEnum

from msgspec import Struct

from ..text import listed


class PullState(StrEnum):
    OPEN = "open"
    MERGED = "merged"
    CLOSED = "closed"


class Checks(StrEnum):
    """Of its head commit, taken together."""

    NONE = "none"
    """None has been reported, as just after a push. That is not a pass."""
    PENDING = "pending"
    PASSED = "passed"
    FAILED = "failed"


class Review(StrEnum):
    NONE = "none"
    REQUIRED = "required"
    APPROVED = "approved"
    CHANGES_REQUESTED = "changes_requested"


class Request(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A review thread or a failure that an agent has been given."""

    mark: str
    """Stands in the reply, so that the thread itself shows whether that was posted."""
    to: str
    """A step's address, or a run's id."""
    had: str | None = None
    """The commit at which that work ended before, and for a goal those of its sub-plan too."""
    thread: str | None = None
    comment: int | None = None
    """The thread's first, by which GitHub takes a reply."""
    reply: str | None = None
    """What to post, once the work is pushed."""


class Following(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """How the work is landed again, and how far that has come."""

    into: str = ""
    """As the lander named it, which may not be as the remote does."""
    squash: bool = False
    profile: str | None = None
    agent: str | None = None
    """This and the profile are for mends."""
    requests: tuple[Request, ...] = ()
    """Those of the round in hand."""
    repaired: bool = False
    """This round's work could not land, and has gone back once for that."""
    refused: str | None = None
    """Stands for the work that could not land, which is not tried again."""
    outdated: tuple[str, ...] | None = None
    """The threads that were outdated before a push, until all that came meanwhile is handed on."""

    @property
    def in_hand(self) -> bool:
        """A round has begun whose work is not pushed yet."""
        return any(each.reply is None for each in self.requests)


class PullRequest(Struct, frozen=True, kw_only=True, omit_defaults=True):
    id: str
    """Also the key of the lander's environment, which `gh` and pushing need."""
    url: str
    repo: str
    into: str
    branch: str
    head: str
    """The commit that `checks` is about."""
    pushed: datetime
    changed: datetime
    """When anything was last seen to happen to it."""
    replaced: tuple[str, ...] = ()
    """Its heads before the last push. For a while, GitHub may go on naming one of them."""
    state: PullState = PullState.OPEN
    draft: bool = False
    checks: Checks = Checks.NONE
    failed: tuple[str, ...] = ()
    """The names of the checks that failed."""
    review: Review = Review.NONE
    following: Following | None = None
    rounds: int = 0
    """How often feedback has gone to the agents since following began."""
    seen: tuple[str, ...] = ()
    """The comments and failures that were handed on or passed over."""
    answered: dict[str, str] = {}
    """By thread, who was given it."""
    told: tuple[str, ...] = ()
    """The causes for which an alert was raised, so that none is raised twice."""
    stuck: str | None = None
    """Why following needs the operator, or has ended."""
    trouble: str | None = None
    """Why GitHub cannot be asked just now."""
    logged_out: bool = False

    @property
    def open(self) -> bool:
        return self.state is PullState.OPEN

    @property
    def alert(self) -> str | None:
        """Why it needs the operator."""
        reasons = {
            f"A check of the pull request has failed: {listed(list(self.failed), 5)}.": self.failed,
            "A reviewer has asked for changes.": self.review is Review.CHANGES_REQUESTED,
            self.trouble: self.logged_out,
        }
        present = [reason for reason, holds in reasons.items() if holds and self.open]
        return " ".join(filter(None, [self.stuck, *present])) or None
