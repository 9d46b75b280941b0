"""The form that lands a plan's or a lone worker's work."""

from typing import Any

from ...supervisor.api import operations
from ...supervisor.api.views import Landed, RunView
from ...supervisor.text import plural
from ..link import Link
from ..overview import Plan
from .fields import Choice, entry, text_of
from .form import Form


def land(work: Plan | RunView, link: Link) -> Form[Landed]:
    if isinstance(work, Plan):
        name, base, left = work.view.name, work.view.base, len(work.steps) - work.satisfied
    else:
        name, base, left = work.name, None, 0
    how = Choice(["merge", "squash", "pull request"], "merge")
    into = entry(base or "the branch that it started from")

    def operation() -> operations.PlanLand | operations.Land:
        options: dict[str, Any] = {"into": text_of(into) or None}
        options |= {"squash": how.value == "squash", "pr": how.value == "pull request"}
        if isinstance(work, Plan):
            return operations.PlanLand(name, partial=bool(left), **options)
        return operations.Land(work.id, **options)

    heading = f"Land the finished part of {name}" if left else f"Land {name}"
    note = f"This leaves out {plural(left, 'unfinished step')}." if left else ""
    return Form(heading, "land", link, {"How": how, "Into": into}, operation, note)
