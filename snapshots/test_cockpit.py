"""Pictures of the cockpit. After a change, run pytest with --snapshot-update and look at them."""

import pytest

from heeler.supervisor.api.client import ShutDown
from heeler.supervisor.api.operations import Attend
from heeler.supervisor.api.views import Absence
from heeler.supervisor.config import CockpitConfig, Config
from heeler.supervisor.model.permissions import Permission
from heeler.supervisor.model.spending import Spend
from support import scenes
from support.scenes import LARGE, MEDIUM, PHONE, SMALL


@pytest.mark.parametrize("size", [SMALL, MEDIUM, LARGE], ids=["80x24", "120x40", "200x50"])
def test_a_plan_at_work(picture, size):
    last_screen = ["11 passed"] if size == LARGE else []
    assert picture(scenes.cockpit(scenes.busy()), size, showing=last_screen)


@pytest.mark.parametrize("size", [SMALL, MEDIUM], ids=["80x24", "120x40"])
def test_a_coordinator_with_a_sub_plan(picture, size):
    assert picture(scenes.cockpit(scenes.team()), size, "tab", ["422 or 400?"])


def test_coming_back_on_a_phone(picture):
    absence = Absence(
        since=scenes.ago(7500),
        eventful=True,
        finished=["checkout/schema", "auth-map"],
        failed=["checkout/client"],
        waiting=["checkout/web", "checkout/docs"],
        spent=Spend(tokens=92_400, usd=1.82, partial=True),
    )
    app = scenes.cockpit(scenes.busy(), answers={Attend: absence})
    assert picture(app, PHONE, showing=["While you were away"])


@pytest.mark.parametrize("size", [PHONE, SMALL], ids=["40x24", "80x24"])
def test_a_request_for_permission(picture, size):
    arguments = {"command": "cd web &&\nnpm install --save left-pad\x1b[8m", "timeout": 120000}
    request = Permission(id="1-a", tool="Bash", arguments=arguments)
    scene = scenes.update([scenes.run("web", "blocked", permission=request)])
    assert picture(scenes.cockpit(scene), size, showing=["a allow", "timeout: 120000"])


def test_nothing_running(picture):
    assert picture(scenes.cockpit(scenes.update()), SMALL)


def test_no_color(picture, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    assert picture(scenes.cockpit(scenes.busy()), SMALL)


@pytest.mark.parametrize(
    ("keys", "showing"),
    [
        pytest.param("tab enter", "TYPING", id="typing"),
        pytest.param("z", "Editing", id="zoom"),
        pytest.param("j j I [", "exit 1", id="evidence"),
        pytest.param("I ]", "heeler/checkout/api", id="facts"),
        pytest.param("] ]", "step.working", id="log"),
        pytest.param("r", "not failed or blocked", id="refusal"),
        pytest.param("a", "Approve checkout/docs?", id="approve"),
        pytest.param("x", "Stop api?", id="stop"),
        pytest.param("n", "New run", id="new_run"),
        pytest.param("m", "other handlers", id="message"),
        pytest.param("plus", "Add a step", id="add_step"),
        pytest.param("G k k e", "Edit checkout/notes", id="edit"),
        pytest.param("G k k w", "Make notes wait for", id="link"),
        pytest.param("L", "finished part", id="land"),
        pytest.param("question_mark", "Keys and glyphs", id="help"),
        pytest.param("ctrl+p r e", "retry", id="palette"),
        pytest.param("ctrl+p z z z", "Nothing matches", id="palette_empty"),
        pytest.param("slash w o r k", "3 found", id="filter"),
        pytest.param("slash z z", "none found", id="filter_empty"),
        pytest.param("Z", "▸ checkout", id="folded"),
        pytest.param("y", "Copy from api", id="copy"),
        pytest.param("j j H |11 passed| slash f a i l enter", "2 found", id="history"),
        pytest.param("G H", "Nothing yet", id="history_empty"),
    ],
)
def test_after(picture, keys, showing):
    assert picture(scenes.cockpit(scenes.busy()), SMALL, keys, [showing])


def test_shut_down(picture):
    app = scenes.cockpit(scenes.busy(), then=ShutDown())
    assert picture(app, SMALL, showing=["was shut down"])


def test_a_wide_fan_over_two_pages(picture):
    names = [f"port-{number:02}" for number in range(50)]
    steps = [
        scenes.step("survey", "done"),
        *(scenes.step(name, "working", ["survey"], opened=scenes.ago(75)) for name in names[:12]),
        *(scenes.step(name, "ready", ["survey"]) for name in names[12:]),
        scenes.step("join", needs=names),
    ]
    runs = [scenes.run(name, plan="checkout") for name in names[:12]]
    assert picture(scenes.cockpit(scenes.update(runs, [scenes.plan(steps)])), LARGE)


@pytest.mark.parametrize("size", [SMALL, MEDIUM], ids=["80x24", "120x40"])
def test_two_hundred_steps(picture, size):
    keys = "ctrl+p t e s t minus 4 7 enter"
    assert picture(scenes.cockpit(scenes.large()), size, keys, ["Waits for port-47."])


def test_every_repository(picture):
    assert picture(scenes.cockpit(scenes.team()), MEDIUM, "E", ["── site"])


def test_lost_runs(picture):
    lost = [scenes.run(name, "lost", action="revive") for name in ("api", "web")]
    showing = ["R revive all", "It has no task."]
    assert picture(scenes.cockpit(scenes.update(lost)), SMALL, showing=showing)


@pytest.mark.parametrize("size", [MEDIUM, LARGE], ids=["120x40", "200x50"])
def test_help(picture, size):
    assert picture(scenes.cockpit(scenes.update()), size, "question_mark", ["Keys and glyphs"])


@pytest.mark.parametrize("theme", ["dark", "light"])
def test_theme(picture, theme):
    settings = Config(cockpit=CockpitConfig(theme=theme))
    assert picture(scenes.cockpit(scenes.busy(), settings=settings), SMALL)


def test_text_stays_text(picture):
    nasty = "[bold red]x[/] \x1b]0;title\x07\x1b[2J"
    lone = scenes.run(nasty, "blocked", reason=nasty, task=nasty, pane="%odd")
    assert picture(scenes.cockpit(scenes.update([lone])), SMALL, "x", ["Stop [bold red]x[/]"])
