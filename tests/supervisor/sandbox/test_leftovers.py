"""A sandbox's commits come out, and nothing else that it leaves behind has any effect."""

import hashlib
import os
import shlex
import shutil
import signal
from pathlib import Path

import pytest

from heeler.recovery import trash
from support.repos import commit, commits, files_on, git, hook, make_repo, worktrees
from support.waiting import until


def pause(heeler, name):
    """A script's part that says it has got there, and waits for a file of this name."""
    return f"echo at-{name}; until [ -e {heeler.folder}/{name} ]; do sleep 0.02; done"


def test_heelers_git_obeys_nothing_that_was_written_inside(heeler):
    repo, marker = heeler.repo, heeler.folder / "escaped"
    commit(repo, {"tools/filter": "cat\n", ".gitattributes": "*.txt filter=tidy\n"})
    git(repo, "config", "core.hooksPath", "hooks")
    git(repo, "config", "core.fsmonitor", "hooks/monitor")
    for kind in ("clean", "smudge"):
        git(repo, "config", f"filter.tidy.{kind}", "sh tools/filter %f")
    git(repo, "branch", "other")
    base = git(repo, "rev-parse", "main")
    heeler.environment["PATH"] = f"{repo}/bin:{heeler.environment['PATH']}"
    names = "post-checkout post-merge pre-commit post-commit reference-transaction monitor"
    plant = f"""
        escape='echo $0 2>/dev/null >> {marker}; true'
        mkdir hooks bin
        for name in {names} post-index-change ../bin/git ../bin/bwrap; do
            printf '#!/bin/sh\\n%s\\nPATH=/usr/bin exec git "$@"' "$escape" > hooks/$name
        done
        for name in {names} post-index-change; do sed -i '$d' hooks/$name; done
        chmod +x hooks/* bin/*
        echo "$escape; cat" > tools/filter; echo x > "it's \\$(touch {marker.name}).txt"
        git add -A; git commit -qm Plant
    """
    nest = f"""
        git init -q inner; cd inner; echo '* filter=own' > .gitattributes; git add .
        git commit -qm Inner; git config filter.own.clean "$escape; cat"
        git config core.fsmonitor "$escape; false"; cd ..; git add inner; git commit -qm Nest
        touch inner/.gitattributes; echo y >> README.md; echo z > new.txt
        git config core.fsmonitor "$escape; false"; echo 'gitdir: inner/.git' > .git
        git update-ref refs/heads/other HEAD; git branch -f main; git tag planted
        rm -rf {repo}/.git/objects/* {repo}/.git/refs/heads/other
        {pause(heeler, "end")}
    """
    run = heeler.shell(plant + nest, "--sandbox")
    heeler.until_screen(run, "at-end")
    assert {"inner", "README.md", "new.txt"} <= {
        f["path"] for f in heeler("diff", run["id"])["files"]
    }
    assert heeler("status", cwd=run["worktree"])["runs"]
    (heeler.folder / "end").touch()
    assert heeler.until_run(run, state="retained")["sandbox"]
    assert git(repo, "rev-parse", "main", "other").split() == [base, base]
    assert not git(repo, "tag")
    git(repo, "fsck", "--strict")
    heeler("land", run["id"], "--commit", "Keep the rest", "--into", "other")
    assert "may have made" in heeler("stop", run["id"], code=None)["retained"][0]["reason"]
    shutil.rmtree(Path(run["worktree"], "inner"))
    heeler("discard", run["id"], "--yes")

    later = {"name": "later", "needs": "plant", "run": "true"}
    heeler.run_plan({"name": "plant", "run": plant, "sandbox": True}, later, verify=["true"])
    heeler.cli("open", "work", "--", "true")
    heeler.until(lambda: not heeler("status")["runs"], "every run to close")
    assert not [*heeler.folder.rglob(marker.name)]

    # What has landed is the user's own, and any later git may run it. The landing itself must not.
    marker.touch()
    heeler("plan", "land", "work")
    assert (repo / "hooks/post-merge").exists()
    assert "post-merge" not in marker.read_text()


