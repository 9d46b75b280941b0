"""A lifecycle's plan, put before the operator: to approve, to reject or to rewrite."""

from collections.abc import Iterator
from typing import Any, ClassVar

from textual.binding import Binding, BindingType
from textual.content import Content
from textual.widget import Widget
from textual.widgets import Static

from ...recovery.errors import Refused
from ...supervisor.api import operations
from ...supervisor.api.declaration import Upload
from ...supervisor.api.views import LifecycleView, StepView
from ..appearance import styles
from ..connection import Connection
from ..widgets.panel import Excerpt, Paragraph
from .fields import Task, entry, items
from .form import Form

_FAR = 1_000_000


class Proposal(Form[Any]):
    """It keeps the gate as it was on opening, so the digest that it sends is the one it shows."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("j,down", "move(1)"),
        Binding("k,up", "move(-1)"),
        Binding("space", "read(1)"),
        Binding("G,end", f"move({_FAR})"),
        Binding("g,home", f"move(-{_FAR})"),
    ]

    def __init__(self, gate: StepView, connection: Connection, *, approving: bool) -> None:
        # The digest has a line of its own below, which never scrolls away.
        lines = gate.text.rstrip().split("\n")
        if gate.digest and gate.digest in lines[-1]:
            lines = "\n".join(lines[:-1]).rstrip().split("\n")
        strong = [
            Paragraph(n, styles.STRONG if n.startswith(("#", "$ ")) else styles.PLAIN)
            for n in lines
        ]
        self._text = Excerpt("The plan, its commands and the constraints", strong)
        why = entry("(optional)")

        def approve() -> operations.LifecycleApprove:
            if not self._text.at_end:
                raise Refused("unread", "Its commands come last. Go to the end first: space, or G.")
            return operations.LifecycleApprove(gate.plan, gate.digest)

        def reject() -> operations.Reject:
            return operations.Reject(gate.address, why.value.strip())

        verb, fields = ("Approve", {}) if approving else ("Reject", {"Why": why})
        heading, operation = f"{verb} the plan of {gate.plan}?", approve if approving else reject
        super().__init__(heading, verb.lower(), connection, fields, operation, above=self._text)
        self._digest = gate.digest

    def fields(self) -> Iterator[Widget]:
        text, *rest = super().fields()
        yield from (text, Static(Content(f"Digest {self._digest}"), classes="digest"), *rest)

    def action_move(self, rows: int) -> None:
        self._text.move(rows)


def rewrite(cycle: LifecycleView, connection: Connection) -> Form[LifecycleView]:
    text = Task("The whole plan.", cycle.plan_text or "")
    verify = Task("A command a line.", before := "\n".join(cycle.verify), short=True)

    def operation() -> operations.LifecycleReplacePlan:
        # A command may have several lines, so those that were left alone are not split again.
        commands = None if verify.text == before else items(verify.text, "\n")
        file = Upload("plan.md", text.text.encode())
        return operations.LifecycleReplacePlan(cycle.name, file, commands)

    note = "This begins a new revision, which you then approve. An earlier worktree is kept."
    form = Form(
        f"Replace the plan of {cycle.name}",
        "replace",
        connection,
        {"Plan": text, "Verify": verify},
        operation,
        note,
    )
    return form.add_class("large")
