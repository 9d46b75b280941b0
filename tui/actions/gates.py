"""The actions that approve and reject a gate."""

from collections.abc import Callable

from ...supervisor.api import operations
from ...supervisor.api.declaration import Operation
from ...supervisor.api.views import StepView
from ..appearance.wording import listing, standing
from ..dialogs.dialog import Question
from ..keymap import Action
from ..screen import MainScreen
from ..state.alerts import awaits_approval
from ..state.overview import step_key
from ..state.selection import Selection


def _gate_in_question(selection: Selection) -> StepView | None:
    """The selected gate, or else the only one that awaits approval."""
    if (step := selection.subject.step) and step.kind == "gate":
        return step if awaits_approval(step) else None
    steps = (selection.overview.subject(key).step for key in selection.alerts)
    gates = [step for step in steps if step and awaits_approval(step)]
    if selection.only is not None:
        gates = [step for step in gates if step_key(step) in selection.positions]
    return gates[0] if len(gates) == 1 else None


def _on_gate(screen: MainScreen) -> bool:
    return bool((step := screen.subject.step) and step.kind == "gate")


def _needs_gate(screen: MainScreen) -> str | None:
    if _gate_in_question(screen.selection):
        return None
    if _on_gate(screen):
        return f"{screen.subject.name} is not open for approval. {standing(screen.subject)}"
    return "Select a gate that awaits approval."


def approve(screen: MainScreen) -> None:
    note = "A note for the next steps (optional)"
    _decide(screen, "Approve", "Approved", operations.Approve, note)


def reject(screen: MainScreen) -> None:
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
    if dependents:
        lines.append(f"It holds back {listing(dependents)}.")
    screen.ask(Question(verb, gate.address, lines, note), decided)


APPROVE = Action(
    "approve", ("a",), operations.Approve.headline(), approve, _needs_gate, "approve", _on_gate
)
REJECT = Action(
    "reject", ("A",), operations.Reject.headline(), reject, _needs_gate, "reject", _on_gate
)
