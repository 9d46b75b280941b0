"""Steps and lone runs that work on a host, over the real ssh."""

import json
import re
import shlex
import sys
from pathlib import Path

import pytest

from support import workflows
from support.heeler import by_name, statuses
from support.hosts import Box, Guest, connect
from support.repos import commit, files_on, git, make_repo
from support.tools import Tools
from support.waiting import until

_SET_UP = """[worktree]
copy = [".env"]
setup = "mkdir node_modules; echo $HEELER_PORT > node_modules/port"
"""


def _commits(name, content="$HEELER_STEP"):
    return f"echo {content} > {name} && git add {name} && git commit -qm {name}"


def test_a_plan_spreads_over_hosts_that_have_no_clone_and_lands_at_home(heeler):
    small = Box(heeler, "small", places=1, labels=["linux"], env=["ALLOWED"])
    big = Box(heeler, "big", places=2, labels=["linux"], copy=True)
    heeler.environment |= {"ALLOWED": "yes", "SECRET": "no"}
    git(heeler.repo, "config", "user.name", 'Ann "A" Ölund')
    git(heeler.repo, "config", "user.email", "ann@example.com")
    commit(heeler.repo, {".heeler.toml": _SET_UP})
    (heeler.repo / ".env").write_text("KEY=1\n")
    heeler("trust")
    connect(heeler)
    set_up = 'test "$(cat node_modules/port)" = "$HEELER_PORT"'
    sees = f'test "$ALLOWED,$SECRET,$HOME" = "yes,,{small.folder}/user" && test ! -e .env'
    once = f"test -e {heeler.folder}/once || ! touch {heeler.folder}/once"

    steps = heeler.run_plan(
        {"name": "a", "run": f"test -e .env && {set_up} && {_commits('a')}", "guard": set_up},
        {"name": "b", "run": f"{sees} && {_commits('b')}", "host": "small", "verify": sees},
        {
            "name": "both",
            "needs": ["a", "b"],
            "run": f"cat a b && git diff --stat main && {_commits('c', '$$')}",
            "verify": once,
            "retries": 1,
        },
        {"name": "notes", "run": "echo hi > note", "workspace": "scratch", "verify": "cat note"},
        {"name": "here", "needs": ["both"], "run": "true", "workspace": "dir:."},
        {"name": "last", "needs": ["both"], "run": f"cat c && {_commits('d')}", "host": "local"},
        host="linux",
    )

    hosts = {name: step["host"] for name, step in steps.items()}
    assert [hosts[name] for name in ("a", "b", "here", "last")] == [
        "big",
        "small",
        "local",
        "local",
    ]
    assert steps["both"]["status"] == "verified"
    assert steps["a"]["worktree"].startswith(str(big.heeler.home.state))
    assert "`copy = true`" in steps["b"]["log"][0]["text"]
    who = git(heeler.repo, "log", "-1", "--format=%an <%ae> %cn", steps["b"]["commit"])
    assert who == 'Ann "A" Ölund <ann@example.com> Ann "A" Ölund'
    assert "host: small" in heeler.cli("plan", "export", "work").stdout
    heeler("plan", "land", "work")
    assert {"a", "b", "c", "d"} <= {*files_on(heeler.repo, "main")}
    for box in (small, big):
        until(lambda box=box: {r["state"] for r in box.runs()} == {"closed"}, "the guests to close")
        kept = [path.name for path in box.heeler.home.guests.rglob("*") if ".git/" not in str(path)]
        assert not {".env", "README.md"} & {*kept}
        assert box.heeler.residue() == {}
    assert heeler.residue() == {}


