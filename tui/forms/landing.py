"""The form that lands work. A landing can take long, so it goes on when the form is closed."""

from collections.abc import Callable
from typing import Any

from textual.content import Content
from textual.widget import Widget

from ...recovery.errors import BadInput, HeelerError
from ...supervisor.api import operations
from ...supervisor.api.declaration import Operation
from ...supervisor.api.views import Landed, RunView
from ...supervisor.text import plural
from ..connection import Connection
from ..state.overview import Plan
from ..terminal.typeahead import Typed
from ..widgets.lines import printable
from .fields import Choice, entry, text_of
from .form import Form

_TEST, _MEND, _SKIP = "test", "test and mend", "skip"
_PULL_REQUESTS = ("pull request", "draft")
_LEAVE, _FOLLOW = "leave to me", "follow"
_FIRST_LINES, _LAST_LINES = 4, 8


class LandingForm(Form[Landed]):
    def __init__(
        self,
        work: Plan | RunView,
        connection: Connection,
        say: Callable[[str], object],
        then: Callable[[Landed], object],
        otherwise: Callable[[HeelerError], object],
        watch: Callable[[], object],
    ) -> None:
        """The first three callbacks take over once it is closed. `watch` brings a mend in view."""
        if isinstance(work, Plan):
            name, base, left = work.view.name, work.view.base, len(work.steps) - work.satisfied
        else:
            name, base, left = work.name, None, 0
        self._work, self._partial = work, bool(left)
        self._how = Choice(["merge", "squash", *_PULL_REQUESTS], "merge")
        self._feedback = Choice([_LEAVE, _FOLLOW], _LEAVE)
        self._checks = Choice([_TEST, _MEND, _SKIP], _TEST)
        self._into = entry(base or "the branch that it started from")
        self._message = entry(f"Land {name}")
        self._supervisor, self._afterwards = connection, (say, then, otherwise)
        self._watch = watch
        self._under_way = self._gone = False
        fields: dict[str, Widget] = {"How": self._how, "Into": self._into}
        fields |= {"Message": self._message, "Checks": self._checks, "Feedback": self._feedback}
        self._commit = entry("a message, to commit its uncommitted changes first")
        fields |= {} if isinstance(work, Plan) else {"Commit": self._commit}
        heading = f"Land the finished part of {name}" if left else f"Land {name}"
        note = f"This leaves out {plural(left, 'unfinished step')}." if left else ""
        super().__init__(heading, "land", self, fields, self._landing, note)

    def _landing(self) -> operations.PlanLand | operations.Land:
        how, checks = self._how.value, self._checks.value
        if (follow := self._feedback.value == _FOLLOW) and how not in _PULL_REQUESTS:
            raise BadInput("usage", "Only a pull request or a draft has feedback to follow.")
        options: dict[str, Any] = {
            "into": text_of(self._into) or None,
            "message": text_of(self._message) or None,
            "squash": how == "squash",
            "pr": how in _PULL_REQUESTS,
            "draft": how == "draft",
            "follow": follow,
            "mend": checks == _MEND,
            "no_verify": checks == _SKIP,
        }
        if isinstance(self._work, Plan):
            return operations.PlanLand(self._work.view.name, partial=self._partial, **options)
        return operations.Land(self._work.id, commit=text_of(self._commit) or None, **options)

    def call(
        self,
        operation: Operation[Any],
        then: Callable[[Any], object],
        otherwise: Callable[[HeelerError], object],
    ) -> None:
        say, landed, refused = self._afterwards

        def progress(line: str) -> None:
            self._under_way, first = True, printable(line.partition("\n")[0].strip())
            # The mend is an agent to watch, and the form would hide it.
            if self._checks.value == _MEND and not self._gone:
                self._watch()
                self.action_cancel()
            say(first) if self._gone else self._say(Content(f"{first}\nesc lets it go on unseen."))

        def failed(error: HeelerError) -> None:
            self._under_way, error = False, self._with_offer(error)
            refused(error) if self._gone else otherwise(error)

        self._supervisor.call(
            operation, lambda done: landed(done) if self._gone else then(done), failed, progress
        )

    def action_cancel(self) -> None:
        self._gone = True
        super().action_cancel()

    def holds(self, typed: Typed) -> bool:
        return super().holds(typed) and not self._under_way

    def _with_offer(self, error: HeelerError) -> HeelerError:
        if error.code == "dirty_worktree" and not (self._gone or text_of(self._commit)):
            self._commit.focus()
            return HeelerError(error.code, f"{error.message}\nWrite a message to commit that.")
        if error.code not in ("conflict", "verify_failed"):
            return error
        if len(lines := error.message.splitlines()) > _FIRST_LINES + _LAST_LINES:
            lines[_FIRST_LINES:-_LAST_LINES] = ["…"]
        if self._gone:
            offer = f"Land it again with `{_MEND}` to have an agent mend it."
        else:
            self._checks.value, offer = _MEND, "Press enter to have an agent mend it."
            self._checks.refresh()
        return HeelerError(error.code, "\n".join([*lines, offer]))
