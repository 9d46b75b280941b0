"""The Review screen: the work of a plan, a step or a run, beside its handoff and evidence."""

from collections.abc import Callable
from datetime import datetime

from textual.app import ComposeResult
from textual.containers import Container, Horizontal, Vertical

from ...recovery.errors import HeelerError
from ...supervisor.api import operations
from ...supervisor.api.client import Client
from .. import looks
from ..link import Fetched, Link, explain_loss
from ..overview import Subject
from ..review import Review
from ..review_actions import KEYMAP
from ..typeahead import Typed
from ..widgets.bars import Banner
from ..widgets.changed_files import ChangedFiles
from ..widgets.diff import GUTTER, DiffPane
from ..widgets.handoff import TABS, without_handoff
from ..widgets.inspector import Inspector
from ..widgets.lines import Span
from ..widgets.rail import Picked, Rail
from ..widgets.timeline import Timeline
from .every_order import every_order
from .inspecting import Inspecting
from .keyed import KeyedScreen, Switch
from .review_moves import ReviewMoves
from .review_orders import ReviewOrders

_WIDTHS = [(0, "-narrow"), (110, "-medium"), (180, "-wide")]
_LOOK_AGAIN = 3
"""Seconds between two looks at a working tree, or at what another cockpit may have commented."""

_NOTHING = "There is nothing to review yet. Start a run or a plan in the cockpit."


class ReviewScreen(KeyedScreen[Review]):
    HORIZONTAL_BREAKPOINTS = _WIDTHS

    def __init__(
        self, review: Review, switch: Switch, client: Client, clock: Callable[[], datetime]
    ) -> None:
        super().__init__("review", review.view, switch, review, KEYMAP)
        self._link = Link(client, self.call_later)
        self._fetched = Fetched(self._link, self.redraw)
        self._looks = 0
        self._reading = True
        self._live: object = None
        """The selection, if its changes must be looked at again and again."""
        self._rail, self._files = Rail(review.view, clock), ChangedFiles(review, self._moved)
        self._diff, self._timeline = DiffPane(review, self._moved), Timeline(review.view, clock)
        self._inspector = Inspector(
            lambda: without_handoff(review.view.subject), self._fetched, TABS
        )
        self._inspecting = Inspecting(self._inspector, review.view)
        self._banner = Banner()
        self._comments = ReviewOrders(self, self._link, review)
        moves = ReviewMoves(self, self._link, review, self._diff)
        shared = every_order(self, self._link, review.view)
        self.orders = (self._comments, moves, self._inspecting, *shared)

    def compose(self) -> ComposeResult:
        side = Vertical(self._rail, self._files, classes="side")
        work = Container(self._diff, self._timeline, self._inspector, classes="work")
        yield from (self.header, Horizontal(side, work), self._banner, self.footer)

    def on_mount(self) -> None:
        self.view.stay()
        self.state.timeline = False
        self._look_again()
        self.set_interval(1, self.redraw)
        self.set_interval(_LOOK_AGAIN, self._look_again)

    def on_unmount(self) -> None:
        self._link.close()
        self.state.close()

    def on_resize(self) -> None:
        self.call_after_refresh(self.redraw)

    def on_picked(self, picked: Picked) -> None:
        self.view.select(picked.key)
        self.redraw()

    def holds(self, typed: Typed) -> bool:
        """Going on to another step does not wait for this one's changes."""
        action = self.action_of(typed)
        leaving = action and action.id in ("next_step", "previous_step", "back")
        return not leaving and super().holds(typed)

    @property
    def behind(self) -> bool:
        return self._reading

    def redraw(self) -> None:
        review, subject = self.state, self.view.subject
        self._read_changes(subject)
        if review.timeline:
            self._read_timeline(subject)
        self._inspector.display = inspecting = self._inspecting.shown and bool(subject.name)
        covered = inspecting and self._inspecting.enlarged
        self._diff.display = not (review.timeline or covered)
        self._timeline.display = review.timeline and not covered
        self._files.display = bool(review.sheet.files)
        self._rail.styles.height = max(2, len(self.view.entries))
        self.set_class(not self.view.entries, "empty")
        self.set_class(covered, "covered")
        self.set_class(inspecting and not (review.timeline or review.sheet.files), "unchanged")
        parts = (self._rail, self._files, self._diff, self._timeline, self._inspector)
        for part in (self.header, *parts, self.footer):
            part.redraw()

    def action_timeline(self) -> None:
        self.state.timeline, self._inspecting.enlarged = not self.state.timeline, False

    def action_back(self) -> None:
        if self.state.timeline or self._inspecting.enlarged:
            self.state.timeline = self._inspecting.enlarged = False
        else:
            self.action_cockpit()

    def _moved(self, twice: bool) -> None:
        self.perform(self.keymap.actions["comment"]) if twice else self.redraw()

    def _look_again(self) -> None:
        self._looks += 1
        self._comments.read()
        self.redraw()

    def _read_changes(self, subject: Subject) -> None:
        plan, step, run = subject
        answer = None
        if subject.name:
            asked = operations.Changes(
                plan and plan.view.name, step and step.address, run and run.id
            )
            steps = plan.view.steps if plan and (not step or step.kind == "gate") else [step]
            version = [each and (each.status, each.commit, each.run) for each in steps]
            again = self._looks if self._live == self.view.selected else -1
            answer = self._fetched.get(asked, (version, run and run.state, again))
        failed = isinstance(answer, HeelerError)
        self._reading = bool(subject.name) and not answer
        if answer:
            self._live = self.view.selected if failed or answer.live else None
        files, warnings = ([], ()) if failed or not answer else (answer.files, answer.warnings)
        self.state.show(files, max(20, self._diff.size.width - GUTTER - 5))
        self._diff.instead = (
            _instead(answer, _why_none(subject)) if subject.name else (_NOTHING, looks.QUIET)
        )
        self._banner.say((self._comments.trouble or " ".join(warnings), looks.BAD))

    def _read_timeline(self, subject: Subject) -> None:
        plan, _, run = subject
        asked = (
            operations.Timeline(plan.view.name) if plan else operations.Timeline(run=run and run.id)
        )
        answer = self._fetched.get(asked, (plan and plan.revision, self._looks))
        self._timeline.rows = {} if isinstance(answer, HeelerError) or not answer else answer.rows
        self._timeline.instead = _instead(answer, "Nothing has started yet.")


def _instead(answer: object, nothing: str) -> Span:
    if isinstance(answer, HeelerError):
        return explain_loss(answer), looks.BAD
    return nothing if answer else "Reading…", looks.QUIET


def _why_none(subject: Subject) -> str:
    plan, step, _ = subject
    if step and step.digest:
        return "Nothing is changed until its plan is approved."
    if step and step.kind == "gate":
        return "No changes have reached this gate."
    if step:
        return f"{step.name} has not started." if not step.opened else "No changes."
    return "No finished step has changed anything." if plan else "No changes."
