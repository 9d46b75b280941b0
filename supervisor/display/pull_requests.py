"""Says in words how a pull request stands."""

from ..api.views import PullRequestView
from ..model.pull_requests import Checks, PullState, Review
from ..text import listed, plural

_CHECKS = {
    Checks.NONE: "no checks reported",
    Checks.PENDING: "checks running",
    Checks.PASSED: "checks passed",
    Checks.FAILED: "checks failed",
}
_REVIEWS = {
    Review.NONE: "",
    Review.REQUIRED: "review required",
    Review.APPROVED: "approved",
    Review.CHANGES_REQUESTED: "changes requested",
}


def briefs(pull: PullRequestView) -> list[str]:
    """What matters most about it, and the same in ever less room."""
    words = {
        "merged": pull.state is PullState.MERGED,
        "closed": pull.state is PullState.CLOSED,
        "answering": pull.answering and not pull.alert,
        "failed": pull.checks is Checks.FAILED,
        "changes": pull.review is Review.CHANGES_REQUESTED,
        "stuck": pull.alert,
        "unknown": pull.trouble,
        "checking": pull.checks is Checks.PENDING,
        "approved": pull.review is Review.APPROVED,
        "draft": pull.draft,
        "passed": pull.checks is Checks.PASSED,
    }
    word = next((word for word, holds in words.items() if holds), "open")
    number = pull.url.rpartition("/")[2]
    return [*[f"PR #{number} {word}"] * number.isdigit(), f"PR {word}", "PR"]


def facts(pull: PullRequestView | None) -> list[tuple[str, str | None]]:
    if not pull:
        return []
    if pull.state is not PullState.OPEN:
        return [("pull request", f"{pull.url} ({pull.state})"), ("alert", pull.alert)]
    failed = f": {listed(list(pull.failed), 5)}" if pull.failed else ""
    parts = [
        "draft" if pull.draft else "open",
        _CHECKS[pull.checks] + failed,
        _REVIEWS[pull.review],
    ]
    rounds = f"round {pull.rounds} is in hand" if pull.answering else plural(pull.rounds, "round")
    return [
        ("pull request", f"{pull.url} ({', '.join(filter(None, parts))})"),
        ("following", rounds + " so far" * (not pull.answering) if pull.following else None),
        ("alert", pull.alert),
        ("out of date", pull.trouble if (pull.trouble or "") not in (pull.alert or "") else None),
    ]
