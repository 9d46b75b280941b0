"""The Review screen's state: the changes of the selection, and the comments on them."""

from ...supervisor.api import operations
from ...supervisor.api.views import StepView
from ...supervisor.model.review import Comment, FileDiff
from ..state.selection import Selection
from .diff_rows import DiffRows, Spot


class Review:
    """It outlives its screen, so that each diff opens where it was left."""

    def __init__(self, selection: Selection) -> None:
        self.selection = selection
        """The cockpit's own, so that both have one selection."""
        self.diff = DiffRows()
        self.comments: list[Comment] = []
        """All that are unsent, whatever they are about."""
        self.trouble = ""
        """Why the comments cannot be read."""
        self.timeline = False
        self.marked: StepView | None = None
        """The candidate that the others are compared with."""
        self._shown: object = None
        self._spots: dict[object, Spot] = {}

    @property
    def join(self) -> StepView | None:
        """That of the candidates which the selection joins, judges or is one of."""
        step = self.selection.step_in_question
        if step and step.candidate_of:
            return self.selection.overview.plans[step.plan].steps[step.candidate_of]
        return step if step and step.candidates else None

    @property
    def candidate(self) -> StepView | None:
        """The one whose work is in view. At their join, the kept one or the first that passed."""
        if not (join := self.join):
            return None
        step = self.selection.step_in_question
        if step and step.candidate_of:
            return step
        plan = self.selection.overview.plans[join.plan]
        return next(iter(plan.finalists(join)), plan.steps[join.candidates[0]])

    @property
    def against(self) -> str | None:
        """The name of the marked candidate, if it is among those in view."""
        marked, join = self.marked, self.join
        ours = marked and join and marked.plan == join.plan and marked.name in join.candidates
        return marked.name if marked and ours else None

    @property
    def between(self) -> tuple[str, str] | None:
        """The candidates that the diff leads from and to."""
        against, shown = self.against, self.candidate
        return (against, shown.name) if against and shown and against != shown.name else None

    @property
    def title(self) -> str:
        if between := self.between:
            return "From {} to {}".format(*between)
        return (self.candidate or self.selection.subject).address or "Changes"

    @property
    def wanted(self) -> operations.Changes:
        """The changes that are to be in view, unless they are those between two candidates."""
        plan, step, run = self.selection.subject
        step = self.candidate or step
        return operations.Changes(plan and plan.view.name, step and step.address, run and run.id)

    @property
    def due(self) -> list[Comment]:
        """The comments that go from here: those in view, and any on a file that has gone."""
        plan, step, run = self.selection.subject
        authors = {author for file in self.diff.files for author in file.authors}
        authors |= {step.address} if step else {run.id} if run else set()
        if plan and (not step or step.kind == "gate"):
            authors |= {each.address for each in plan.view.steps}
        return [comment for comment in self.comments if comment.to in authors]

    def show(self, files: list[FileDiff], width: int) -> None:
        if self._shown != (shown := (self.selection.selected, self.between)):
            self.close()
            self._shown = shown
        self.diff.lay(files, self.comments, width)
        if files and (spot := self._spots.pop(self._shown, None)):
            self.diff.find(spot)

    def close(self) -> None:
        """Keep the place, and let go of the diff."""
        if spot := self.diff.spot:
            self._spots[self._shown] = spot
        self.diff = DiffRows()