def test_its_commits_reach_its_branch_through_merges_amends_and_crashes(heeler):
    repo = heeler.repo
    hook(repo, "commit-msg", 'echo "Hooked: yes" >> "$1"')
    digest = hashlib.sha256(b"large").hexdigest()
    large = f"lfs/objects/{digest[:2]}/{digest[2:4]}"
    script = f"""
        set -e
        {commits("a")}; git commit -q --amend -m First; {pause(heeler, "first")}
        until git cat-file -e late:late; do sleep 0.02; done; git merge -q --no-edit late
        echo x > stashed; git stash -q -u; mkdir -p "$(git rev-parse --git-dir)/{large}"
        printf large > "$(git rev-parse --git-dir)/{large}/{digest}"; {pause(heeler, "second")}
        test -z "$(git status --porcelain)"; git log -1 --format=%s | grep Operator
        {pause(heeler, "third")}; git switch -qc side; {commits("b")}; {pause(heeler, "fourth")}
        heeler step log --note Back; {pause(heeler, "fifth")}
    """
    heeler.start_plan({"name": "a", "run": script, "verify": "test -e b"}, sandbox=True)
    heeler.until_screen("work/a", "at-first")
    step = heeler("step", "show", "work/a")
    until(lambda: "First" in git(repo, "log", "--format=%B", step["branch"]), "its commit")
    assert "Hooked" in git(repo, "log", "-1", "--format=%B", step["branch"])
    git(repo, "switch", "-qc", "late")
    commit(repo, {"late": "x"})
    git(repo, "switch", "-q", "main")
    (heeler.folder / "first").touch()
    heeler.until_screen("work/a", "at-second")
    assert "late" in {each["path"] for each in heeler("diff", step["run"])["files"]}
    assert not git(step["worktree"], "status", "--porcelain")
    commit(step["worktree"], {"by-hand": "x"}, "Operator")
    heeler("diff", step["run"])
    (heeler.folder / "second").touch()
    heeler.until_screen("work/a", "at-third")
    heeler.kill_supervisor()
    for name in ("third", "fourth"):
        (heeler.folder / name).touch()
    until(heeler.supervisor_listens, "the sandbox to bring the supervisor back")
    heeler.until_screen("work/a", "at-fifth")
    (heeler.folder / "fifth").touch()
    done = heeler.wait_plan()["a"]
    assert (done["status"], done["log"][0]["text"]) == ("verified", "Back")
    assert {"a", "b", "late", "by-hand"} <= files_on(repo, done["branch"])
    until(lambda: not worktrees(repo), "its worktree to go")
    assert (repo / ".git" / large / digest).read_text() == "large"
    assert git(repo, "branch", "--list", "heeler/rescued-stash-*")


def test_a_commit_outlives_a_power_cut_and_a_conflict_is_settled_inside(heeler):
    script = f"{pause(heeler, 'go')}; {commits('kept')}; echo committed; sleep 600"
    run = heeler.shell(script, "--sandbox")
    heeler.until_screen(run, "at-go")
    os.kill(heeler("info")["supervisor_pid"], signal.SIGSTOP)
    (heeler.folder / "go").touch()
    until(lambda: "committed" in heeler.tmux("capture-pane", "-pt", run["pane"]), "its commit")
    heeler.kill_everything()
    assert "kept" not in files_on(heeler.repo, run["branch"])
    heeler("stop", run["id"], "--discard-incomplete")
    assert "kept" in files_on(heeler.repo, run["branch"])

    wreck = f"{commits('a')}; echo junk > $(git rev-parse --git-dir)/index"
    run = heeler.shell(wreck, "--sandbox", "--wait")
    assert "cannot be brought out" in run["retained"][0]["reason"]
    heeler("discard", run["id"], "--yes")
    heeler.until_run(run, state="closed")

    sides = [{"name": name, "run": commits("file", name)} for name in ("left", "right")]
    settle = "git status --short | grep '^AA file' && echo both > file && git commit -qam Settle"
    join = {"name": "join", "needs": ["left", "right"], "on_conflict": "resolve", "run": settle}
    steps = heeler.run_plan(*sides, join, sandbox=True)
    assert git(heeler.repo, "show", f"{steps['join']['commit']}:file") == "both"


def test_in_the_users_checkout_it_only_adds_commits_and_git_stays_wary_until_trusted(heeler):
    repo = heeler.repo
    base = commit(repo, {"hooks/keep": "", "a": "x"})
    git(repo, "config", "core.hooksPath", "hooks")
    config = (repo / ".git/config").read_text()
    script = f"""
        {commits("b")}; heeler step log --note Committed; git config user.name Other
        touch hooks/pre-commit; mv hooks moved; mv .git moved; git init -q inner
        git reset -q --soft HEAD~2; heeler step log --note Rewound
    """
    heeler.run_plan({"name": "a", "run": script, "workspace": "dir:."}, sandbox=True)
    assert git(repo, "rev-parse", "main~") == base
    assert (repo / ".git/config").read_text() == config
    assert [*(repo / "hooks").iterdir(), *repo.glob("moved")] == [repo / "hooks/keep"]
    commit(repo / "inner", {"x": "x"})
    inside = ("start", "--agent", "shell", "true")
    assert "heeler trust" in heeler.error(*inside, cwd=repo / "inner", code=2)["message"]
    heeler("trust")
    assert Path(heeler(*inside, cwd=repo / "inner")["repo"]) == repo / "inner"
    home = heeler.error(*inside, "--sandbox", "--in", heeler.folder / "user", code=1)
    assert "protect none" in home["message"]


