"""What the Review screen's own keys do: comment, mark verified, and move through the changes."""

from collections.abc import Sequence
from functools import partial

from ...supervisor.api import operations
from ...supervisor.api.views import Blamed, CommentsSent
from ...supervisor.model.steps import StepStatus
from ..dialogs.palette import Item, Palette
from ..state.overview import Key
from .diff import tally
from .diff_rows import Spot, name_of
from .screen import ReviewScreen

_SIDEWAYS = 16
_FAR = 1_000_000_000


def comment(screen: ReviewScreen) -> None:
    from . import forms

    diff = screen.state.diff
    if row := diff.row:
        screen.ask(forms.write_comment(diff, row, screen.connection), screen.take_comments)


def uncomment(screen: ReviewScreen) -> None:
    if (row := screen.state.diff.row) and row.comment:
        dropping = operations.Comments(drop=row.comment.id)
        screen.connection.call(dropping, screen.take_comments, screen.refused)


def send(screen: ReviewScreen) -> None:
    from . import forms

    def sent(answer: CommentsSent) -> None:
        screen.take_comments(answer)
        said = (f"{name}{', which reopens it' * again}" for name, again in answer.reopened.items())
        screen.say(f"Sent to {' and to '.join(said)}." if answer.reopened else "")
        screen.tell(*answer.warnings)

    screen.ask(forms.send_comments(screen.state.due, screen.subject, screen.connection), sent)


def mark_verified(screen: ReviewScreen) -> None:
    if step := screen.subject.step:
        marking = operations.StepSet(step.address, StepStatus.VERIFIED)
        screen.request(marking, f"{step.name} is verified.", f"Verify {step.name}")


def who_wrote(screen: ReviewScreen) -> None:
    def say(answer: Blamed) -> None:
        screen.say(" ".join([answer.verdict, *answer.summary.splitlines()[:1]]))

    diff = screen.state.diff
    if (row := diff.row) and (line := diff.lines[row.file][row.line]).number:
        file, removed = diff.files[row.file], line.kind == "removed"
        path = (removed and file.was) or file.path
        asked = operations.WhoWrote(screen.state.wanted, file.project, path, line.number, removed)
        screen.connection.call(asked, say, screen.refused)


def next_candidate(screen: ReviewScreen) -> None:
    _go_to_candidate(screen, 1)


def previous_candidate(screen: ReviewScreen) -> None:
    _go_to_candidate(screen, -1)


def _go_to_candidate(screen: ReviewScreen, direction: int) -> None:
    if (join := screen.state.join) and (shown := screen.state.candidate):
        at = (join.candidates.index(shown.name) + direction) % len(join.candidates)
        screen.selection.select(Key("step", join.candidates[at], join.plan))
        screen.pane.left = 0


def compare(screen: ReviewScreen) -> None:
    review = screen.state
    if review.against:
        review.marked = None
    else:
        review.marked = review.candidate
        next_candidate(screen)


def toggle_timeline(screen: ReviewScreen) -> None:
    screen.state.timeline, screen.inspector.enlarged = not screen.state.timeline, False


def back(screen: ReviewScreen) -> None:
    if screen.state.timeline or screen.inspector.enlarged:
        screen.state.timeline = screen.inspector.enlarged = False
    elif screen.state.against:
        screen.state.marked = None
    else:
        screen.switch_to("cockpit")


def next_step(screen: ReviewScreen) -> None:
    _go_round(screen, 1)


def previous_step(screen: ReviewScreen) -> None:
    _go_round(screen, -1)


def _go_round(screen: ReviewScreen, direction: int) -> None:
    selection, before = screen.selection, screen.selection.selected
    selection.move(direction)
    if selection.selected == before:
        selection.move(-direction * _FAR)
    screen.pane.left = 0


def next_file(screen: ReviewScreen) -> None:
    _jump(screen, screen.state.diff.starts, 1, "This is the last file.")


def previous_file(screen: ReviewScreen) -> None:
    _jump(screen, screen.state.diff.starts, -1, "This is the first file.")


def next_change(screen: ReviewScreen) -> None:
    _jump(screen, screen.state.diff.changes(), 1, "This is the last change.")


def previous_change(screen: ReviewScreen) -> None:
    _jump(screen, screen.state.diff.changes(), -1, "This is the first change.")


def next_revised(screen: ReviewScreen) -> None:
    """After the last it begins again, since the diff opens where it was left."""
    diff = screen.state.diff
    if (stops := diff.revisions()) and not diff.jump(stops, 1):
        diff.at = stops[0]
    diff.top = diff.at


def _jump(screen: ReviewScreen, stops: Sequence[int], direction: int, otherwise: str) -> None:
    diff = screen.state.diff
    if diff.jump(stops, direction):
        diff.top = diff.at
    else:
        screen.say(otherwise)


def find_file(screen: ReviewScreen) -> None:
    diff = screen.state.diff
    found = [
        Item(Spot(name_of(file), lines[0]), name_of(file), "", counts)
        for file, lines in zip(diff.files, diff.lines, strict=True)
        for counts in ["".join(text for text, _ in tally(file.added, file.removed))]
    ]
    screen.ask(Palette("Go to a file", "Part of its path", found), partial(_go_to, screen))


def find_line(screen: ReviewScreen) -> None:
    diff, found = screen.state.diff, []
    for file, at, remark, words in diff.rows:
        name, line = name_of(diff.files[file]), diff.lines[file][at]
        if text := f"┃ {words}" if remark else line.number and line.text.strip():
            place = f"{name.rpartition('/')[2]}:{line.number or ''}"
            found.append(Item(Spot(name, line), text[:300], "", place))
    screen.ask(Palette("Go to a line", "Part of its text", found), partial(_go_to, screen))


def _go_to(screen: ReviewScreen, spot: Spot) -> None:
    diff = screen.state.diff
    diff.find(spot)
    diff.top = diff.at
    screen.redraw()


def down(screen: ReviewScreen) -> None:
    screen.selection.move(1) if screen.state.timeline else screen.state.diff.move(1)


def up(screen: ReviewScreen) -> None:
    screen.selection.move(-1) if screen.state.timeline else screen.state.diff.move(-1)


def next_page(screen: ReviewScreen) -> None:
    _scroll(screen, _page(screen))


def previous_page(screen: ReviewScreen) -> None:
    _scroll(screen, -_page(screen))


def first(screen: ReviewScreen) -> None:
    _scroll(screen, -_FAR)


def last(screen: ReviewScreen) -> None:
    _scroll(screen, _FAR)


def _page(screen: ReviewScreen) -> int:
    return max(1, (screen.pane.size.height or screen.size.height // 2) - 4)


def _scroll(screen: ReviewScreen, rows: int) -> None:
    screen.selection.move(rows) if screen.state.timeline else screen.pane.scroll_by(rows)


def right(screen: ReviewScreen) -> None:
    screen.pane.left += _SIDEWAYS


def left(screen: ReviewScreen) -> None:
    screen.pane.left = max(0, screen.pane.left - _SIDEWAYS)
