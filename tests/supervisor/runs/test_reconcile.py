"""A lone run, from start to stop."""

import json
import os
import signal
from pathlib import Path

from support.heeler import alive
from support.repos import commit, commits, files_on, git, hook, worktrees
from support.waiting import until


def test_a_script_runs_in_a_worktree_and_leaves_a_branch_a_result_and_an_artifact(heeler):
    script = f"{commits('cart')}; printf '\\033[1mbold\\033[0m\\n%0300d\\n' 7"
    run = heeler.shell(script, "--wait", "--name", "cart")
    printed = f"bold\n{7:0300}"
    assert (run["state"], run["outcome"], run["result"]) == ("closed", "ok", printed)
    assert (run["profile"], run["agent"], run["owner"]) == ("worker", "shell", "operator")
    assert "cart" in files_on(heeler.repo, run["branch"]) - files_on(heeler.repo, "main")
    assert worktrees(heeler.repo) == []
    assert run["artifact"] == str(heeler.home.state / f"artifacts/operator/{run['id']}.md")
    assert all(text in Path(run["artifact"]).read_text() for text in (script, printed))

    assert heeler.cli("result", "cart").stdout == f"{printed}\n"
    assert heeler.cli("peek", "cart").stdout.startswith("bold\n")
    assert heeler("diff", "cart")["files"] == [{"path": "cart", "added": 1, "removed": 0}]
    assert heeler("status")["runs"] == []
    assert heeler("status", "--all")["runs"] == [run] == [heeler("stop", "cart")]


def test_a_failed_script_gives_exit_1_and_all_that_it_printed(heeler):
    run = heeler.shell("seq 3000; exit 9", "--wait", code=1)
    assert (run["state"], run["outcome"], run["exit_code"]) == ("closed", "failed", 9)
    assert run["result"].split() == [str(number + 1) for number in range(3000)]


def test_a_live_run_can_be_watched_and_stopped(heeler):
    started = heeler.shell(
        "echo new >draft; echo Thinking; exec cat", "--wait", "--timeout", "0", code=4
    )
    assert (started["state"], started["error"]["code"]) == ("working", "timeout")
    run = started["id"]
    heeler.until_screen(run, "Thinking")
    assert alive(started["pid"])
    assert started["locator"] == str(heeler.home.state / f"recovery/operator/{run}.json")
    assert json.loads(Path(started["locator"]).read_text())["worktree"] == started["worktree"]
    assert heeler.error("result", run, code=1)["next"] == f"heeler wait {run}"
    assert "+new\n" in heeler.cli("diff", run).stdout
    assert git(started["worktree"], "status", "--porcelain") == "?? draft"
    assert run in heeler.cli("status").stdout
    assert heeler("status", cwd=heeler.folder)["runs"] == []

    Path(started["worktree"], "draft").unlink()
    stopped = heeler("stop", run)
    assert (stopped["state"], stopped["outcome"]) == ("closed", "aborted")
    assert not alive(started["pid"])
    assert not Path(started["locator"]).exists()
    assert heeler("peek", run) == {"run": run, "live": False, "screen": "Thinking"}
    heeler("wait", run, code=1)


def test_a_configured_agent_reports_its_states_and_results(heeler):
    asking, again = heeler.latch("asking"), heeler.latch("again")
    heeler.agent(
        "mine",
        f"""heeler report --state blocked --note 'May I?'; {asking.script}
        heeler report --result-file "$1"; {again.script}
        heeler report --state working; heeler report --failed --result 'No luck.'; exec cat""",
    )
    heeler.configure('[profiles.reviewer]\nagent = "mine"\naccess = "read"\npreamble = "Be brief."')
    task = "A long task, 長い. " * 10_000
    run = heeler("start", "--profile", "reviewer", "--task-file", "-", input=task)
    assert (run["agent"], run["worktree"], run["cwd"]) == ("mine", None, str(heeler.repo))
    heeler.until_run(run, state="blocked", reason="May I?")

    asking.open()
    answered = heeler("wait", run["id"])
    assert (answered["state"], answered["result"]) == ("idle", f"Be brief.\n\n{task}")

    again.open()
    heeler.until_run(run, turn=2, state="idle", outcome="failed")
    assert heeler("wait", run["id"], code=1)["result"] == "No luck."
    artifact = Path(run["artifact"]).read_text()
    assert (artifact.count(task), artifact.count("No luck.")) == (2, 1)


def test_a_worker_starts_at_its_base_and_is_warned_of_what_it_will_not_see(heeler):
    commit(heeler.repo, {"second": ""})
    (heeler.repo / "draft").touch()
    run = heeler.cli("start", "--agent", "shell", "--base", "HEAD^", "--wait", "ls")
    assert run.stderr == "Warning: Uncommitted changes will not reach a worktree: draft.\n"
    assert run.stdout.endswith("\n\nREADME.md\n")


