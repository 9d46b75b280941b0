"""Which function gives each view its text. As a program, it prints that of a view in JSON."""

import sys
from collections.abc import Callable
from typing import Any

import msgspec

from ....supervisor.api import views
from ....supervisor.display import runs, spending
from ....supervisor.display.tables import labelled
from . import general, plans, work, workflows
from .comparison import comparison

_TEXTS: dict[type[views.View], Callable[[Any], str]] = {
    views.RunView: runs.run_text,
    views.RunList: runs.run_list,
    views.Conversations: general.conversations,
    views.PlanView: plans.plan_text,
    views.PlanList: plans.plan_list,
    views.Validation: plans.validation,
    views.StepView: plans.step_text,
    views.StepList: plans.step_list,
    views.Comparison: comparison,
    views.UsageView: spending.usage_text,
    views.BudgetView: spending.budget_text,
    views.Sent: plans.sent,
    views.Inbox: plans.inbox,
    views.WorkflowView: workflows.workflow,
    views.LifecycleView: workflows.lifecycle,
    views.Recorded: workflows.recorded,
    views.PackList: workflows.pack_list,
    views.AlertList: general.alerts,
    views.Answered: general.answered,
    views.DoctorView: general.doctor,
    views.HostList: general.hosts,
    views.HostView: lambda host: general.hosts(views.HostList(hosts=[host])),
    views.GivenUp: general.given_up,
    views.RecoveryView: general.recovery,
    views.TrashList: general.trash,
    views.Restored: general.restored,
    views.Matches: work.matches,
    views.Discarded: work.discarded,
    views.Blamed: general.blamed,
    views.Acknowledged: lambda _: "",
}


def text_of(view: views.View) -> str:
    """A view without a text of its own has each field on a line."""
    if text := _TEXTS.get(type(view)):
        return text(view)
    return labelled(msgspec.structs.asdict(view).items())


if __name__ == "__main__":
    answer = msgspec.json.decode(sys.stdin.buffer.read(), type=getattr(views, sys.argv[1]))
    sys.stdout.buffer.write(text_of(answer).encode())
