"""What the operations that only the cockpit uses answer with."""

from ...model.review import Comment, FileDiff, Stretch
from ...model.workflows import Param
from .general import View


class ChangesView(View, frozen=True, kw_only=True):
    files: list[FileDiff]
    live: bool = False
    """They are a working tree's, and may change without the supervisor's knowing."""
    warnings: tuple[str, ...] = ()


class CommentList(View, frozen=True, kw_only=True):
    comments: list[Comment]


class CommentsSent(CommentList, frozen=True, kw_only=True):
    """`comments` are those that are left."""

    reopened: dict[str, bool]
    """By the name of each step or run that was written to."""
    warnings: tuple[str, ...] = ()


class TimelineView(View, frozen=True, kw_only=True):
    rows: dict[str, list[Stretch]]


class FileList(View, frozen=True, kw_only=True):
    files: list[str]


class TemplateView(View, frozen=True, kw_only=True):
    name: str
    description: str
    params: dict[str, Param]
    roles: list[str]
