"""A worktree is set up once, as a trusted `.heeler.toml` says, or not made at all."""

import json
import socket

import pytest

from support.heeler import alive
from support.repos import commit, commits, git, worktrees
from support.waiting import until


def ask_for(heeler, *, trust=True, **keys):
    lines = [f"{key} = {json.dumps(value)}" for key, value in keys.items()]
    commit(heeler.repo, {".heeler.toml": "\n".join(["[worktree]", *lines])})
    if trust:
        heeler("trust")


def failure(heeler):
    """Why a worker cannot start, having left nothing behind."""
    error = heeler.error("start", "--agent", "shell", "true", code=1)
    assert worktrees(heeler.repo) == []
    assert git(heeler.repo, "branch", "--list", "heeler/*") == ""
    return error["message"]


@pytest.fixture
def log(heeler):
    return heeler.folder / "log"


def test_a_lone_workers_worktree_is_set_up_and_torn_down(heeler, log):
    ask_for(
        heeler,
        copy=[".env", "node_*", "absent", "README.md"],
        setup=["echo $HEELER_PORT >> .env", f"sleep 600 >/dev/null 2>&1 & echo $! > {log}.pid"],
        teardown=f'echo "$HEELER_PORT $HEELER_REPO" >> {log}',
    )
    (heeler.repo / ".env").write_text("KEY=1\n")
    (heeler.repo / "README.md").write_text("Not committed.")
    (heeler.repo / "node_modules/.bin").mkdir(parents=True)
    (heeler.repo / "node_modules/tool").write_text("tool\n")
    (heeler.repo / "node_modules/.bin/tool").symlink_to(heeler.repo / "node_modules/tool")
    script = (
        f"kill -0 $(cat {log}.pid) && echo mine > node_modules/tool && "
        "cat .env node_modules/.bin/tool README.md && echo $HEELER_PORT"
    )
    run = heeler.shell(script, "--wait")
    port = run["result"].split()[-1]
    assert run["result"].split("\n") == ["KEY=1", port, "mine", "A shop.", port]
    heeler.until_run(run, state="closed")
    assert log.read_text() == f"{port} {heeler.repo}\n"
    assert not alive(int(log.with_suffix(".pid").read_text()))
    assert worktrees(heeler.repo) == []


def test_a_step_is_set_up_once_after_its_blockers_commits_and_keeps_its_port(heeler, log):
    ask_for(heeler, setup=f"echo $HEELER_STEP $HEELER_PORT $(ls a) >> {log}")
    note = f"echo b $HEELER_PORT a >> {log}"
    second = {"name": "b", "needs": "a", "guard": note, "verify": note}
    second["run"] = f"{note}; test -e {log}.mended"
    heeler.run_plan({"name": "a", "run": commits("a")}, second, code=1)
    log.with_suffix(".mended").touch()
    heeler("step", "retry", "work/b")
    heeler.wait_plan()
    _, *lines = log.read_text().splitlines()
    assert lines == [lines[0]] * 6  # The set-up, two guards, two scripts and one verify.
    assert lines[0].split()[1].isdecimal()


def test_live_runs_have_free_ports_of_their_own(heeler):
    script = "echo port=$HEELER_PORT.; sleep 600"
    runs = [
        heeler.shell(script, "--profile", profile, env={"HEELER_PORT": "1"})
        for profile in ("worker", "scout", "scout")
    ]
    ports = {int(heeler.until_screen(run, ".").split("=")[1].split(".")[0]) for run in runs}
    assert len(ports - {1}) == 3
    for port in ports:
        socket.create_server(("127.0.0.1", port)).close()


def test_commands_wait_for_the_operator_to_trust_that_very_content(heeler, log):
    ask_for(heeler, setup=f"echo first >> {log}", trust=False)
    file = heeler.plan_file({"name": "a", "run": "true"})
    assert "heeler trust" in heeler.error("start", "--agent", "shell", "true", code=3)["next"]
    assert heeler.error("plan", "run", file, code=3)["code"] == "untrusted"
    by_agent = heeler.shell("heeler trust; echo exit $?", "--profile", "scout", "--wait")
    assert by_agent["result"].endswith("exit 3")
    assert "echo first" in heeler.cli("trust").stdout

    heeler.run_plan(
        {"name": "ok", "gate": "human"}, {"name": "a", "needs": "ok", "run": "true"}, code=5
    )
    ask_for(heeler, setup=f"echo second >> {log}", trust=False)
    heeler("approve", "work/ok")
    assert "heeler trust" in heeler.wait_plan(code=5)["a"]["reason"]
    assert not log.exists()
    heeler("trust")
    heeler("step", "retry", "work/a")
    heeler.wait_plan()
    assert log.read_text() == "second\n"


