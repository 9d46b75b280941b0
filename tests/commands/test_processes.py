"""Each command works as a real process, which must import for itself all that it needs.

Most other tests run commands in their own process, where everything has long been imported.
"""

import json
from pathlib import Path

import psutil
import pytest

from heeler.supervisor.api.declaration import OPERATIONS
from heeler.supervisor.version import VERSION
from support import conversations, workflows
from support.heeler import by_name, statuses
from support.hosts import Box
from support.puppets import Puppet
from support.repos import commit, commit_step, commits, files_on, git
from support.stages import Job, Worker, decision
from support.terminal import open_heeler
from support.tools import Tools
from support.waiting import until

DECLARED = {name for name, operation in OPERATIONS.items() if not operation.internal}
CLAIMED = set()


def uses_every(*first_words):
    """The test fails unless it gives `program` each command that begins with one of these."""
    commands = {name for name in DECLARED if name.split()[0] in first_words}
    CLAIMED.update(commands)
    return pytest.mark.parametrize("program", [commands], ids=[first_words[0]], indirect=True)


class Program:
    """Starts commands as processes, and notes which."""

    def __init__(self, heeler):
        self._heeler, self.used = heeler, set()

    def __call__(self, *arguments, **options):
        """What it prints for people."""
        return self._heeler.cli(*self._noted(arguments), real=True, **options).stdout

    def spawn(self, *arguments, **options):
        return self._heeler.spawn(*self._noted(arguments), **options)

    def terminal(self, *arguments):
        return open_heeler(self._heeler, *self._noted(arguments))

    def tools(self):
        self.used.add("mcp")
        return Tools(self._heeler)

    def _noted(self, arguments):
        two = " ".join(map(str, arguments[:2]))
        self.used.add(two if two in DECLARED else arguments[0])
        return arguments


@pytest.fixture
def program(request, heeler):
    yield (program := Program(heeler))
    assert request.param - program.used == set(), "These were not run as processes."


def test_every_declared_command_belongs_to_a_test_here():
    assert set() == DECLARED - CLAIMED


@uses_every("alerts", "answer")
def test_the_commands_on_alerts(heeler, program):
    heeler.start_plan({"name": "ok", "gate": "human"})
    assert "Waits for your approval.\n  heeler approve work/ok" in program("alerts")
    assert program("alerts", "--count") == "1\n"
    run = heeler.until_run(heeler.shell("exec cat"), state="working")
    assert "no_request" in program("answer", run["id"], "allow", "--json", code=3)


@uses_every("doctor", "completion", "schema", "integrate")
def test_the_commands_that_need_no_supervisor(heeler, program):
    assert "tmux" in program("doctor")
    assert "_HEELER_COMPLETE" in program("completion", "bash")
    assert "steps" in program("schema", "plan")
    assert "Make this change?" not in program("integrate", "pi", "--yes")
    assert "Nothing to change." in program("integrate", "pi")
    assert not heeler.supervisor_listens()


@uses_every("info", "events", "mcp", "shutdown")
def test_a_supervisor_is_started_asked_and_shut_down(heeler, program):
    assert VERSION in program("info")
    assert json.loads(program("events").splitlines()[0])["kind"] == "supervisor.started"
    with program.tools() as tools:
        assert "subagent_start" in tools.offered()
    assert program("shutdown") == "Heeler is shut down.\n"
    assert not heeler.supervisor_listens()


@uses_every("ui", "attach")
def test_the_commands_that_need_a_terminal(heeler, program):
    run = heeler.shell("echo At work; exec cat")
    for command in ("ui", "attach"):
        with program.terminal(command, run["id"]) as terminal:
            terminal.see("At work")


@uses_every("demo")
def test_the_demo_begins(heeler, program):
    """The test of an installed wheel sees it to its end."""
    with program.spawn("demo", "--headless", env={"TMPDIR": str(heeler.folder)}) as demo:
        first = demo.stdout.readline()
        demo.kill()
    assert "is scripted" in first
    assert len(heeler("plan", "list", "--all")["plans"]) == 1


@uses_every("usage", "budget")
def test_what_was_spent(heeler, program):
    run = heeler.shell("heeler report --tokens 1200 --usd 0.25", "--wait")
    assert "1,200   $0.25" in program("usage", "--by", "agent")
    assert "$0.25 of $2.00" in program("budget", run["id"], "--usd", 2)


@uses_every("start", "status", "report", "wait", "result", "send", "stop")
def test_a_conversation(heeler, puppets, program):
    assert "chat" in program("start", "--name", "chat", "Say hello.")
    run = Puppet(heeler, heeler("status", "chat"))
    assert "working" in program("status")
    program("report", "--result", "Hello.", env={"HEELER_RUN": run.id})
    assert "Hello." in program("wait", "chat")
    assert program("result", "chat") == "Hello.\n"
    program("send", "chat", "Say more.")
    run.hear("Say more.")
    run.until(turn=2)
    run.answer()
    assert "closed" in program("stop", "chat")


