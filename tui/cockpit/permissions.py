"""Lets the keys that approve and reject also answer the selection's request for permission."""

from dataclasses import replace
from functools import partial
from typing import ClassVar

from textual.binding import Binding, BindingType

from ...supervisor.api.operations import AnswerRequest
from ...supervisor.model.permissions import Decision, Permission
from ..actions import gates
from ..dialogs.dialog import Question
from ..keymap import Action
from .screen import CockpitScreen


class _Whole(Question):
    """A phone has no keys for paging."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("j,down", "read(1)"),
        Binding("k,up", "read(-1)"),
    ]


def _request(screen: CockpitScreen) -> Permission | None:
    return (run := screen.subject.run) and run.permission


def _answer(screen: CockpitScreen, decision: Decision) -> None:
    """One key allows only what is in full view. Anything else is shown first."""
    if not ((run := screen.subject.run) and (request := run.permission)):
        return

    def send(_: str = "") -> None:
        done = f"{'Allowed' if decision == 'allow' else 'Denied'} {request.tool}."
        screen.request(AnswerRequest(run.id, decision, request=request.id), done)

    screen.selection.stay()
    if screen.inspector.has_shown(request) or decision == "deny":
        send()
        return
    lines = [line for name, it in request.spelled_out for line in f"{name}: {it}".split("\n")]
    screen.ask(_Whole("Allow", request.tool, ["j and k scroll through it.", "", *lines]), send)


def _or_answer(
    action: Action[CockpitScreen], decision: Decision, description: str
) -> Action[CockpitScreen]:
    answer = partial(_answer, decision=decision)
    return replace(
        action,
        description=description,
        handler=lambda screen: (answer if _request(screen) else action.handler)(screen),
        refusal=lambda screen: None if _request(screen) else action.refusal(screen),
        fits=lambda screen: bool(_request(screen)) or action.fits(screen),
        hint_now=lambda screen: decision if _request(screen) else action.hint_now(screen),
    )


APPROVE = _or_answer(
    gates.APPROVE, "allow", "Allow a request, approve a gate, accept work, or pick a candidate."
)
REJECT = _or_answer(gates.REJECT, "deny", "Deny a request, reject a gate, or send back work.")
