"""The answer about a pull request."""

from ...model.pull_requests import Checks, PullState, Review
from .general import View


class PullRequestView(View, frozen=True, kw_only=True):
    url: str
    state: PullState
    checks: Checks
    review: Review
    head: str | None = None
    """The commit that `checks` is about."""
    draft: bool = False
    failed: tuple[str, ...] = ()
    """The names of the checks that failed."""
    following: bool = False
    rounds: int = 0
    answering: bool = False
    """A round is in hand."""
    alert: str | None = None
    """Why it needs the operator."""
    alerts: int = 0
    """How many it has raised, by which a new one is told from the last."""
    trouble: str | None = None
    """Why this may be out of date."""
