"""The Review screen's state: the changes of the selection, and the comments on them."""

from ...supervisor.model.review import Comment, FileDiff
from ..state.overview import Key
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
        self._shown: Key | None = None
        self._spots: dict[Key | None, Spot] = {}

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
        if self._shown != self.selection.selected:
            self.close()
            self._shown = self.selection.selected
        self.diff.lay(files, self.comments, width)
        if files and (spot := self._spots.pop(self._shown, None)):
            self.diff.find(spot)

    def close(self) -> None:
        """Keep the place, and let go of the diff."""
        if spot := self.diff.spot:
            self._spots[self._shown] = spot
        self.diff = DiffRows()
