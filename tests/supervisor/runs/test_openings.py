"""`open` gives a shell, the editor or a command some work, and loses nothing that they do there."""

from pathlib import Path

from support.heeler import statuses
from support.repos import commit, commit_step, commits, files_on, git, worktrees
from support.waiting import until

GATE = {"name": "gate", "gate": "human", "needs": ["a", "b"]}


def open_in(heeler, work, script, **options):
    return heeler.cli("open", work, "--", "sh", "-c", script, real=True, **options)


def opened(heeler):
    return [run for run in heeler("status")["runs"] if run["name"].startswith("open ")]


def test_a_gates_work_is_merged_tried_and_given_back(heeler):
    before = heeler.run_plan(commit_step("a"), commit_step("b"), GATE, code=5)
    branches = git(heeler.repo, "branch")

    done = open_in(
        heeler, "work/gate", 'ls a b; cat; test "$HEELER_PORT" && exit 7', code=7, input="in"
    )
    assert (done.stdout, done.stderr) == ("a\nb\nin", "")
    assert (opened(heeler), git(heeler.repo, "branch")) == ([], branches)
    assert "Cannot run no-such" in heeler.cli("open", "work/a", "--", "no-such", code=127).stderr

    # An edit keeps its worktree, where the next command finds it.
    assert "is kept" in open_in(heeler, "work", "echo idea > note").stderr
    (kept,) = opened(heeler)
    assert kept["state"] == "retained"
    open_in(heeler, kept["id"], "git add note && git commit -qm Note")
    assert heeler("stop", kept["id"])["state"] == "closed"
    assert [each["path"] for each in heeler("diff", kept["id"])["files"]] == ["note"]
    assert open_in(heeler, kept["id"], "cat note").stdout == "idea\n"

    assert heeler.wait_plan(code=5) == before
    heeler("approve", "work/gate")
    heeler("plan", "land", "work")
    assert {"a", "b", "note"} & {*files_on(heeler.repo, "main")} == {"a", "b"}


def test_a_conflict_is_shown_and_keeps_no_worktree(heeler):
    steps = [{"name": name, "run": commits("same", name)} for name in "ab"]
    assert statuses(heeler.run_plan(*steps, GATE, code=5))["gate"] == "ready"
    error = heeler.error("open", "work/gate", "--", "true", code=1)
    assert (error["code"], "same" in error["message"]) == ("conflict", True)

    shell = heeler.cli("open", "work/gate", input="cat same", real=True)
    assert ("<<<<<<<" in shell.stdout, "conflict in same" in shell.stderr) == (True, True)
    assert opened(heeler) == []


def test_an_editor_keeps_its_folder_and_a_killed_command_does_not(heeler):
    setup = '[worktree]\nsetup = "echo $HEELER_PORT > .env"\n'
    commit(heeler.repo, {".heeler.toml": setup, ".gitignore": ".env\n"})
    heeler.cli("trust", input="y\n")
    heeler.run_plan(commit_step("a"))
    first, again = (heeler("open", "work", "--editor", env={"EDITOR": "test -d"}) for _ in "12")
    assert first == again
    assert Path(first["path"], ".env").read_text() == f"{first['port']}\n"

    latch = heeler.latch("command")
    with heeler.spawn("open", "work/a", "--", "sh", "-c", latch.script) as command:
        latch.reached()
        heeler.kill_supervisor()
        assert len(opened(heeler)) == 2
        command.kill()
        latch.open()
    heeler.until(lambda: [run["id"] for run in opened(heeler)] == [first["run"]])
    assert Path(first["path"], "a").exists()
    heeler("stop", "--all")
    assert not Path(first["path"]).exists()


def test_a_shell_in_a_working_steps_worktree_has_its_port_and_holds_it_open(heeler):
    latch = heeler.latch("step")
    heeler.start_plan({"name": "a", "run": f"echo port $HEELER_PORT; {latch.script}"})
    latch.reached()
    guest = heeler("open", "work/a")
    heeler.until_screen("work/a", f"port {guest['port']}")
    assert open_in(heeler, "work/a", "echo $HEELER_PORT").stdout == f"{guest['port']}\n"
    shell = heeler("status", guest["run"])
    heeler.press(shell, "echo mine $HEELER_PORT", "Enter")
    heeler.until_screen(shell, f"mine {guest['port']}")

    latch.open()
    heeler.until_run("work/a", state="retained")
    heeler.press(shell, "exit", "Enter")
    heeler.until_run("work/a", state="closed")
    until(lambda: guest["path"] not in map(str, worktrees(heeler.repo)))
