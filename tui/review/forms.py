"""The forms that write a comment on a line, and that send the comments."""

import secrets
from collections.abc import Iterator

from msgspec.structs import replace
from textual.widget import Widget

from ...supervisor.api import operations
from ...supervisor.api.views import CommentList, CommentsSent
from ...supervisor.model.review import Comment
from ...supervisor.text import plural
from ..appearance import styles
from ..appearance.wording import listing
from ..connection import Connection
from ..forms.fields import Choice, Task
from ..forms.form import Form
from ..state.overview import Subject
from ..widgets.panel import Excerpt, Paragraph
from .diff_rows import DiffRows, Row
from .patch import LONGEST_QUOTE


def write_comment(diff: DiffRows, row: Row, connection: Connection) -> Form[CommentList]:
    """For the comment that the row shows, or else for a new one on its line."""
    file, line = diff.files[row.file], diff.lines[row.file][row.line]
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

    quoted = [Paragraph(comment.code.strip(), styles.STRONG)]
    above = Excerpt("The line", quoted) if comment.code.strip() else None
    return Form(f"Comment on {comment.place}", "keep", connection, fields, operation, above=above)


def send_comments(
    due: list[Comment], subject: Subject, connection: Connection
) -> Form[CommentsSent]:
    remark = Task("Anything about the whole? (optional)", short=True)
    names = {each.to: each.to.partition("/")[2] or subject.name for each in due}
    plan = subject.plan
    steps = [each for each in plan.view.steps if each.address in names] if plan else []
    ended = [each.name for each in steps if each.status.satisfied or each.status.mendable]
    note = (
        f"This reopens {listing(ended)}, refreshes what follows, and voids later approvals."
        if ended
        else ""
    )

    def operation() -> operations.SendComments:
        return operations.SendComments(tuple(each.id for each in due), remark.text)

    heading = f"Send {plural(len(due), 'comment')} to {listing([*names.values()])}"
    above = Excerpt("Comments", list(_listed(due)))
    return Form(heading, "send", connection, {"Remark": remark}, operation, note, above)


def _listed(comments: list[Comment]) -> Iterator[Paragraph]:
    for each in comments:
        yield Paragraph(each.place, styles.STRONG)
        yield Paragraph(each.text, label="  ")