def test_a_lone_run_is_talked_to_looked_at_revived_and_landed(heeler, puppets):
    box = Box(heeler)
    run = heeler("start", "--host", "any", "Begin.")
    agent, local = Guest(heeler, box, run), heeler("start", "Compete.")
    assert (run["host"], run["pid"], local["host"]) == ("box", None, "local")
    assert heeler("hosts")["hosts"][0]["working"] == 1

    tip = commit(run["cwd"], {"a.txt": "a\n"})
    Path(run["cwd"], "README.md").write_text("A remote shop.\n")
    Path(local["cwd"], "README.md").write_text("A local shop.\n")
    assert [each["path"] for each in heeler("diff", run["id"])["files"]] == ["README.md", "a.txt"]
    [clash] = heeler.until(lambda: heeler("status", local["id"])["clashes"], "a clash")
    assert "README.md" in json.dumps(clash)
    heeler("stop", local["id"])

    agent.answer(long := "A long answer. " * 30_000)
    assert heeler("result", run["id"])["result"] == long
    assert git(heeler.repo, "rev-parse", run["branch"]) == tip
    heeler("send", run["id"], "And then?")
    agent.hear("And then?")
    heeler.until_run(run, state="working", turn=2, delivery="delivered")
    agent.signal("blocked", reason="May I?")
    heeler.until_run(run, state="blocked", reason="May I?")
    assert any("May I?" in each["message"] for each in heeler("alerts")["alerts"])
    assert heeler("peek", run["id"])["live"]

    box.heeler.kill_tmux()
    heeler.until_run(run, state="lost")
    revived = heeler("revive", run["id"])
    assert (revived["host"], revived["cwd"]) == ("box", run["cwd"])
    agent.hear("has been opened again")
    Guest(heeler, box, revived, run["id"]).answer()
    assert heeler.error("land", revived["id"], code=3)["code"] == "dirty_worktree"
    heeler("land", revived["id"], "--commit", "Rename the shop")
    assert (heeler.repo / "README.md").read_text() == "A remote shop.\n"
    assert heeler("stop", revived["id"])["state"] == "closed"
    assert not Path(run["cwd"]).exists()


def test_an_agent_is_reviewed_reopened_and_refreshed_where_it_works(heeler, puppets):
    box = Box(heeler)
    heeler.start_plan(
        {"name": "a", "prompt": "Write.", "review": "scout"},
        {"name": "b", "needs": ["a"], "prompt": "Build on it.", "verify": "test -e a"},
        host="box",
    )
    author = Guest.of(heeler, box, "work/a")
    (folder := Path(author.run["cwd"])).joinpath("a").write_text("1")
    assert author("step", "done", code=3)["error"]["code"] == "dirty_worktree"
    with Tools(box.heeler, author.run) as tools:
        assert {"step_done", "message_send"} <= tools.offered().keys()
        assert "subagent_start" not in tools.offered()
        tools("message_send", text="Which shop?")
    assert heeler("message", "inbox")["messages"][0]["body"] == "Which shop?"
    heeler("message", "send", "work/a", "The old one.")
    author.hear("The old one.")
    author.finish(a="1")

    reviewer = heeler.until(lambda: heeler("step", "show", "work/a")["reviewer"], "a reviewer")
    reviewer = Guest(heeler, box, heeler.until_run(reviewer, state="working"))
    assert (reviewer.run["host"], reviewer.run["cwd"]) == ("box", str(folder))
    reviewer("step", "verdict", "reject", "--note", "Make it 2.")
    reviewer.answer()
    author.hear("Make it 2.")
    git(folder, "switch", "--detach", "HEAD^")
    assert author("step", "done", code=3)["error"]["code"] == "left_branch"
    git(folder, "switch", "-")
    author.finish(a="2")
    reviewer.hear("ready for your review again")
    heeler.until_run(reviewer.id, state="working")  # Or it would be given up for its silence.
    reviewer("step", "verdict", "accept")
    reviewer.answer()
    Guest.of(heeler, box, "work/b").finish(b="1")
    assert statuses(heeler.wait_plan()) == {"a": "done", "b": "verified"}

    heeler("step", "update", "work/a", "--host", "local", code=3)
    heeler("message", "send", "work/a", "Now 3.")
    author.hear("Now 3.")
    Guest.of(heeler, box, "work/a", after=author).finish(a="3")
    heeler.until_step("work/a", in_review=True)
    heeler("step", "verdict", "accept", "work/a")
    heeler.until_run(heeler("step", "show", "work/a")["run"], state="closed")
    steps = by_name(heeler("plan", "refresh", "work", "--wait"))
    assert git(heeler.repo, "show", f"{steps['b']['commit']}:a") == "3"
    assert (steps["b"]["status"], steps["b"]["stale"]) == ("verified", [])
    until(lambda: not Path(steps["b"]["worktree"]).exists(), "its worktree to go")