@uses_every("open", "search", "rename", "discard")
def test_work_is_found_tried_and_thrown_away(heeler, program):
    run = heeler.shell(commits("cart"), "--wait")
    assert "basket" in program("rename", run["id"], "basket")
    assert program("open", "basket", "--", "cat", "cart") == "x\n"
    assert "basket" in program("search", "--file", "cart")
    assert "Moved 1 commit to the trash" in program("discard", "basket", "--yes")


@uses_every("init", "trust", "peek", "diff", "land", "unfollow", "trash", "gc")
def test_a_runs_work_is_read_landed_and_cleared(heeler, program):
    assert "[worktree]" in program("init")
    commit(heeler.repo, {".heeler.toml": '[worktree]\nsetup = "echo KEY=1 >.env"\n'})
    assert "echo KEY=1" in program("trust", input="y\n")
    run = heeler.shell(f"{commits('cart')}; echo Added", "--wait")
    assert program("peek", run["id"]) == "Added\n"
    assert "+++ b/cart" in program("diff", run["id"])
    program("land", run["id"])
    program("unfollow", run["id"], code=3)
    assert "cart" in files_on(heeler.repo, "main")
    assert run["id"] in program("trash")
    program("trash", "restore", run["id"], "--to", heeler.folder / "restored")
    assert (heeler.folder / "restored/.env").read_text() == "KEY=1\n"
    program("gc", "--branches", "--yes")
    assert git(heeler.repo, "branch", "--list", "heeler/*") == ""


@uses_every("recover", "revive")
def test_a_lost_run_is_found_and_revived(heeler, puppets, program):
    run = Puppet.start(heeler)
    heeler.kill_tmux()
    run.until(state="lost")
    assert run.id in program("recover")
    program("revive", run.id)
    assert run.status()["successor"]


@uses_every("plan", "approve", "reject", "blame")
def test_a_plan_is_built_run_landed_and_removed(heeler, program):
    file = heeler.plan_file(commit_step("a"), {"name": "ok", "needs": "a", "gate": "human"})
    assert "work is valid" in program("plan", "validate", file)
    assert "work/a done" in program("plan", "run", file, "--wait", code=5)
    assert "paused" in program("plan", "pause", "work")
    assert "paused" not in program("plan", "resume", "work")
    program("approve", "work/ok")
    assert "2/2" in program("plan", "wait", "work")
    assert "2/2" in program("plan", "refresh", "work", "--base", "--wait")
    assert "s0 --> s1" in program("plan", "export", "work", "--mermaid")
    assert program("plan", "check", "work")
    program("plan", "land", "work")
    program("plan", "unfollow", "work", code=3)
    assert "a" in files_on(heeler.repo, "main")
    assert "work/a wrote a:1." in program("blame", "a:1")

    program("plan", "new", "notes")
    steps = {"name": "read", "text": "Read it."}, {"name": "ok", "gate": "human"}
    program("plan", "add", "notes", heeler.plan_file(*steps))
    assert "read" in program("plan", "ready", "notes")
    program("reject", "notes/ok", "--note", "Too soon.")
    assert "Too soon." in program("plan", "status", "notes")
    program("plan", "abandon", "notes")
    program("plan", "remove", "notes", "--yes")
    assert [line.split()[0] for line in program("plan", "list").splitlines()][-1:] == ["work"]


@uses_every("step", "message", "pick", "compare")
def test_steps_are_edited_claimed_and_finished(heeler, program):
    heeler.start_plan(*({"name": name, "text": "Do it."} for name in "abc"))

    def step(verb, *arguments):
        program("step", verb, "work/a", *arguments)
        return heeler("step", "show", "work/a")

    assert step("link", "b")["needs"] == ["b"]
    assert step("unlink", "b")["needs"] == []
    assert step("update", "--title", "The first")["title"] == "The first"
    assert "The first" in program("step", "show", "work/a")
    assert step("claim", "--as", "me")["holder"] == "me"
    assert step("heartbeat")["heartbeat"]
    assert "Half way." in str(step("log", "--note", "Half way.")["log"])
    program("message", "send", "work/a", "Mind the gap.")
    assert "Mind the gap." in program("message", "inbox", "work/a")
    assert step("block", "--note", "No key.")["status"] == "blocked"
    assert step("unblock")["status"] == "ready"
    heeler("step", "claim", "work/a", "--as", "me")
    assert step("release")["status"] == "ready"
    heeler("step", "claim", "work/a", "--as", "me")
    assert step("fail", "--note", "No luck.")["status"] == "failed"
    assert step("retry")["status"] == "ready"
    heeler("step", "claim", "work/a", "--as", "me")
    assert step("stop")["status"] == "failed"
    heeler("step", "retry", "work/a")
    heeler("step", "claim", "work/a", "--as", "me")
    assert step("done", "--summary", "Did it.")["status"] == "done"
    program("step", "set", "work/b", "done", "--yes")
    program("step", "cancel", "work/c")
    assert statuses(heeler.wait_plan()) == {"a": "done", "b": "done", "c": "dropped"}

    assert "workers/true" in program("step", "spawn", "true", "--agent", "shell")

    heeler.agent("reader", "sleep 999")
    reviewed = {"name": "d", "run": "true", "review": "scout", "candidates": 1}
    heeler.start_plan(reviewed, name="more", agent="reader")
    heeler.until_step("more/d-1", in_review=True)
    assert "done" in program("step", "verdict", "accept", "more/d-1")
    assert "CHECKS" in program("compare", "more/d")
    assert "d-1" in program("pick", "more/d-1")


