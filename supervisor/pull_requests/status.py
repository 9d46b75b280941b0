"""Takes in how a pull request stands: its state, checks and review, and the alerts they raise."""

from collections.abc import Sequence
from datetime import timedelta

from msgspec.structs import replace

from ...recovery.journal import now
from .. import text
from ..model.pull_requests import Checks, PullRequest, PullState, Review
from ..model.runs import Landing
from ..system.git import history, repository
from . import records
from .github import Check, Status
from .records import Pull

DECISIVE = ("APPROVED", "CHANGES_REQUESTED", "DISMISSED")
"""The states of a review that replace its author's earlier one."""

_LONGEST_LAG = timedelta(minutes=5)
_LONGEST_NAME = 100
_PASSED = {"SUCCESS", "NEUTRAL", "SKIPPED"}
_BROKEN = {"FAILURE", "ERROR", "TIMED_OUT", "STARTUP_FAILURE"}
_FAILED = {*_BROKEN, "CANCELLED"}
_DECISIONS = {
    "APPROVED": Review.APPROVED,
    "CHANGES_REQUESTED": Review.CHANGES_REQUESTED,
    "REVIEW_REQUIRED": Review.REQUIRED,
}


def _lags(record: PullRequest, status: Status) -> bool:
    """It is still about the commit before the last push."""
    return status.head_ref_oid in record.replaced and now() - record.pushed < _LONGEST_LAG


def _latest_checks(record: PullRequest, status: Status) -> list[Check]:
    """A check that was run again is listed once for each time."""
    checks = [] if _lags(record, status) else status.status_check_rollup or []
    in_order = sorted(checks, key=lambda check: check.started_at or "")
    return list({(check.workflow_name, check.title): check for check in in_order}.values())


def broken_checks(record: PullRequest, status: Status) -> list[Check]:
    """Those that an agent might mend, which one that was cancelled is not."""
    return [check for check in _latest_checks(record, status) if check.result in _BROKEN]


def _together(checks: Sequence[Check]) -> Checks:
    results = {check.result for check in checks}
    if results & _FAILED:
        return Checks.FAILED
    return Checks.PENDING if results - _PASSED else Checks.PASSED if results else Checks.NONE


def _review(status: Status) -> Review:
    """GitHub gives no decision where the base requires no review."""
    if decision := _DECISIONS.get((status.review_decision or "").upper()):
        return decision
    last = {each.author: each.state for each in status.reviews or () if each.state in DECISIVE}
    found = (word for word in ("CHANGES_REQUESTED", "APPROVED") if word in last.values())
    return _DECISIONS.get(next(found, ""), Review.NONE)


def updated(record: PullRequest, status: Status) -> PullRequest:
    checks, state = _latest_checks(record, status), (status.state or "").lower()
    failed = (text.one_line(each.title) for each in checks if each.result in _FAILED)
    return replace(
        record,
        state=PullState(state) if state in [*PullState] else record.state,
        draft=record.draft if status.is_draft is None else status.is_draft,
        head=(not _lags(record, status) and status.head_ref_oid) or record.head,
        checks=_together(checks),
        failed=tuple(sorted({name[:_LONGEST_NAME] for name in failed})),
        review=_review(status),
    )


async def take_in(pull: Pull, status: Status) -> None:
    merged = (status.state or "").lower() == PullState.MERGED
    landing = await _merged_landing(pull, status) if merged else None
    store, was = pull.engine.store, pull.record
    record = updated(was, status)
    if record == was and _objection(record, status) in (None, *was.told):
        return
    facts = {"state": record.state, "checks": record.checks, "review": record.review}
    with store.transaction():
        record = replace(record, changed=now())
        records.put(store, pull.owner, record, "changed" if record.open else record.state, facts)
        if landing:
            records.add_landing(store, pull.owner, landing)
        if record.open:
            _raise_alerts(pull, status)
        else:
            _end(pull, landing)


def _raise_alerts(pull: Pull, status: Status) -> None:
    record = pull.record
    if record.failed:
        names = text.listed(list(record.failed), 5)
        pull.alert(f"checks {record.head}", f"A check of the pull request has failed: {names}.")
    if cause := _objection(record, status):
        pull.alert(cause, "A reviewer has asked for changes.")


def _objection(record: PullRequest, status: Status) -> str | None:
    """Names the latest request for changes, since one may follow another with no word between."""
    count = sum(each.state == "CHANGES_REQUESTED" for each in status.reviews or ())
    return f"review {count}" if record.review is Review.CHANGES_REQUESTED else None


def _end(pull: Pull, merged: Landing | None) -> None:
    record = pull.record
    pull.change("changed", following=None, stuck=None, trouble=None, logged_out=False)
    if record.following and record.following.in_hand:
        pull.get_stuck(
            f"The pull request was {record.state} before the work on its feedback was pushed."
        )
    elif merged and merged.work != _pushes(pull)[0].work:
        pull.get_stuck("The pull request was merged without its last push. Land that again.")


def _pushes(pull: Pull) -> list[Landing]:
    """The latest first."""
    landings, url = reversed(pull.owner.landings), pull.record.url
    return [each for each in landings if each.url == url and not each.merged]


async def _merged_landing(pull: Pull, status: Status) -> Landing | None:
    """A push that came after the merge is not part of it."""
    head, pushes = status.head_ref_oid or "", _pushes(pull)
    # Heeler has fetched whatever it pushed on top of, so a head that it lacks is a later one.
    if head.isalnum() and pushes[1:] and await repository.resolve(pull.git, head):
        known = await history.existing(pull.git, [each.commit for each in pushes])
        had = [each for each in known if await repository.contains(pull.git, head, each)]
        pushes = [each for each in pushes if each.commit in had] or pushes
    if not pushes:
        return None
    commit = (status.merge_commit and status.merge_commit.oid) or head or pushes[0].commit
    return replace(pushes[0], commit=commit, time=now(), merged=True)