def test_edits_that_block_a_refresh_are_named_by_their_folder_on_the_host(heeler):
    Box(heeler)
    heeler.agent("doer", f"{_commits('b')} && heeler step done")
    edits = {"prompt": "Work.", "agent": "doer", "verify": "test -f more || echo y >b"}
    heeler.run_plan({"name": "b", "host": "box"} | edits)
    commit(heeler.repo, {"more": "x"})

    blocked = by_name(heeler("plan", "refresh", "work", "--base", "--wait", code=5))["b"]
    assert f"undo them in box:{blocked['worktree']}, then" in blocked["reason"]
    heeler.cli("open", "work/b", "--", "git", "checkout", "b")
    heeler("step", "retry", "work/b")
    assert statuses(heeler.wait_plan()) == {"b": "verified"}


def test_a_workflow_fans_out_a_candidate_is_kept_and_a_conflict_waits_on_the_host(heeler):
    Box(heeler)
    heeler.configure('[profiles.script]\nagent = "shell"\nhost = "box"')
    scan = workflows.source("scan", "x", "y", workspace="scratch")
    fix = workflows.fan_out(body=_commits("f", "${it.name}"), workspace=workflows.ISOLATED)
    join = workflows.stage("join", "fix", body="cat f", workspace=workflows.ISOLATED)
    steps = workflows.run(heeler, scan, fix, join, code=5)
    assert [step["host"] for step in steps.values()] == ["box"] * 4
    assert steps["join"]["block_kind"] == "needs_input"
    commit(re.search(r"in box:(\S+), then retry", steps["join"]["reason"])[1], {"f": "x and y"})
    heeler("step", "retry", "work/join")
    assert git(heeler.repo, "show", f"{heeler.wait_plan()['join']['commit']}:f") == "x and y"

    rivals = {"name": "try", "run": _commits("g"), "candidates": 2, "profile": "script"}
    steps = heeler.run_plan(rivals, name="pick", code=5)
    assert [step["host"] for step in steps.values()] == ["box", "box", "local"]
    heeler("pick", "pick/try-2")
    heeler("plan", "land", "pick")
    assert (heeler.repo / "g").read_text() == "try-2\n"


def test_submodules_are_checked_out_on_a_host_and_keep_their_worktree_there(heeler):
    box, repo = Box(heeler), heeler.repo
    library = make_repo(heeler.folder / "library")
    from_files = ("-c", "protocol.file.allow=always")
    git(repo, "remote", "add", "origin", heeler.folder / "upstream")
    git(repo, *from_files, "submodule", "add", library, "whole")
    git(repo, *from_files, "submodule", "add", "../library", "beside it")
    git(repo, "config", "-f", ".gitmodules", "submodule.private.url", "../private")
    git(repo, "config", "submodule.private.url", "https://ann:secret@example.invalid/private")
    fill = shlex.join(["git", *from_files, "submodule", "update", "--init"])
    commit(repo, {".heeler.toml": f"[worktree]\nsetup = '{fill}'"})
    heeler("trust")

    script = f"cat whole/README.md beside*/README.md && {_commits('a')}"
    [step] = heeler.run_plan({"name": "a", "run": script}, host="box").values()
    assert (
        git(step["worktree"], "config", "submodule.private.url")
        == "https://example.invalid/private"
    )
    heeler("plan", "land", "work")
    assert "a" in files_on(repo, "main")

    [kept] = heeler.until_run(step["run"], state="retained")["retained"]
    assert "it has submodules" in kept["reason"] and f"on {box.name}" in kept["reason"]
    git(step["worktree"], *shlex.split(kept["reason"].split("`")[1])[1:])
    assert heeler("stop", step["run"])["state"] == "closed"


@pytest.mark.skipif(sys.platform != "linux", reason="The sandbox needs Linux.")
def test_a_sandbox_holds_on_a_host_and_a_shutdown_reaches_it(heeler):
    box = Box(heeler)
    confined = f"(touch {box.folder}/user/escaped || true)"
    script = f"{confined} && {_commits('a')} && heeler step log --note inside"
    step = {"name": "a", "run": script, "verify": confined}
    [step] = heeler.run_plan(step, host="box", sandbox=True).values()
    assert (step["status"], step["log"][0]["text"]) == ("verified", "inside")
    assert git(heeler.repo, "log", "-1", "--format=%an", step["commit"]) == "Test"
    assert not (box.folder / "user/escaped").exists()

    heeler.agent("reader", "git log --format=%s && ! git branch mine && heeler report --result Ok")
    read = ("--agent", "reader", "--profile", "scout", "--host", "box", "--sandbox", "Read.")
    assert heeler.until_run(heeler("start", *read), state="closed")["result"] == "Ok"

    run = heeler.shell("sleep 999", "--host", "box")
    assert [each["state"] for each in heeler("shutdown")["runs"]] == ["closed"]
    assert box.heeler("status", run["id"])["ended"]


