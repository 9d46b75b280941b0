"""The actions that approve and reject: a gate, work under review, or a candidate."""

from collections.abc import Callable

from ...supervisor.api import operations
from ...supervisor.api.declaration import Operation
from ...supervisor.api.views import StepView
from ..appearance.wording import listing, standing, together
from ..dialogs.dialog import Question
from ..keymap import Action
from ..screen import MainScreen
from ..state.overview import step_key
from ..state.selection import Selection
from . import verdicts


def _gate_in_question(selection: Selection) -> StepView | None:
    """The selected gate, or else the only one that awaits approval."""
    step = selection.step_in_question
    if step and (step.kind == "gate" or step.candidate_of):
        return step if step.awaits_operator else None
    steps = (selection.overview.subject(key).step for key in selection.alerts)
    gates = [step for step in steps if step and step.awaits_operator]
    if selection.only is not None:
        gates = [step for step in gates if step_key(step) in selection.positions]
    return gates[0] if len(gates) == 1 else None


def _on_decision(screen: MainScreen) -> bool:
    step = screen.selection.step_in_question
    decided = step and (step.kind == "gate" or step.candidate_of)
    return bool(decided or verdicts.under_review(screen.selection))


def _approving(screen: MainScreen) -> str | None:
    if verdicts.under_review(screen.selection):
        return "accept"
    return "pick" if verdicts.to_pick_from(screen.selection) else None


def _needs_approvable(screen: MainScreen) -> str | None:
    if _approving(screen):
        return None
    if (step := screen.subject.step) and step.candidate_of:
        return f"{step.name} cannot be picked now. {standing(screen.subject)}"
    return _needs_gate(screen)


def _needs_gate(screen: MainScreen) -> str | None:
    if _gate_in_question(screen.selection) or verdicts.under_review(screen.selection):
        return None
    if (step := screen.subject.step) and step.candidate_of:
        return f"{step.name} is a candidate. Picking another drops it."
    if _on_decision(screen):
        return f"{screen.subject.name} is not open for approval. {standing(screen.subject)}"
    return "Select a gate that awaits approval."


def approve(screen: MainScreen) -> None:
    selection = screen.selection
    if step := verdicts.under_review(selection):
        verdicts.judge(screen, step, accepted=True)
        return
    finalists = verdicts.to_pick_from(selection)
    if not finalists and (gate := _gate_in_question(selection)):
        finalists = selection.overview.plans[gate.plan].finalists(gate)
    if finalists:
        verdicts.pick(screen, finalists)
    else:
        note = "A note for the next steps (optional)"
        _decide(screen, "Approve", "Approved", operations.Approve, note)


def reject(screen: MainScreen) -> None:
    if step := verdicts.under_review(screen.selection):
        verdicts.judge(screen, step, accepted=False)
    else:
        _decide(screen, "Reject", "Rejected", operations.Reject, "Why (optional)")


def _decide(
    screen: MainScreen,
    verb: str,
    done: str,
    operation: Callable[[str, str], Operation[StepView]],
    note: str,
) -> None:
    if (gate := _gate_in_question(screen.selection)) is None:
        return

    def decided(answer: str) -> None:
        screen.request(operation(gate.address, answer), f"{done} {gate.name}.")

    screen.selection.select(step_key(gate))
    if gate.digest:
        from ..forms.proposal import Proposal

        proposal = Proposal(gate, screen.connection, approving=operation is operations.Approve)
        screen.ask(proposal, lambda _: screen.say(f"{done} the plan of {gate.plan}."))
        return
    steps = screen.selection.overview.plans[gate.plan].view.steps
    dependents = [step.name for step in steps if gate.name in step.needs]
    lines = (gate.title or gate.text).strip().splitlines()[:6]
    if gate.needs:
        lines.append(f"It covers the work of {listing(gate.needs)}.")
    if gate.together:
        lines.append(together(gate.together))
    if dependents:
        lines.append(f"It holds back {listing(dependents)}.")
    screen.ask(Question(verb, gate.address, lines, note), decided)


APPROVE = Action(
    "approve",
    ("a",),
    "Approve a gate, accept work under review, or pick a candidate.",
    approve,
    _needs_approvable,
    "approve",
    _on_decision,
    hint_now=_approving,
)
REJECT = Action(
    "reject",
    ("A",),
    "Reject a gate, or send back work under review.",
    reject,
    _needs_gate,
    "reject",
    _on_decision,
)