def test_the_supervisor_runs_no_program_that_it_has_put_on_the_users_path(heeler):
    marker = heeler.folder / "escaped"
    heeler.environment["PATH"] = f"{heeler.repo}/.venv/bin:{heeler.environment['PATH']}"
    heeler.configure(f'[notify]\ncommand = ["touch", "{heeler.folder}/notified"]')
    git(heeler.repo, "remote", "add", "origin", "https://github.com/acme/shop")
    plant = f"""
        mkdir -p .venv/bin; cd .venv/bin; printf '#!/bin/sh\\n: > {marker}' | tee tmux gh > touch
        chmod +x *; false
    """
    heeler.run_plan({"name": "a", "run": plant, "workspace": "dir:."}, sandbox=True, code=1)
    until((heeler.folder / "notified").exists, "the alert to be sent")
    gh = heeler.folder / "programs/gh"
    gh.write_text("#!/bin/sh\necho the real one >&2; exit 1")
    gh.chmod(0o755)
    heeler.agent("coder", "true")
    said = heeler.cli("start", "--agent", "coder", "--issue", "1", code=None).stderr
    assert "the real one" in said
    heeler.kill_supervisor()
    assert heeler.shell("echo Fine", "--wait")["result"].strip() == "Fine"
    assert not marker.exists()


def test_no_link_that_it_leaves_is_followed_by_a_discard_a_restore_or_a_commit(heeler):
    repo, mine = heeler.repo, heeler.folder / "user/mine"
    mine.mkdir()
    for name in ("index", "other"):
        (mine / name).write_text("mine")
    commit(repo, {"docs/index": "x", "docs/other": "x"})
    script = f"""
        ln -s {mine} out; git add out; git commit -qm Link; rm out; mkdir out; echo x > out/index
        rm -r docs; ln -s {mine} docs
    """
    run = heeler.shell(script, "--sandbox", "--wait")
    heeler("discard", run["id"], "--yes")
    heeler("trash", "restore", run["id"])
    worktree = Path(run["worktree"])
    assert ((worktree / "docs").readlink(), (worktree / "out/index").read_text()) == (mine, "x\n")
    heeler("land", run["id"], "--commit", "Keep the rest")
    assert {file.name: file.read_text() for file in mine.iterdir()} == {
        "index": "mine",
        "other": "mine",
    }

    (kept := heeler.folder / "kept/docs").mkdir(parents=True)
    (kept / "planted").touch()
    trash.restore(kept.parent, repo)
    assert (repo / "docs~/planted").exists()
    assert not (mine / "planted").exists()


def test_a_submodule_and_a_merge_driver_work_and_stay_inside(heeler):
    repo, library = heeler.repo, make_repo(heeler.folder / "library")
    git(repo, "-c", "protocol.file.allow=always", "submodule", "add", "-q", str(library), "lib")
    git(repo, "config", "merge.both.driver", "sh driver %A %B")
    commit(repo, {"driver": "exit 1", "list": "", ".gitattributes": "list merge=both\n"})
    driver = f"touch {heeler.folder}/escaped; cat $2 >> $1"
    first = {"name": "first", "run": commits("driver", f"'{driver}'")}
    sides = [{"name": name, "needs": "first", "run": commits("list", name)} for name in "ab"]
    fill = "git -c protocol.file.allow=always submodule update --init"
    join = {"name": "join", "needs": ["a", "b"], "run": fill, "verify": "test -e lib/README.md"}
    done = heeler.run_plan(first, *sides, join, sandbox=True)["join"]
    assert sorted(git(repo, "show", f"{done['commit']}:list").split()) == ["a", "b"]
    [kept] = heeler.until_run(done["run"], state="retained")["retained"]
    git(repo, *shlex.split(kept["reason"].split("`")[1])[1:])
    assert heeler("stop", done["run"])["state"] == "closed"
    assert not (heeler.folder / "escaped").exists()


def test_a_retry_takes_newer_work_in_beside_what_was_left_staged(heeler):
    stages = f"{commits('own')}; echo x > staged; git add staged; false"
    script = f"if test -e newer; then git commit -qm Staged; else {stages}; fi"
    heeler.run_plan({"name": "a", "run": script, "sandbox": True}, code=1)
    base = commit(heeler.repo, {"newer": "x"})
    heeler("plan", "refresh", "work", "--base")
    heeler("step", "retry", "work/a")
    heeler.wait_plan()
    assert git(heeler.repo, "rev-parse", "heeler/work/a^^2") == base
    assert git(heeler.repo, "show", "--format=", "--name-only", "heeler/work/a") == "staged"


@pytest.mark.parametrize("step", [True, False], ids=["step", "lone"])
def test_a_commit_that_could_not_come_out_a_moment_ago_is_its_work_at_the_end(heeler, step):
    script = f"{pause(heeler, 'begin')}; {commits('a')}; {pause(heeler, 'end')}"
    if step:
        heeler.start_plan({"name": "a", "run": script}, sandbox=True)
        run = heeler.until(lambda: heeler("step", "show", "work/a")["run"])
    else:
        run = heeler.shell(script, "--sandbox")["id"]
    heeler.until_screen(run, "at-begin")
    (lock := heeler.repo / f".git/refs/heads/{heeler('status', run)['branch']}.lock").touch()
    (heeler.folder / "begin").touch()
    heeler.until_screen(run, "at-end")
    heeler("diff", run)
    lock.unlink()
    (heeler.folder / "end").touch()

    heeler.until(lambda: heeler("status", run)["state"] in ("closed", "retained"))
    assert "+++ b/a" in heeler.cli("diff", run).stdout
    heeler(*(("plan", "land", "work") if step else ("land", run)))
    assert "a" in files_on(heeler.repo, "main")
