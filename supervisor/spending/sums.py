"""Sums up the ledger by plan, agent, model or day."""

import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from ...recovery.errors import BadInput
from ...recovery.journal import now
from ..engine.ledger import Ledger, midnight
from ..formats.fields import duration
from ..model.spending import Account, Grouping, Spend


def moment(word: str) -> datetime:
    """A date or a time of day with no zone is on this machine's clock."""
    word = word.strip()
    with suppress(ValueError, OverflowError, OSError):
        if word.lower() in ("today", "yesterday"):
            day = midnight().date() - timedelta(word.lower() == "yesterday")
            return datetime.fromisoformat(day.isoformat()).astimezone()
        if re.fullmatch(r"0|\d{9,}(\.\d+)?", word):
            return datetime.fromtimestamp(float(word), UTC)
        if re.fullmatch(r"\d\d:\d\d(:\d\d)?", word):
            return datetime.fromisoformat(f"{midnight().date()}T{word}").astimezone()
        if re.match(r"\d{4}-|\d{8}(T|$)", word):
            return datetime.fromisoformat(word).astimezone()
        if (seconds := duration(word)) is not None:
            return datetime.fromtimestamp(max(0, now().timestamp() - seconds), UTC)
    raise BadInput(
        "usage",
        f"--since needs a time, not `{word}`.",
        "Give one such as 12h, 7d, today, 2026-03-01 or 2026-03-01T09:30, or epoch seconds.",
    )


def grouped(
    ledger: Ledger, by: Grouping, since: datetime | None, repo: str | None
) -> dict[str | None, Spend]:
    """Days in their order, and all else with the dearest first. Each run is in one group."""
    charges: Iterable[tuple[Account, datetime | None, Spend]]
    if since or by == "day":
        charges = ledger.charges(since, repo)
    else:
        accounts = (each for each in ledger.accounts.values() if repo in (None, each.repo))
        charges = ((each, None, each.spent) for each in accounts)
    sums: dict[str | None, Spend] = defaultdict(Spend)
    for account, at, spent in charges:
        names = {"plan": account.plan, "agent": account.agent, "model": account.model}
        sums[str(at.astimezone().date()) if at and by == "day" else names[by]] += spent
    rows = [(name, spent) for name, spent in sums.items() if spent.tokens or spent.usd]
    if by == "day":
        return dict(sorted(rows, key=lambda row: row[0] or ""))
    return dict(sorted(rows, key=lambda row: (-row[1].usd, -row[1].tokens)))
