"""What the approve and reject keys do on a step under review, and among candidates."""

from collections.abc import Callable
from functools import partial

from ...supervisor.api import operations
from ...supervisor.api.views import StepView
from ..appearance.wording import listing
from ..dialogs.dialog import Question
from ..dialogs.palette import Item, Palette
from ..screen import MainScreen
from ..state.overview import Plan
from ..state.selection import Selection


def under_review(selection: Selection) -> StepView | None:
    step = selection.step_in_question
    return step if step and step.review and (step.in_review or step.blocked_by_review) else None


def to_pick_from(selection: Selection) -> list[StepView]:
    """The selected candidate or the selected join's, as far as they can be picked."""
    if (step := selection.step_in_question) is None:
        return []
    plan = selection.overview.plans[step.plan]
    if (join := plan.steps[step.candidate_of or step.name]).status.satisfied:
        return []
    return [each for each in plan.finalists(join) if step in (join, each)]


def judge(screen: MainScreen, step: StepView, *, accepted: bool) -> None:
    def accept(note: str) -> None:
        verdict = operations.StepVerdict("accept", step.address, note)
        screen.request(verdict, f"Accepted {step.name}.")

    def reject(note: str) -> None:
        said = f"Rejected the work of {step.name}."
        if step.in_review:
            screen.request(operations.StepVerdict("reject", step.address, note), said)
        else:
            # Its rounds are used up, and a message gives it new ones.
            text = note.strip() or "\n\n".join(["The operator rejects this work.", *last])
            screen.request(operations.MessageSend(step=step.address, text=text), said)

    last = [each.output for each in step.verdicts[-1:] if each.exit_code and each.output]
    lines = [f"Your verdict stands in place of {step.review}'s."]
    lines += "".join(f"The last rejection said: {note}" for note in last).splitlines()[:6]
    if accepted:
        screen.ask(Question("Accept", step.address, lines, "Why (optional)"), accept)
    else:
        screen.ask(Question("Reject", step.address, lines, "What must change"), reject)


def pick(screen: MainScreen, finalists: list[StepView]) -> None:
    confirm: Callable[[StepView], None]
    confirm = partial(_confirm_pick, screen, screen.selection.overview.plans[finalists[0].plan])
    if finalists[1:]:
        found = [
            Item(each, each.name, each.handoff.summary[:200] if each.handoff else "", each.status)
            for each in finalists
        ]
        screen.ask(Palette("Keep one candidate", "A candidate", found), confirm)
    else:
        confirm(finalists[0])


def _confirm_pick(screen: MainScreen, plan: Plan, chosen: StepView) -> None:
    def agreed(note: str) -> None:
        screen.request(operations.Pick(chosen.address, note), f"Picked {chosen.name}.")

    others = [
        name for name in plan.steps[chosen.candidate_of or ""].candidates if name != chosen.name
    ]
    lines = ["Only its work flows on and lands."]
    lines += [f"This stops and drops {listing(others)}. No branch is deleted."] * bool(others)
    screen.ask(Question("Pick", chosen.address, lines, "Why (optional)"), agreed)
