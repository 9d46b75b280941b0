"""The Review screen's own orders: comments, and marking a step verified."""

import secrets
from collections.abc import Iterator

from msgspec.structs import replace
from textual.widget import Widget

from ...recovery.errors import HeelerError
from ...supervisor.api import operations
from ...supervisor.api.views import CommentList, CommentsSent
from ...supervisor.plans.states import StepStatus
from ...supervisor.review.records import Comment
from ...supervisor.text import plural
from .. import looks
from ..link import Link, explain_loss
from ..patch import LONGEST_QUOTE
from ..review import Review
from ..widgets.panel import Excerpt, Paragraph
from ..wording import listing
from .errands import Errands
from .fields import Choice, Task
from .form import Form
from .keyed import KeyedScreen


class ReviewOrders(Errands):
    def __init__(self, screen: KeyedScreen[Review], link: Link, review: Review) -> None:
        super().__init__(screen, link, review.view)
        self.trouble = ""
        """Why the comments cannot be read."""
        self._review = review

    def read(self) -> None:
        before = self._review.comments

        def take(answer: CommentList) -> None:
            # Not over what a form has brought back meanwhile.
            if self._review.comments is before:
                self._take(answer)

        def failed(error: HeelerError) -> None:
            self.trouble = explain_loss(error)
            self._screen.redraw()

        self._link.look_up(operations.Comments(), take, failed)

    def action_comment(self) -> None:
        sheet = self._review.sheet
        if (row := sheet.row) is None:
            return
        file, line = sheet.files[row.file], sheet.lines[row.file][row.line]
        comment = row.comment or Comment(
            id=secrets.token_hex(6),
            to=file.authors[-1],
            path=file.path,
            line=line.number,
            removed=line.kind == "removed",
            code=line.text[:LONGEST_QUOTE] if line.number else "",
            text="",
        )
        text, to = Task("What should change?", comment.text), Choice([*file.authors], comment.to)
        fields: dict[str, Widget] = {"Comment": text, **({"For": to} if file.authors[1:] else {})}

        def operation() -> operations.Comments:
            return operations.Comments(replace(comment, to=to.value, text=text.text.strip()))

        quoted = [Paragraph(comment.code.strip(), looks.STRONG)]
        above = Excerpt("The line", quoted) if comment.code.strip() else None
        heading = f"Comment on {comment.place}"
        self.ask(Form(heading, "keep", self._link, fields, operation, above=above), self._take)

    def action_uncomment(self) -> None:
        if (row := self._review.sheet.row) and row.comment:
            dropping = operations.Comments(drop=row.comment.id)
            self._link.call(dropping, self._take, self._screen.refused)

    def action_send(self) -> None:
        due, plan = self._review.due, self._view.subject.plan
        remark = Task("Anything about the whole? (optional)", short=True)
        names = {each.to: each.to.partition("/")[2] or self._view.subject.name for each in due}
        steps = [each for each in plan.view.steps if each.address in names] if plan else []
        ended = [each.name for each in steps if each.status.satisfied or each.status.mendable]
        note = f"This reopens {listing(ended)}, and voids later approvals." if ended else ""

        def operation() -> operations.SendComments:
            return operations.SendComments(tuple(each.id for each in due), remark.text)

        def sent(answer: CommentsSent) -> None:
            self._take(answer)
            said = (
                f"{name}{', which reopens it' * again}" for name, again in answer.reopened.items()
            )
            self._screen.say(f"Sent to {' and to '.join(said)}." if answer.reopened else "")
            self._screen.tell(*answer.warnings)

        heading = f"Send {plural(len(due), 'comment')} to {listing([*names.values()])}"
        above = Excerpt("Comments", list(_listed(due)))
        self.ask(
            Form(heading, "send", self._link, {"Remark": remark}, operation, note, above), sent
        )

    def action_verified(self) -> None:
        if step := self._view.subject.step:
            marking = operations.StepSet(step.address, StepStatus.VERIFIED)
            self.order(marking, f"{step.name} is verified.", f"Verify {step.name}")

    def _take(self, answer: CommentList) -> None:
        self._review.comments, self.trouble = answer.comments, ""
        self._screen.redraw()


def _listed(comments: list[Comment]) -> Iterator[Paragraph]:
    for each in comments:
        yield Paragraph(each.place, looks.STRONG)
        yield Paragraph(each.text, label="  ")