def test_a_failed_set_up_shows_its_output_and_is_taken_back(heeler, log):
    mess = "mkdir made; touch made/half .env; echo more >> README.md; rm .gitignore"
    setup = [mess, f"test -e {log}.mended || {{ echo No registry. >&2; exit 7; }}"]
    ask_for(heeler, setup=setup, teardown=f"echo down >> {log}")
    assert failure(heeler).endswith("exited 7.\nNo registry.")
    assert log.read_text() == "down\n"

    step = heeler.run_plan({"name": "a", "run": "true"}, code=1)["a"]
    assert "No registry." in step["reason"]
    assert worktrees(heeler.repo) == []
    ask_for(heeler, setup="true")
    heeler("step", "retry", "work/a")
    heeler.wait_plan()


def test_a_set_up_that_hangs_stalls_nothing_and_ends_with_its_run(heeler, log):
    latch = heeler.latch("set-up")
    ask_for(heeler, setup=f"mkdir {log}.first || exit 0; echo $$ > {log}; {latch.script}")
    with heeler.spawn("start", "--agent", "shell", "--name", "slow", "true"):
        latch.reached()
        assert heeler.shell("echo quick", "--wait")["result"] == "quick"
        assert heeler("stop", "slow")["state"] == "closed"
    assert not alive(int(log.read_text()))


def test_a_set_up_that_a_crash_cut_off_is_ended_and_begun_again(heeler, log):
    latch = heeler.latch("set-up")
    ask_for(heeler, setup=f"echo $$ >> {log}; {latch.script}")
    heeler.start_plan({"name": "a", "run": "true"})
    latch.reached()
    heeler.kill_supervisor()
    heeler("info")
    first, _ = until(lambda: len(pids := log.read_text().split()) == 2 and pids)
    assert not alive(int(first))
    latch.open()
    heeler.wait_plan()


def test_a_failed_tear_down_retains_the_worktree_once(heeler):
    ask_for(heeler, teardown="echo Still in use.; false")
    run = heeler.until_run(heeler.shell("true"), state="retained")
    assert "Still in use." in run["retained"][0]["reason"]
    assert heeler("stop", run["id"])["state"] == "closed"


@pytest.mark.parametrize("link", [".env", "node_modules", "node_modules/inner"])
def test_copy_follows_no_symlink_out_of_the_repository(heeler, link):
    ask_for(heeler, copy=[".env", "node_modules"], trust=False)
    (outside := heeler.folder / "outside").mkdir()
    (heeler.repo / link).parent.mkdir(exist_ok=True)
    (heeler.repo / link).symlink_to(outside)
    assert "leads out" in failure(heeler)


def test_copy_writes_through_no_committed_symlink(heeler):
    (outside := heeler.folder / "outside").mkdir()
    (heeler.repo / "conf").symlink_to(outside)
    ask_for(heeler, copy="conf/.env", trust=False)
    (heeler.repo / "conf").unlink()
    (heeler.repo / "conf").mkdir()
    (heeler.repo / "conf/.env").touch()
    assert "leads out" in failure(heeler)
    assert list(outside.iterdir()) == []


def test_copy_refuses_a_file_that_an_agent_could_commit(heeler):
    ask_for(heeler, copy="keys.json", trust=False)
    (heeler.repo / "keys.json").touch()
    assert "commit them: keys.json" in failure(heeler)


@pytest.mark.parametrize(
    ("source", "said"),
    [
        ("[worktree]\n\nset_up = 'make'", ":3: Unknown key `set_up`. Did you mean `setup`?"),
        ("[limits]\nlive_runs = 1", ":1: Unknown key `limits`."),
        ("\ufeff[worktree]\r\ncopy = ['../.env']\r\n", ":2: `../.env` must be a path within"),
        ("[worktree]\ncopy = '/etc/hosts'", ":2: `/etc/hosts` must be a path within"),
        ("[worktree]\nsetup = 1", ":2: `worktree.setup`: Expected `array`"),
    ],
)
def test_a_mistake_is_refused_with_its_line(heeler, source, said):
    (heeler.repo / ".heeler.toml").write_bytes(source.encode())
    assert said in heeler.error("start", "--agent", "shell", "true", code=2)["message"]