@uses_every("workflow")
def test_a_workflow_is_started_approved_and_abandoned(heeler, program):
    heeler.configure('[profiles.script]\nagent = "shell"')
    source = workflows.template(workflows.gate("first"), workflows.gate("last", "first"))
    assert "is valid" in program("workflow", "validate", "--template", "-", input=source)
    program(
        "workflow", "start", "--template", "-", "--bindings", '{"doer": "script"}', input=source
    )
    program("workflow", "approve", "work/first")
    assert "last" in program("workflow", "reconcile", "work")
    assert "1/2" in program("workflow", "status", "work")
    program("workflow", "abandon", "work")
    assert by_name(heeler("plan", "status", "work"))["last"]["status"] == "dropped"


@uses_every("adopt", "fork")
def test_a_conversation_is_listed_adopted_and_forked(heeler, program):
    conversations.stand_in(heeler)
    conversations.claude(heeler.folder / "user/.claude", "5f3a", heeler.repo, "Fix the cart.")
    assert "Fix the cart." in program("adopt")
    assert "fix-the-cart" in program("adopt", "5f")
    assert "heeler/runs/fix-the-cart-fork" in program("fork", "5f3a")


@uses_every("lifecycle")
def test_a_lifecycle_goes_from_its_goal_to_delivery(heeler, puppets, program):
    def by(worker, *arguments):
        return program(*arguments, cwd=worker.folder, env={"HEELER_RUN": worker.puppet.id})

    assert "heeler" in program("lifecycle", "packs")
    program("lifecycle", "start", "--goal", "Improve it.", "--id", "job")
    rules = "schema: daidala.workflow-constraints/v1\nglobal: [Be brief.]\n"
    program("lifecycle", "replace-constraints", "job", "-", input=rules)
    (job := Job(heeler)).complete(Worker(heeler, "define"))

    planner = Worker(heeler, "plan")
    skills = planner("step", "show")["skills"]
    chosen = (decision(skill["name"], rank=rank) for rank, skill in enumerate(skills, 1))
    by(planner, *planner.activation(*chosen))
    by(planner, *planner.submission("The first way.", "--verify", "true"))
    planner.finish()
    program("lifecycle", "replace-plan", "job", "-", "--verify", "true", input="A better way.")
    digest = job.status()["plan_digest"]
    assert digest in program("lifecycle", "status", "job")
    program("lifecycle", "approve", "job", "--digest", digest)

    for stage, verb in {"implement": "capture", "verify": "verify", "review": None}.items():
        (worker := Worker(heeler, stage)).activate()
        (worker.folder / "README.md").write_text("A better shop.\n")
        by(worker, "lifecycle", verb) if verb else worker.evidence([])
        worker.finish()
    (deliverer := Worker(heeler, "deliver")).activate()
    assert "README.md" in by(deliverer, "lifecycle", "deliver")


@pytest.mark.long
@uses_every("hosts")
def test_a_host_is_installed_on_and_listed(heeler, program):
    box = Box(heeler, installed=False, banner="Welcome")
    assert "Run `heeler hosts install box`." in program("hosts")
    assert heeler.error("hosts", "install", "bax", code=2)["code"] == "unknown_host"
    assert f"reachable  {VERSION}" in program("hosts", "install", "box")
    assert "box" in program("hosts", "give-up", "box")
    there = psutil.Process(box.heeler("info")["supervisor_pid"])
    assert there.cmdline()[0] == str(box.folder / "user/.local/share/heeler/venv/bin/python")

    box.heeler.program = str(Path(there.cmdline()[0]).with_name("heeler"))
    run = box.heeler.shell("sleep 999")
    [file] = box.folder.glob("user/.local/share/heeler/venv/lib/*/*/heeler/supervisor/version.py")
    file.write_text(file.read_text().replace(f'"{VERSION}"', '"999.0.0"'))
    until(lambda: heeler("hosts")["hosts"][0]["version"] == "999.0.0", "the host's upgrade")
    assert heeler.error("hosts", "install", "box", code=3)["code"] == "newer_installed"
    assert box.heeler("status", run["id"])["state"] == "working"
