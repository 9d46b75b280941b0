"""Work on a host is discarded, restored and forked, and outlasts limits as it does here."""

import json
import time
from pathlib import Path

import pytest

from heeler.supervisor.agents import catalog
from support.hosts import Box, Guest, connect
from support.puppets import takes_messages
from support.repos import commit, files_on, git
from support.waiting import until


def test_a_run_is_forked_discarded_and_restored_and_a_step_begins_afresh(heeler, puppets):
    box = Box(heeler)
    git(heeler.repo, "tag", "v1.0")
    run = heeler("start", "--host", "box", "Begin.")
    agent, folder = Guest(heeler, box, run), Path(run["cwd"])
    assert git(folder, "describe", "--tags") == "v1.0"
    tip = commit(folder, {"a": "a"})
    (folder / "draft").write_text("draft")
    (folder / "README.md").unlink()
    agent.answer()

    fork = heeler("fork", run["id"], "--name", "copy")
    assert (fork["host"], git(fork["cwd"], "rev-parse", "HEAD")) == ("local", tip)
    assert git(fork["cwd"], "status", "-s").split() == ["D", "README.md", "??", "draft"]

    taken = heeler("discard", run["id"], "--uncommitted", "--yes")
    assert (taken["files"], git(folder, "status", "-s")) == (["README.md", "draft"], "")
    assert heeler("trash")["trash"][0]["path"].startswith(f"box:{box.heeler.home.trash}")
    heeler("trash", "restore", run["id"])
    taken = heeler("discard", run["id"], "--yes")
    assert (taken["files"], taken["commits"]) == (["README.md", "draft"], [tip])
    assert taken["run"]["state"] == "closed" and not folder.exists()
    assert not git(heeler.repo, "branch", "--list", run["branch"])
    assert heeler("trash", "restore", run["id"])["files"] == ["draft"]
    assert git(folder, "status", "-s").split() == ["D", "README.md", "??", "draft"]
    assert git(folder, "rev-parse", "HEAD") == git(heeler.repo, "rev-parse", run["branch"]) == tip
    assert [each["worktree"] for each in heeler("recover")["residue"]] == [f"box:{folder}"]
    assert heeler("trash")["trash"] == box.heeler("trash")["trash"] == []

    script = "test ! -e f && test ! -e dirt && touch f dirt && git add f && git commit -qm f"
    step = heeler.run_plan({"name": "a", "run": script, "host": "box"}, code=1)["a"]
    assert heeler("discard", "work/a", "--yes")["files"] == ["dirt"]
    heeler("step", "retry", "work/a")
    assert "dirt" in heeler.wait_plan(code=1)["a"]["reason"]
    assert "f" in files_on(heeler.repo, step["branch"])


def test_a_limit_is_sat_out_or_handed_over_there_and_messages_outlast_a_cut(heeler, puppets):
    box = Box(heeler)
    takes_messages(heeler, "spare", '{ cat "$2"; echo; } >>"$1"; sleep 999')
    heeler.configure('[profiles.worker]\nfallback = ["spare"]\n[profiles.spare]\nagent = "spare"')
    heeler.start_plan(
        {"name": "notes", "run": "touch note", "workspace": "scratch"},
        {"name": "here", "run": "true", "workspace": "dir:."},
        {"name": "a", "needs": ["notes", "here"], "prompt": "Work."},
        host="box",
    )
    agent = Guest.of(heeler, box, "work/a")
    agent.hear(f"- folder: {heeler.repo} on another machine, which you cannot read")
    agent.hear(f"- folder: {next(box.heeler.home.guests.rglob('note')).parent}\n")

    box.cut()
    until(lambda: agent("step", "show")["warnings"], "the host to miss its home")
    agent("message", "send", "Which shop?")
    heeler("message", "send", "work/a", "Mind the tax.")
    box.mend()
    connect(heeler)
    agent.hear("Mind the tax.")
    assert [each["body"] for each in heeler("message", "inbox")["messages"]] == ["Which shop?"]

    heeler.until_event("delivery.delivered")
    agent.signal("result", outcome="failed", limited=True, resets=time.time() - 60)
    agent.hear("The usage limit has reset.")
    heeler.until_run(agent.id, state="working", turn=2)
    Path(agent.run["cwd"], "draft").touch()
    agent.signal("result", outcome="failed", limited=True, resets=time.time() + 3600)
    relief = Guest.of(heeler, box, "work/a", after=agent)
    assert (relief.run["agent"], relief.run["cwd"]) == ("spare", agent.run["cwd"])
    relief.finish(a="a")
    assert "draft" in files_on(heeler.repo, heeler.wait_plan()["a"]["branch"])
    assert len(agent.messages()) == 2


@pytest.mark.parametrize(
    ("name", "file", "trust"),
    [
        ("claude", ".claude.json", {"projects": {"/shop": {"hasTrustDialogAccepted": True}}}),
        ("gemini", ".gemini/trustedFolders.json", {"/shop": "TRUST_FOLDER"}),
    ],
)
def test_a_repositorys_own_settings_are_trusted_there_only_if_they_are_here(
    tmp_path, name, file, trust
):
    [agent] = [each for each in catalog.CODING_AGENTS if each.name == name]
    (tmp_path / ".gemini").mkdir()
    (tmp_path / file).write_text(json.dumps(trust))
    user, settings = {"HOME": str(tmp_path)}, ["README.md", f".{name}"]
    assert agent.trust_on_host(user, "/shop", settings)
    assert agent.trust_on_host(user, "/strange", ["README.md"])
    assert not agent.trust_on_host(user, "/strange", settings)