def test_limits_refuse_at_once_and_name_themselves(heeler):
    heeler.configure("[limits]\nlive_runs = 1\nprompt_bytes = 50\nmessage_bytes = 50")

    def refusal(*arguments):
        return heeler.error(*arguments, code=3)["next"]

    assert "limits.prompt_bytes" in refusal("start", "--agent", "shell", "x" * 51)
    assert "limits.message_bytes" in refusal("step", "done", "a/b", "--summary", "x" * 51)
    run = heeler.shell("exec cat")
    assert "limits.live_runs" in refusal("start", "--agent", "shell", "true")
    heeler("stop", run["id"])
    heeler.shell("true", "--wait")


def test_shutdown_ends_everything_and_discards_nothing(heeler):
    run = heeler.shell("echo x >draft; echo Ready; exec cat")
    heeler.until_screen(run, "Ready")
    info = heeler("info")
    [stopped] = heeler("shutdown")["runs"]
    assert (stopped["id"], stopped["state"]) == (run["id"], "retained")
    assert Path(run["worktree"], "draft").exists()
    until(lambda: not any(map(alive, [run["pid"], info["supervisor_pid"], info["tmux_pid"]])))

    heeler("report", "--state", "working", env={"HEELER_RUN": run["id"]})
    assert not heeler.supervisor_listens()
    assert heeler("status", run["id"])["state"] == "retained"


def test_splitting_and_resizing_its_pane_changes_nothing(heeler):
    run = heeler.shell('echo Ready; read -r word; echo "Got $word"')
    heeler.until_screen(run, "Ready")
    split = ("split-window", "-b", "-t", run["pane"], "-P", "-F", "#{pane_id}")
    ended, other = heeler.tmux(*split, "echo Gone; exit 3"), heeler.tmux(*split, "echo Mine; cat")
    heeler.tmux("resize-window", "-t", run["pane"], "-x", "70", "-y", "30")
    until(lambda: heeler.tmux("display", "-p", "-t", ended, "#{pane_dead}") == "1")
    until(lambda: "Mine" in heeler.tmux("capture-pane", "-p", "-t", other))

    heeler.kill_supervisor()
    assert "Mine" not in heeler("peek", run["id"])["screen"]
    assert heeler("status", run["id"])["state"] == "working"
    heeler.press(run, "it", "Enter")

    closed = heeler.until_run(run, state="closed")
    assert (closed["outcome"], closed["result"]) == ("ok", "Ready\nit\nGot it")
    assert "Mine" in heeler.tmux("capture-pane", "-p", "-t", other)


def test_an_unexpected_fault_ends_a_run_with_its_cause(heeler):
    heeler.expects_faults = True
    hook(heeler.repo, "post-checkout", 'echo damaged >"$(git rev-parse --git-dir)/heeler-set-up"')
    heeler.cli("start", "--agent", "shell", "--name", "doomed", "true", code=1)
    run = heeler.until_run(heeler("status", "doomed"), state="retained")
    assert "could not start: Unexpected DecodeError" in run["reason"]
    assert "Unexpected DecodeError" in run["retained"][0]["reason"]

    next(heeler.repo.glob(".git/worktrees/*/heeler-set-up")).unlink()
    assert heeler("stop", "doomed")["state"] == "closed"


def test_a_launcher_that_fails_says_why(heeler):
    (program := heeler.folder / "no-first-line").write_text("echo hello")
    program.chmod(0o700)
    heeler.configure(f'[agents.odd]\ncommand = ["{program}"]')
    run = heeler("start", "--agent", "odd", "--profile", "scout", "--wait", "Look.", code=1)
    assert "could not start" in run["reason"] and "#! line" in run["reason"]

    heeler.start_plan({"name": "a", "run": "echo began; sleep 600", "workspace": "scratch"})
    heeler.until_screen("work/a", "began")
    os.kill(heeler("status", "work/a")["pid"], signal.SIGKILL)
    step = heeler.until_step("work/a", status="blocked")
    assert step["reason"].startswith(("Its launcher was killed", "Its launcher ended"))

    heeler.tmux("set-environment", "-g", "PYTHONIOENCODING", "nonsense")
    heeler.cli("start", "--agent", "shell", "--profile", "scout", "--name", "b", "true", code=None)
    run = heeler.until_run("b", state="closed", outcome="failed")
    assert run["reason"].endswith("its launcher failed: LookupError: unknown encoding: nonsense")
