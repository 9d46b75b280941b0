"""Pictures of the Review screen."""

import pytest

from heeler.recovery.errors import HeelerError
from heeler.supervisor.api import operations, views
from support import review_scenes, scenes
from support.scenes import LARGE, MEDIUM, SMALL

STEP = "k 3 |Log this too.| "


@pytest.mark.parametrize("size", [SMALL, MEDIUM, LARGE], ids=["80x24", "120x40", "200x50"])
def test_a_step(picture, size):
    assert picture(review_scenes.cockpit(), size, STEP)


@pytest.mark.parametrize(
    ("keys", "showing"),
    [
        pytest.param("} c", "Comment on", id="comment"),
        pytest.param("s", "This reopens api", id="send"),
        pytest.param("f", "Go to a file", id="files"),
        pytest.param("t", "from first to last", id="timeline"),
        pytest.param("I", "12 passed", id="handoff"),
        pytest.param("tab |Is the API right?| a", "Send or delete", id="gate"),
    ],
)
def test_after(picture, keys, showing):
    assert picture(review_scenes.cockpit(), SMALL, STEP + keys, [showing])


def test_a_lifecycles_plan(picture):
    unchanged = {operations.Changes: views.ChangesView(files=[])}
    gate = {"text": review_scenes.PROPOSAL, "digest": "9f" * 32}
    app = review_scenes.cockpit(unchanged, comments=[], **gate)
    assert picture(app, SMALL, "3 |Nothing is changed| a", ["9f" * 32])


def test_nothing_to_review(picture):
    answers = {operations.Comments: views.CommentList(comments=[])}
    app = scenes.cockpit(scenes.update(), answers=answers)
    assert picture(app, SMALL, "3", ["nothing to review"])


def test_changes_that_cannot_be_read(picture):
    failure = HeelerError("git", "git failed: bad object 4f21aa0.", "Run `git fsck`.")
    app = review_scenes.cockpit({operations.Changes: failure}, comments=[])
    assert picture(app, SMALL, "k 3", ["bad object"])
