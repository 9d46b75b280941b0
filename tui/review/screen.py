"""The Review screen: the work of a plan, a step or a run, beside its handoff and evidence."""

from typing import Self

from textual.app import ComposeResult
from textual.containers import Container, Horizontal, Vertical

from ...recovery.errors import HeelerError
from ...supervisor.api import operations
from ...supervisor.api.views import CommentList, Comparison
from ..appearance import styles
from ..connection import explain_loss
from ..keymap import Keymap
from ..screen import MainScreen, Shared
from ..state.overview import Subject
from ..terminal.typeahead import Typed
from ..widgets.inspector import Inspector
from ..widgets.lines import Span
from ..widgets.rail import Picked, Rail
from .candidates import Candidates
from .changed_files import ChangedFiles
from .diff import GUTTER, DiffPane
from .handoff import TABS, without_handoff
from .state import Review
from .timeline import Timeline

_WIDTHS = [(0, "-narrow"), (110, "-medium"), (180, "-wide")]
_LOOK_AGAIN = 3
"""Seconds between two looks at a working tree, or at what another cockpit may have commented."""

_NOTHING = "There is nothing to review yet. Start a run or a plan in the cockpit."


class ReviewScreen(MainScreen):
    HORIZONTAL_BREAKPOINTS = _WIDTHS

    def __init__(self, shared: Shared, keymap: Keymap[Self], state: Review) -> None:
        super().__init__("review", shared, keymap)
        self.state = state
        self.pane = DiffPane(state, self._moved)
        self.inspector = Inspector(lambda: without_handoff(self.subject), self.fetched, TABS)
        self._rail = Rail(self.selection, shared.clock)
        self._files = ChangedFiles(state, self._moved)
        self._candidates = Candidates(state)
        self._timeline = Timeline(self.selection, shared.clock)
        self._round = 0
        """How often it has looked again. What may have changed is fetched once a round."""
        self._reading = True
        self._live: object = None
        """The selection, if its changes must be looked at again and again."""

    def compose(self) -> ComposeResult:
        side = Vertical(self._rail, self._files, classes="side")
        work = Container(self.pane, self._timeline, self.inspector, classes="work")
        main = Vertical(self._candidates, work)
        yield from (self.header, Horizontal(side, main), self.banner, self.footer)

    def on_mount(self) -> None:
        self.selection.stay()
        self.state.timeline, self.state.trouble = False, ""
        self._look_again()
        self.set_interval(1, self.redraw)
        self.set_interval(_LOOK_AGAIN, self._look_again)

    def on_unmount(self) -> None:
        self.state.close()

    def on_resize(self) -> None:
        self.call_after_refresh(self.redraw)

    def on_picked(self, picked: Picked) -> None:
        self.selection.select(picked.key)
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
        review, subject = self.state, self.subject
        self._read_changes(subject)
        if review.timeline:
            self._read_timeline(subject)
        self.inspector.display = inspected = self.inspector.wanted and bool(subject.name)
        covered = inspected and self.inspector.enlarged
        self.pane.display = not (review.timeline or covered)
        self._timeline.display = review.timeline and not covered
        compared = self._candidates.comparison
        self._candidates.display = bool(compared) and self.pane.display
        self._candidates.styles.height = 3 + len(compared.candidates if compared else ())
        self._files.display = bool(review.diff.files)
        self._rail.styles.height = max(2, len(self.selection.entries))
        self.set_class(not self.selection.entries, "empty")
        self.set_class(covered, "covered")
        self.set_class(inspected and not (review.timeline or review.diff.files), "unchanged")
        parts = (
            self._rail,
            self._files,
            self._candidates,
            self.pane,
            self._timeline,
            self.inspector,
        )
        for part in (self.header, *parts, self.footer):
            part.redraw()

    def take_comments(self, answer: CommentList) -> None:
        self.state.comments, self.state.trouble = answer.comments, ""
        self.redraw()

    def _moved(self, twice: bool) -> None:
        self.perform(self.keymap.actions["comment"]) if twice else self.redraw()

    def _look_again(self) -> None:
        self._round += 1
        self._read_comments()
        self.redraw()

    def _read_comments(self) -> None:
        before = self.state.comments

        def take(answer: CommentList) -> None:
            # Not over what a form has brought back meanwhile.
            if self.state.comments is before:
                self.take_comments(answer)

        def failed(error: HeelerError) -> None:
            self.state.trouble = explain_loss(error)
            self.redraw()

        self.connection.look_up(operations.Comments(), take, failed)

    def _read_changes(self, subject: Subject) -> None:
        review, (plan, step, run) = self.state, subject
        if run and (reviewed := self.selection.overview.reviewed_by(run)):
            plan, step = self.selection.overview.plans[reviewed.plan], reviewed
        whole = not step or step.kind == "gate" or step.candidate_of
        steps = plan.view.steps if plan and whole else [step]
        again = self._round if self._live == self.selection.selected else -1
        states = [each and (each.status, each.commit, each.run) for each in steps]
        version, join = (states, run and run.state, again), review.join
        table = join and self.fetched.get(operations.Compare(join.address), version)
        self._candidates.comparison = table if isinstance(table, Comparison) else None
        if join and (between := review.between):
            answer = self.fetched.get(operations.Compare(join.address, *between), version)
        else:
            answer = self.fetched.get(review.wanted, version) if subject.name else None
        self._reading = bool(subject.name) and not answer
        files, warnings = [], ()
        if answer:
            live = any(isinstance(a, HeelerError) or (a and a.live) for a in (answer, table))
            self._live = self.selection.selected if live else None
        if answer and not isinstance(answer, HeelerError):
            files = answer.changes if isinstance(answer, Comparison) else answer.files
            warnings = answer.warnings
        review.show(files, max(20, self.pane.size.width - GUTTER - 5))
        shown = subject._replace(step=review.candidate or step)
        nothing = "Their work is the same." if review.between else _why_none(shown)
        self.pane.instead = _instead(answer, nothing) if subject.name else (_NOTHING, styles.QUIET)
        self.banner.say((review.trouble or " ".join(warnings), styles.BAD))

    def _read_timeline(self, subject: Subject) -> None:
        plan, _, run = subject
        asked = (
            operations.Timeline(plan.view.name) if plan else operations.Timeline(run=run and run.id)
        )
        answer = self.fetched.get(asked, (plan and plan.revision, self._round))
        self._timeline.rows = {} if isinstance(answer, HeelerError) or not answer else answer.rows
        self._timeline.instead = _instead(answer, "Nothing has started yet.")


def _instead(answer: object, nothing: str) -> Span:
    if isinstance(answer, HeelerError):
        return explain_loss(answer), styles.BAD
    return nothing if answer else "Reading…", styles.QUIET


def _why_none(subject: Subject) -> str:
    plan, step, _ = subject
    if step and step.digest:
        return "Nothing is changed until its plan is approved."
    if step and step.kind == "gate":
        return "No changes have reached this gate."
    if step:
        return f"{step.name} has not started." if not step.opened else "No changes."
    return "No finished step has changed anything." if plan else "No changes."