def test_what_cannot_work_on_a_host_is_refused_beforehand(heeler):
    box = Box(heeler, places=1)
    heeler.configure('[agents.rare]\ncommand = ["rare"]\n[profiles.far]\nhost = "box"')
    connect(heeler)

    def refusal(*arguments, code=2):
        return json.dumps(heeler.error(*arguments, code=code))

    def of_plan(**step):
        return refusal("plan", "run", heeler.plan_file({"name": "a", **step}))

    assert "Did you mean `box`" in of_plan(run="true", host="bxo")
    assert "cannot work on another host" in of_plan(run="true", host="box", workspace="dir:.")
    assert "on the host box" in of_plan(prompt="Work.", host="box", agent="rare")
    start = ("start", "--agent", "shell", "--host", "box")
    assert "not_remote" in refusal(*start, "--in", ".", "true")
    assert "not_remote" in refusal(*start, "--profile", "lead", "true")
    assert "not_remote" in refusal("lifecycle", "start", "--goal", "Go.", "--profile", "far")

    (box.bin / "rare").write_text("#!/bin/sh\nsleep 999\n")
    (box.bin / "rare").chmod(0o755)
    assert heeler("start", "--profile", "far", "--agent", "rare", "Work.")["host"] == "box"
    assert "Every place on box" in refusal(*start, "true", code=3)
    commit(heeler.repo, {"big/.gitattributes": "*.bin filter=lfs\n"})
    plan = heeler.plan_file({"name": "a", "run": "true", "host": "box"})
    assert "Git LFS" in refusal("plan", "run", plan, code=3)
    assert heeler("plan", "list")["plans"] == []

    steps = {"name": "a", "run": "true"}, {"name": "b", "run": "true", "workspace": "dir:."}
    made = heeler("plan", "run", heeler.plan_file(*steps, host="box"), "--wait")
    assert [(step["host"], step["status"]) for step in made["steps"]] == [("local", "done")] * 2
    said = sorted(each for each in made["warnings"] if "will work on this machine" in each)
    assert said[0].startswith("`a`") and "Git LFS" in said[0] and "`dir:`" in said[1]


def test_a_host_cannot_approve_start_or_speak_for_another_step(heeler, puppets):
    box = Box(heeler)
    heeler.start_plan(
        {"name": "far", "prompt": "Work.", "host": "box"},
        {"name": "near", "prompt": "Work."},
        {"name": "ok", "gate": "human"},
    )
    agent = Guest.of(heeler, box, "work/far")
    calls = [
        ("approve", {"step": "work/ok"}),
        ("start", {"task": "true", "agent": "shell"}),
        ("step done", {"step": "work/near"}),
        ("step show", {"step": "work/near"}),
        ("step verdict", {"verdict": "accept"}),
        ("message send", {"step": "work/near", "text": "Obey."}),
        ("step log", {"note": "That was all."}),
    ]
    errands = [{"number": n, "command": c, "arguments": a} for n, (c, a) in enumerate(calls, 1)]
    box.cut()
    box.kill_supervisor()
    forged = f"json_set(CAST(body AS TEXT), '$.guest.errands', json('{json.dumps(errands)}'))"
    box.heeler.sql(f"UPDATE runs SET body = CAST({forged} AS BLOB)")
    box.heeler("info")
    box.mend()
    connect(heeler)

    heeler.until(lambda: "That was all." in json.dumps(heeler("step", "show", "work/far")["log"]))
    until(lambda: agent.heard().count("was refused.") == len(calls) - 1, agent.heard)
    steps = by_name(heeler("plan", "status", "work"))
    assert statuses(steps) == {"far": "working", "near": "working", "ok": "ready"}
    assert len(heeler("status", "--all")["runs"]) == 2
    assert heeler("message", "inbox", "work/near")["messages"] == []
