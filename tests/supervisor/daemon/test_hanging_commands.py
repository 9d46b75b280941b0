"""A hook, filter, set-up, guard or tear-down that never ends holds nothing up for long."""

from pathlib import Path

import pytest

from support.heeler import alive
from support.repos import commit, git, hook, worktrees
from support.waiting import until


class Hangs:
    """`script` never ends in a folder whose name begins with a given word."""

    def __init__(self, folder):
        self._folder = folder

    def script(self, word):
        pid = self._folder / f"{word}.pid"
        return (
            f"case $PWD in */{word}*) echo $$ >{pid}.new; mv {pid}.new {pid}; exec sleep 999;; esac"
        )

    def reached(self, word):
        until((file := self._folder / f"{word}.pid").exists, f"`{word}` to hang")
        pid = int(file.read_text())
        file.unlink()
        return pid


@pytest.fixture
def hangs(heeler):
    hangs = Hangs(heeler.folder)
    hook(heeler.repo, "post-checkout", f"{hangs.script('hook')}; {hangs.script('late')}")
    settings = f"[worktree]\nsetup = '{hangs.script('setup')}'\nteardown = '{hangs.script('down')}'"
    commit(heeler.repo, {".heeler.toml": settings, ".gitattributes": "z filter=slow", "z": "z"})
    git(heeler.repo, "config", "filter.slow.smudge", f"{hangs.script('filter')}; cat")
    return hangs


def ends(pid):
    until(lambda: not alive(pid), f"the end of {pid}")


def test_stopping_and_a_time_out_interrupt_a_preparation(heeler, hangs):
    heeler("trust")
    words = ("hook", "filter", "setup", "guard")
    heeler.start_plan(
        *({"name": word, "run": "true", "guard": hangs.script("guard")} for word in words),
        {"name": "late", "run": "true", "timeout": "0.5s"},
    )
    for word in words:
        pid = hangs.reached(word)
        assert heeler("step", "cancel", f"work/{word}")["status"] == "dropped"
        ends(pid)
    late = heeler.wait_plan(code=1)["late"]
    assert late["reason"].startswith("It timed out after 0.5 s while it was being prepared")
    heeler("plan", "abandon", "work")
    until(lambda: not any(Path(each).name in words for each in worktrees(heeler.repo)))

    for word in ("hook", "filter"):
        with heeler.spawn("start", "--agent", "shell", "--name", word, "true") as starting:
            pid = hangs.reached(word)
            assert heeler("stop", word)["state"] == "closed"
            ends(pid)
            assert "was stopped before it began" in starting.communicate()[1]
            assert starting.returncode == 1

    heeler.start_plan({"name": "hook", "run": "true"}, name="again")
    pid = hangs.reached("hook")
    heeler("shutdown")
    assert not alive(pid)
    heeler("info")
    pid = hangs.reached("hook")
    heeler.kill_supervisor()
    heeler("shutdown")
    assert not alive(pid)
    hook(heeler.repo, "post-checkout", "true")
    assert heeler.wait_plan("again")["hook"]["status"] == "done"


def test_a_tear_down_that_hangs_is_named_and_then_broken_off(heeler, hangs):
    (heeler.folder / "sitecustomize.py").write_text(
        "from heeler.supervisor.engine import waiting\n"
        "from heeler.supervisor.system import interruptions\n"
        "waiting._STUCK_SECONDS = interruptions.GRACE_SECONDS = 2"
    )
    heeler.environment["PYTHONPATH"] = str(heeler.folder)
    heeler("trust")
    first, second = (heeler.shell("exec cat", "--name", name) for name in ("down-1", "down-2"))

    error = heeler.error("stop", first["id"], code=4)
    assert f"(pid {(pid := hangs.reached('down'))})" in error["message"]
    assert alive(pid)
    [kept] = heeler("stop", first["id"])["retained"]
    assert "was broken off" in kept["reason"]
    assert not alive(pid)
    assert heeler("stop", first["id"])["state"] == "closed"

    [stopped] = heeler("shutdown")["runs"]
    assert (stopped["id"], stopped["state"]) == (second["id"], "retained")
    assert not alive(hangs.reached("down"))
