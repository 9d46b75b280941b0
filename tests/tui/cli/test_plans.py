from support.heeler import alive
from support.repos import git
from support.terminal import open_heeler

DIAMOND = """\
steps:
  - {name: top, run: make}
  - {name: left, needs: top, run: make, title: The left side}
  - {name: right, needs: top, run: make}
  - {name: ok, needs: [left, right], gate: human}
"""


def test_validate_draws_the_graph_and_starts_nothing(heeler):
    drawn = heeler.cli("plan", "validate", "-", input=DIAMOND).stdout
    assert drawn.startswith("plan is valid, with 4 steps.\n")
    assert "The left side" in drawn
    steps = heeler("plan", "validate", "-", input=DIAMOND)["steps"]
    assert [step["stage"] for step in steps] == [1, 2, 2, 3]
    assert not heeler.supervisor_listens()


def test_a_plan_with_any_problem_is_not_created(heeler):
    (heeler.repo / "bad.yaml").write_text(
        DIAMOND.replace("[left", "[lft").replace("title", "titel")
    )
    for command in ("validate", "run"):
        assert heeler.cli("plan", command, "bad.yaml", code=2).stderr.splitlines() == [
            "bad.yaml:3: Unknown key `titel`. Did you mean `title`?",
            "bad.yaml:5: There is no step `lft`. Did you mean `left`?",
        ]
    problems = heeler.error("plan", "run", "bad.yaml", code=2)["problems"]
    assert [problem["line"] for problem in problems] == [3, 5]

    heeler.configure('[agents.gone]\ncommand = ["no-such-program"]')
    late = DIAMOND + "  - {name: late, needs: ok, agent: gone, prompt: Go.}"
    assert heeler.error("plan", "run", "-", input=late, code=2)["code"] == "agent_missing"
    assert heeler("plan", "list")["plans"] == []
    assert git(heeler.repo, "branch", "--list", "heeler/*") == ""


def test_a_pipe_gets_a_plain_line_for_each_change_as_it_happens(heeler):
    latch = heeler.latch("work")
    plan = heeler.plan_file(
        {"name": "a", "run": latch.script},
        {"name": "bad", "needs": "a", "run": "exit 3"},
        {"name": "ok", "needs": "a", "gate": "human"},
    )
    with heeler.spawn("plan", "run", plan, "--wait") as waiting:
        try:
            while (line := waiting.stdout.readline()) == "work/a ready\n":
                pass
            assert line == "work/a working\n"
            latch.reached()
            heeler.kill_supervisor()
        finally:
            latch.open()
        rest = waiting.stdout.read()
    assert waiting.returncode == 5
    for line in ("a done", "ok needs approval", "bad failed: Its script exited 3."):
        assert rest.splitlines().count(f"work/{line}") == 1
    for advice in ("heeler step retry work/bad", "heeler approve work/ok"):
        assert advice in rest
    assert "work/a working" not in rest
    assert "\x1b" not in rest


def test_a_terminal_gets_one_picture_that_is_redrawn(heeler):
    first, second = heeler.latch("first"), heeler.latch("second")
    plan = heeler.plan_file(
        {"name": "[bold]a", "run": first.script},
        {"name": "b", "needs": "[bold]a", "run": second.script},
    )
    with open_heeler(heeler, "plan", "run", plan, "--wait") as terminal:
        terminal.see("work  0/2  running", "[bold]a  working")
        first.open()
        terminal.see("work  1/2  running", "[bold]a  done", without=["0/2"])
        second.open()
        terminal.see("work  2/2  done", without=["running"])


def test_an_interrupted_wait_leaves_the_plan_working(heeler):
    plan = heeler.plan_file({"name": "a", "run": "exec cat"})
    with open_heeler(heeler, "plan", "run", plan, "--wait") as terminal:
        terminal.see("a  working")
        terminal.press("C-c")
        terminal.until(lambda: not alive(terminal.process.pid), "the command to end")
        assert "Traceback" not in terminal.screen()
    assert heeler("step", "show", "work/a")["status"] == "working"
