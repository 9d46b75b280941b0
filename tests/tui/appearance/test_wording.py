"""The sentence that says how something stands."""

import pytest

from heeler.tui.appearance.wording import standing
from heeler.tui.state.overview import Key, Overview
from support import scenes
from support.scenes import plan, step, update


def overview_of(scene):
    (overview := Overview()).apply(scene)
    return overview


def test_it_says_why_a_step_has_not_started():
    overview = overview_of(scenes.busy())
    said = [
        standing(overview.subject(Key("step", name, "checkout"))) for name in ("notes", "tests")
    ]
    assert said == ["Waits for docs.", "Held behind client, which failed."]


@pytest.mark.parametrize(
    ("room", "said"),
    [(30, "Done: OK"), (40, "Done: Ran 3 tests in 0.1s · OK"), (1, "Done: OK")],
)
def test_a_script_is_summed_up_by_its_last_lines(room, said):
    printed = "a long line of noise\n" * 50 + "-----\nRan 3 tests in 0.1s\n\n=== OK ===\n"
    script = step("a", "done", kind="run", handoff=scenes.handoff(printed))
    overview = overview_of(update([], [plan([script])]))
    assert standing(overview.subject(Key("step", "a", "checkout")), room) == said


def test_a_long_result_is_shown_by_its_end(heeler, cockpit):
    heeler.shell("seq 5000; echo all $((6 * 7)) passed", "--wait")
    cockpit().see("5000 · all 42 passed")
