"""Each limit refuses at its default size, and names itself, within a cap on memory and CPU time.

The caps hold for the supervisor, for each command that is refused, and for whatever a pane runs.
"""

import json

import psutil
import pytest

from support import workflows
from support.puppets import Puppet
from support.tools import Tools

MEMORY, CPU_SECONDS = 512 * 2**20, 20
CAPS = f"""import resource
resource.setrlimit(resource.RLIMIT_DATA, ({MEMORY}, {MEMORY}))
resource.setrlimit(resource.RLIMIT_CPU, ({CPU_SECONDS}, {CPU_SECONDS}))
"""


@pytest.fixture
def heeler(heeler):
    (heeler.folder / "sitecustomize.py").write_text(CAPS)
    heeler.environment["PYTHONPATH"] = str(heeler.folder)
    supervisor = psutil.Process(heeler("info")["supervisor_pid"])
    yield heeler
    assert heeler("info")["supervisor_pid"] == supervisor.pid


def refusal(heeler, *arguments, code=3, **options):
    said = heeler.cli(*arguments, code=code, real=True, **options).stderr
    assert len(said) < 100_000
    return said


def plan(*steps):
    return json.dumps({"steps": steps})


def script(name="a", **keys):
    return {"name": name, "run": "true", **keys}


def numbered(count, step):
    return plan(*(script(f"s{n}") | step(n) for n in range(count)))


def aliases():
    return "\n".join(["k0: &k0 x", *(f"k{n}: &k{n} [{f'*k{n - 1}, ' * 9}]" for n in range(1, 40))])


LONG = "x" * 80
PLANS = {
    "bytes": (lambda: "#" * 60 * 2**20, 3, "limits.plan_file_bytes"),
    "steps": (lambda: numbered(10_001, lambda _: {}), 3, "limits.plan_steps"),
    "prompt": (lambda: plan(script(run="x" * (2**20 + 1))), 2, "limits.prompt_bytes"),
    "aliases": (aliases, 2, "With its aliases, the file is over the limit"),
    "nesting": (lambda: "[" * 2**22, 2, "maximum nesting depth"),
    "values": (lambda: "[" + "a," * 2**21, 2, "The file is over the limit of 500,000 values"),
    "merges": (
        lambda: "<<: [" + "".join(f"{{k{n}: 1}}," for n in range(100_000)) + "]",
        2,
        "more from here on",
    ),
    "typos": (
        lambda: numbered(10_000, lambda n: {"name": f"step-{n}{LONG}", "needs": f"stap-{n}{LONG}"}),
        2,
        f"There is no step `stap-7{LONG}`. Did you mean `step-7{LONG}`?",
    ),
    "cycle": (lambda: numbered(10_000, lambda n: {"needs": f"s{(n + 1) % 10_000}"}), 2, "A cycle"),
    "patterns": (lambda: plan(script(touches=[*map(str, range(250_000))])), 2, "500 patterns"),
    "wildcards": (lambda: plan(script(touches="*a" * 14 + "b")), 2, "more than 6 wildcards"),
    "time": (lambda: plan(script(timeout="1s" * 2**21)), 2, "must be a time"),
}


@pytest.mark.parametrize("case", PLANS)
def test_a_plan_file(heeler, case):
    source, code, cause = PLANS[case]
    assert cause in refusal(heeler, "plan", "run", "-", input=source(), code=code)
    assert heeler("plan", "list")["plans"] == []


def test_the_most_steps_may_all_have_one_name(heeler):
    nodes = json.dumps({"nodes": [{"name": "a", "text": "x"}] * 10_000})
    steps = heeler("plan", "validate", "-", input=nodes, real=True)["steps"]
    assert [step["name"] for step in steps] == ["a", *(f"a-{n}" for n in range(2, 10_001))]


def test_the_longest_scopes_are_compared(heeler):
    def step(name):
        return {"name": name, "text": "", "touches": [f"src/{name}{n}/*.py" for n in range(500)]}

    heeler.start_plan(step("a"), step("b"))
    for name in "ab":
        assert heeler("step", "claim", f"work/{name}", "--as", name)["holder"] == name


def stages(count, body=""):
    return [workflows.stage(f"s{n}", body=body) for n in range(count)]


@pytest.mark.parametrize(
    ("listed", "cause"),
    [
        (stages(10_001), "limits.plan_steps"),
        (stages(1, "${params.x}" * 90_000), "limits.prompt_bytes"),
        (stages(9_000, "${params.x}"), "over the limit of 64 MB in all"),
    ],
    ids=["stages", "one-task", "all-tasks"],
)
def test_a_template(heeler, puppets, listed, cause):
    source = workflows.template(*listed, params={"x": {"default": "y" * 900_000}})
    error = workflows.start(heeler, source, profile="worker", code=3, real=True)["error"]
    assert cause in f"{error['message']} {error['next']}"
    assert heeler("plan", "list")["plans"] == []


