"""Says what has happened since a cockpit was last open."""

from datetime import datetime

from ...supervisor.api.views import Absence
from ...supervisor.display.glyphs import amount, duration
from ...supervisor.model.spending import Spend, dollars
from ..appearance.wording import listing

_ROOM_FOR_A_PARAGRAPH = 100


def summary(absence: Absence, now: datetime, width: int) -> str:
    away = f" ({duration((now - absence.since).total_seconds())})" if absence.since else ""
    lists = {"Finished": absence.finished, "Failed": absence.failed, "Waiting": absence.waiting}
    said = [f"{word}: {listing(names, 3)}." for word, names in lists.items() if names]
    gap = " " if width >= _ROOM_FOR_A_PARAGRAPH else "\n"
    return f"While you were away{away}\n{gap.join([*said, *_cost(absence.spent)])}"


def _cost(spent: Spend) -> list[str]:
    tokens = [f"{amount(spent.tokens)} tokens"] * bool(spent.tokens)
    usd = [f"{'at least ' * spent.partial}{dollars(spent.usd)}"] * bool(spent.usd)
    unknown = ["price unknown"] * (spent.partial and not spent.usd)
    return [f"Cost: {', '.join(parts)}."] if (parts := usd + tokens + unknown) else []
