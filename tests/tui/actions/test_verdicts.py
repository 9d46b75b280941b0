"""Verdicts, picks and comparisons by keyboard, and the forms that ask for them."""

import json

import pytest

from heeler.supervisor.api import operations
from heeler.tui.connection import Connection
from heeler.tui.state.overview import Key
from support import candidate_scenes, headless, scenes
from support.headless import see, shown


@pytest.fixture
def calls(monkeypatch):
    """What the operator has asked for. None of it is answered."""
    asked = []
    monkeypatch.setattr(Connection, "call", lambda _, operation, *__: asked.append(operation))
    return asked


async def select(pilot, name, kind="step"):
    await see(pilot, "api-review")
    screen = pilot.app.screen
    screen.selection.select(Key(kind, name, "checkout" if kind == "step" else ""))
    screen.redraw()


def test_the_approve_and_reject_keys_give_verdicts_and_pick(calls):
    async def story(pilot):
        await select(pilot, "api")
        await see(pilot, "a accept", "Round 1 · scout: reject", "An empty query")
        await pilot.press("d")
        await see(pilot, "Handoff", "Round 1 · scout: reject", "An empty query")
        await pilot.press("escape", "j", "A", *"No", "enter")
        await select(pilot, "web")
        await pilot.press("a", "enter", "A", *"More", "enter")
        await select(pilot, "try-3")
        await pilot.press("a")
        await see(pilot, "try-3 cannot be picked now.")
        await pilot.press("k", "a")
        await see(pilot, "Pick checkout/try-2?", "drops try-1 and try-3")
        await pilot.press("enter")
        await select(pilot, "try")
        await pilot.press("a")
        await see(pilot, "Keep one candidate", "Uses COPY.")
        await pilot.press("enter", "enter")

    headless.drive(candidate_scenes.cockpit(), story, scenes.MEDIUM)
    assert calls == [
        operations.StepVerdict("reject", "checkout/api", "No"),
        operations.StepVerdict("accept", "checkout/web"),
        operations.MessageSend(step="checkout/web", text="More"),
        operations.Pick("checkout/try-2"),
        operations.Pick("checkout/try-1"),
    ]


def test_review_compares_candidates_and_picks_one(calls):
    async def story(pilot):
        await select(pilot, "try")
        await pilot.press("d")
        await see(pilot, "✓ 1/1", "2 files +80 −3", "3m10s", "$0.62", "╭ checkout/try-1", "api.py")
        await pilot.press("=")
        await see(pilot, "From try-1 to try-2", "# Orders")
        assert "api.py" not in shown(pilot.app)
        await pilot.press("c")
        await see(pilot, "This is the diff between two candidates.")
        await pilot.press(">")
        await see(pilot, "From try-1 to try-3")
        await pilot.press("<", "escape")
        await see(pilot, "╭ checkout/try-2")
        await pilot.press("a", "enter")

    headless.drive(candidate_scenes.cockpit(), story)
    assert calls == [operations.Pick("checkout/try-2")]


def test_work_to_land_is_offered_and_a_closed_run_is_continued(calls):
    async def story(pilot):
        await select(pilot, "typo", "run")
        await see(pilot, "1 to land", "port-*")
        assert "L land" not in shown(pilot.app)
        await pilot.press("k")
        await see(pilot, "L land", "Its commits on heeler/fix have not landed.")
        await pilot.press("2")
        await see(pilot, "hotfix", "to land", "f shows 1 more")
        [headings] = [line for line in shown(pilot.app).splitlines() if "In progress" in line]
        assert len(headings) - headings.index(" Done") == scenes.MEDIUM[0] // 3
        await pilot.press("1", "m", *"Go", "enter")

    headless.drive(candidate_scenes.cockpit(), story, scenes.MEDIUM)
    assert calls == [operations.Revive(run="fix", message="Go")]


@pytest.mark.parametrize("key", ["n", "+", "e"])
def test_forms_ask_for_a_review_and_for_candidates(calls, key):
    async def story(pilot):
        await select(pilot, "try-3")
        await pilot.press(key)
        await see(pilot, "Rounds")
        fields = pilot.app.screen.query(".pair Input")[-2 if key == "e" else -4 :]
        for field, value in zip(fields, ["scout", "x", "worker, lead", "first"], strict=False):
            field.value = value
        await pilot.press("enter")
        await see(pilot, "Rounds must be a whole number")
        fields[1].value = "2"
        await pilot.press("enter")

    headless.drive(candidate_scenes.cockpit(), story)
    [asked] = calls
    if key == "+":
        [added] = json.loads(asked.file.data)["steps"]
        wanted = {"review": "scout", "rounds": 2, "candidates": ["worker", "lead"], "pick": "first"}
        assert wanted.items() <= added.items()
    else:
        assert (asked.review, asked.rounds) == ("scout", 2)
    if key == "n":
        assert (asked.start.candidates, asked.start.pick) == ("worker, lead", "first")
