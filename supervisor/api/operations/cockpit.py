"""The operations behind the Review screen and the forms. None is a command."""

from typing import Literal

from ...model.review import Comment
from .. import views
from ..declaration import Answer, Callers, Operation, Upload


class _ForCockpit(Operation[Answer], frozen=True):
    internal = True
    repeatable = True
    callers = Callers.APPROVER


class Changes(_ForCockpit[views.ChangesView], frozen=True):
    """Read the changes of a step, or else of a plan, or else of a run."""

    command = "changes"
    plan: str | None = None
    step: str | None = None
    run: str | None = None


class WhoWrote(_ForCockpit[views.Blamed], frozen=True):
    """Name the step or lone worker that wrote a line of some changes."""

    command = "who-wrote"
    of: Changes
    project: str | None
    path: str
    line: int
    removed: bool
    """The line was removed, and is numbered as it was before."""


class Timeline(_ForCockpit[views.TimelineView], frozen=True):
    """Say where the time of a plan's steps went, or else a run's."""

    command = "timeline"
    plan: str | None = None
    run: str | None = None


class Comments(_ForCockpit[views.CommentList], frozen=True):
    """List the comments that have not been sent, after keeping or dropping one."""

    command = "comments"
    keep: Comment | None = None
    drop: str | None = None


class SendComments(_ForCockpit[views.CommentsSent], frozen=True):
    """Send each author one message, with the remark and those of these comments that are theirs."""

    command = "comments-send"
    repeatable = False
    ids: tuple[str, ...]
    remark: str = ""


class FindFiles(_ForCockpit[views.FileList], frozen=True):
    """List the plan files or the templates below the caller's folder."""

    command = "find-files"
    kind: Literal["plan", "template"]


class ReadTemplate(_ForCockpit[views.TemplateView], frozen=True):
    """Say what a template must be given."""

    command = "read-template"
    template: Upload
