"""Pictures of work on hosts."""

import pytest
from msgspec.structs import replace

from heeler.supervisor.api import operations, views
from support import scenes
from support.scenes import MEDIUM, SMALL, ago, plan, run, step

SILENT = "Its host, gpu, has been silent since 11:56 UTC."
CHOICES = views.ChoicesView(
    repo="/code/shop",
    branch="main",
    agents=["claude", "codex", "pi", "shell"],
    default_agent="claude",
    profiles=["scout", "worker", "lead"],
    hosts=["local", "any", "box", "gpu"],
)


def spread():
    box = views.HostView(name="box", reachable=True, version="1", agents=[], places=8, working=1)
    gpu = replace(box, name="gpu", reachable=False, silent_since=ago(240))
    steps = [
        step("train", "working", host="gpu", opened=ago(600), reason=SILENT, text="Train it."),
        step("api", "working", host="box", opened=ago(252)),
        step("web", "working", opened=ago(100)),
        step("docs", needs=["api", "web"], host="any"),
    ]
    runs = [run(each.name, plan="checkout", host=each.host) for each in steps[:3]]
    return scenes.update(runs, [plan(steps)], hosts=[box, gpu])


@pytest.mark.parametrize(
    ("size", "keys", "showing"),
    [
        pytest.param(MEDIUM, "g j", "silent since 11:56", id="silent"),
        pytest.param(SMALL, "g j enter", "NOT SENT", id="typing"),
        pytest.param(SMALL, "n", "local, any, box", id="new_run"),
        pytest.param(SMALL, "G e", "Host", id="edit_step"),
        pytest.param(SMALL, "G plus", "local, any, box", id="add_step"),
    ],
)
def test_hosts(picture, size, keys, showing):
    app = scenes.cockpit(spread(), answers={operations.Choices: CHOICES})
    assert picture(app, size, keys, [showing])