def test_a_list_that_would_fan_out_past_the_steps_of_a_plan(heeler, puppets):
    source = workflows.source(expand_out={"key": "items", "max": 10**6})
    fan_outs = [workflows.fan_out(f"fix{n}") for n in range(1000)]
    workflows.start(heeler, workflows.template(source, *fan_outs), profile="worker")
    done = ("step", "done", "--metadata", json.dumps({"items": [{}] * 10_000}))
    assert "limits.plan_steps" in Puppet.of(heeler, "work/scan")(*done, code=3)["error"]["next"]


@pytest.mark.parametrize(
    ("source", "code", "cause"),
    [
        ("#" * 2**21, 3, "over the limit of 1,048,576 bytes"),
        ("a" + ".a" * 400_000 + " = 1", 2, "nested too deeply"),
        ("a = " + "[" * 500_000, 2, "nested too deeply"),
        ("a = " + "1" * 500_000, 2, "4300 digits"),
    ],
    ids=["bytes", "dotted-key", "nesting", "number"],
)
def test_a_repositorys_toml(heeler, source, code, cause):
    (heeler.repo / ".heeler.toml").write_text(source)
    assert cause in refusal(heeler, "start", "--agent", "shell", "true", code=code)


def test_a_pack_and_constraints(heeler, puppets):
    (huge := heeler.folder / "huge").write_text("#" * 2**21)
    (bomb := heeler.folder / "bomb").write_text(aliases())
    start = ("lifecycle", "start", "--goal", "Improve it.")
    assert "limit of 1,048,576 bytes" in refusal(heeler, *start, "--pack", huge)
    assert "limit of 65,536 bytes" in refusal(heeler, *start, "--constraints", huge, code=2)
    for option in ("--pack", "--constraints"):
        assert "With its aliases" in refusal(heeler, *start, option, bomb, code=2)


def test_a_prompt_and_a_file_without_end(heeler):
    start = ("start", "--agent", "shell", "--task-file")
    assert "limits.prompt_bytes" in refusal(heeler, *start, "-", input="x" * (2**20 + 1))
    assert "for any file" in refusal(heeler, *start, "/dev/zero")
    assert heeler("status", "--all")["runs"] == []


def test_a_message_a_note_and_a_handoff(heeler, puppets):
    heeler.start_plan({"name": "a", "prompt": "Work."})
    (worker := Puppet.start(heeler)).answer()
    Puppet.of(heeler, "work/a")
    for command in (
        ("send", worker.id),
        ("message", "send", "work/a"),
        ("step", "log", "work/a", "--note"),
        ("step", "done", "work/a", "--summary"),
        ("lifecycle", "start", "--goal"),
    ):
        assert "limits.message_bytes" in refusal(heeler, *command, "x" * (2**16 + 1))


def test_eight_steps_work_in_a_plan_and_sixty_four_runs_in_all(heeler):
    def start(name, count, **top):
        steps = (script(f"s{n}", run="exec cat", workspace="dir:.") for n in range(count))
        heeler.start_plan(*steps, name=name, **top)

    def working(name):
        return sum(step["status"] == "working" for step in heeler("plan", "status", name)["steps"])

    start("few", 9)
    heeler.until_step("few/s7", phase="running")
    start("many", 1000, parallel=1000)
    heeler.until_step("many/s55", phase="running")
    assert "limits.live_runs" in refusal(heeler, "start", "--agent", "shell", "true")
    assert (working("few"), working("many")) == (8, 56)


def test_a_parent_has_one_worker(heeler, puppets):
    with Tools(heeler, Puppet.start(heeler, "--profile", "lead").run) as tools:
        tools("subagent_start", profile="worker", task="One.")
        error = tools.error("subagent_start", profile="worker", task="Two.")
    assert "limits.workers_per_parent" in error["next"] and "step_spawn" in error["next"]


def test_agents_that_hand_every_goal_on_stop_at_the_third_plan(heeler):
    goal = {"name": "deeper", "goal": "Hand it on.", "agent": "shirker"}
    file, said = heeler.plan_file(goal), heeler.folder / "said"
    heeler.agent("shirker", f"heeler plan run {file} 2>>{said} && exec cat")
    heeler("plan", "run", file)
    heeler.until_event("step.failed")
    assert "limits.depth" in said.read_text()
    assert len(heeler("status", "--all")["runs"]) == 2
