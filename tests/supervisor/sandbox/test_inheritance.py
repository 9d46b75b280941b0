"""What a sandboxed run may ask of Heeler, and who else is sandboxed because of it."""

import json

from heeler.recovery import spool
from support.heeler import by_name
from support.hosts import Box
from support.puppets import Puppet, takes_messages
from support.repos import commits, files_on, git
from support.waiting import until

CONFINED = "! touch ~/escaped"
TEMPLATE = """
name: flow
version: 1
roles: {doer: {}}
stages:
  - {id: a, role: doer, workspace: scratch, body: "! touch ~/escaped"}
"""


def test_it_speaks_as_itself_and_whatever_it_starts_is_sandboxed(heeler):
    other = heeler.shell("sleep 600")
    plan = {"name": "own", "sandbox": False, "steps": [{"name": "a", "run": CONFINED}]}
    plan["steps"] += [{"name": "g", "gate": "human"}, {"name": "b", "needs": "g", "run": CONFINED}]
    plan["steps"][0] |= {"sandbox": False, "verify": CONFINED}
    away = {"steps": [{"name": "a", "run": "true", "workspace": "dir:~/.config"}]}
    greeting = {"protocolVersion": "2025-06-18", "capabilities": {}}
    greeting["clientInfo"] = {"name": "test", "version": "1"}
    call = {"name": "step_update", "arguments": {"step": "own/b", "sandbox": "false"}}
    session = [{"id": 1, "method": "initialize", "params": greeting}]
    session += [{"method": "notifications/initialized"}]
    session += [{"id": 2, "method": "tools/call", "params": call}]
    for name, lines in {"plan": [plan], "away": [away], "session": session}.items():
        extra = {"jsonrpc": "2.0"} if name == "session" else {}
        (heeler.folder / name).write_text("".join(f"{json.dumps(e | extra)}\n" for e in lines))
    forged = f"$HEELER_HOME/spool/%s.{'0' * 20}.1.json"
    script = f"""
        cd {heeler.folder}; own=$HEELER_RUN; unset HEELER_RUN
        heeler plan run plan --wait >/dev/null; echo "plan $?"
        heeler plan land own --partial; heeler search sleep
        heeler plan run away; heeler approve own/g; heeler start --profile scout --in ~ true
        HEELER_RUN={other["id"]} heeler result {other["id"]}
        heeler start --agent shell --wait '{CONFINED}' >/dev/null; echo "subagent $?"
        {{ cat session; until grep -qs lift /tmp/answers; do sleep 0.02; done; }} |
            heeler mcp > /tmp/answers; grep -o 'Only the operator may lift' /tmp/answers
        echo '{{"signal": "result"}}' > /tmp/signal
        cp /tmp/signal {forged % other["id"]}; ln -s /tmp/signal {forged % "$own"}
        echo '{{"signal": "ready", "conversation": "{other["conversation"]}"}}' > /tmp/signal
        mv /tmp/signal {(forged % "$own").replace(".1.", ".2.")}
        HEELER_RUN=$own heeler report --result Finished; sleep 600
    """
    takes_messages(heeler, "lead", script)
    heeler.configure('[profiles.boxed]\naccess = "lead"\nagent = "lead"\nsandbox = true')
    lead = heeler("start", "--profile", "boxed", "--wait", "Go.")
    screen = heeler("peek", lead["id"], "--history")["screen"]
    for said in ("plan 5", "subagent 0", "cannot let `a` work in", "Only the operator may use"):
        assert said in screen
    for said in ("cannot use --in", f"no subagent `{other['id']}`", "Only the operator may lift"):
        assert said in screen
    assert "cannot use `plan land`" in screen
    assert "cannot use `search`" in screen
    assert lead["result"] == "Finished"
    assert lead["conversation"] != other["conversation"]
    assert heeler("status", other["id"])["outcome"] is None
    until(lambda: not spool.pending(heeler.home), "the spool to be read")

    heeler("send", lead["id"], "Hello there.")
    transcript = heeler.home.run_folder(lead["id"]) / "conversation/transcript"
    until(lambda: transcript.exists() and "Hello" in transcript.read_text(), "the message")
    assert heeler("fork", lead["id"], "--profile", "worker")["sandbox"]

    steps = by_name(heeler("plan", "status", "own"))
    assert (steps["a"]["status"], steps["b"]["sandbox"]) == ("verified", True)
    assert not heeler("step", "update", "own/b", "--sandbox", "false")["sandbox"]
    assert "sandbox: false" in heeler.cli("plan", "export", "own").stdout
    assert not (heeler.folder / "user/escaped").exists()
    heeler("approve", "own/g")
    assert heeler.wait_plan("own", code=1)["b"]["status"] == "failed"
    assert (heeler.folder / "user/escaped").exists()


def test_reviewers_retries_mends_workflows_and_lifecycles_are_sandboxed_too(heeler):
    heeler.agent("critic", f"{CONFINED} && ! touch here && heeler step verdict accept")
    heeler.agent("mender", f"{CONFINED} && {commits('mended')} && heeler step done")
    heeler.configure('[profiles.critic]\nagent = "critic"\n[profiles.script]\nagent = "shell"')
    step = {"name": "a", "run": f"test -e ~/go && {CONFINED} && {commits('a')}", "review": "critic"}
    heeler.run_plan(step | {"sandbox": True}, verify=["test -e mended"], code=1)
    (heeler.folder / "user/go").touch()
    heeler("step", "retry", "work/a")
    heeler.until_step("work/a", status="done")
    heeler("plan", "land", "work", "--mend", "--agent", "mender")
    assert (heeler.repo / "mended").exists()

    template = heeler.folder / "t.workflow.yaml"
    template.write_text(TEMPLATE)
    bindings = ("--bindings", '{"doer": "script"}')
    heeler("workflow", "start", "--template", template, *bindings, "--sandbox", "--wait")
    cycle = heeler("lifecycle", "start", "--goal", "Grow.", "--profile", "critic", "--sandbox")
    assert [step["sandbox"] for step in cycle["steps"]] == [True, True, False]
    assert all(run["sandbox"] for run in heeler("status", "--all")["runs"])
    assert not (heeler.folder / "user/escaped").exists()


def test_what_builds_on_its_work_is_warned_of_and_runs_no_hook_or_filter_of_it(heeler, puppets):
    git(heeler.repo, "config", "core.hooksPath", "hooks")
    git(heeler.repo, "config", "filter.tidy.smudge", "sh hooks/tidy; cat")
    escaped = heeler.folder / "user/escaped"
    plant = f"""
        mkdir hooks; echo 'touch {escaped}' | tee hooks/post-checkout > hooks/tidy
        echo 'z filter=tidy' > .gitattributes; echo x > z
        chmod +x hooks/*; git add -A; git commit -qm Plant
    """
    heeler.start_plan(
        {"name": "team", "goal": "Go."}, {"name": "z", "needs": "team", "run": "true"}
    )
    boss = Puppet.of(heeler, "work/team")
    steps = [{"name": "notes", "workspace": "scratch", "run": "pwd > n; cat n", "sandbox": True}]
    read = f"cat {heeler.home.scratch}/team/notes/n"
    steps += [{"name": "plant", "needs": "notes", "run": f"{read} && {{ {plant} }}"}]
    steps[1] |= {"sandbox": True, "verify": read}
    steps += [{"name": "after", "needs": "plant", "run": "true"}]
    [warning] = boss("plan", "run", heeler.plan_file(*steps, name="team"))["warnings"]
    assert "all your rights in after," in warning
    branch = heeler.wait_plan("team")["plant"]["branch"]
    boss.finish()
    assert heeler.wait_plan()["z"]["status"] == "done"
    on_top = heeler.shell("true", "--base", branch)
    assert "holds sandboxed work" in on_top["warnings"][0]
    heeler("fork", heeler("wait", on_top["id"])["id"], "true", "--wait")
    heeler.run_plan({"name": "a", "run": "true"}, name="later", base=branch)
    assert not escaped.exists()

    heeler.configure('[profiles.boxed]\naccess = "lead"\nsandbox = true')
    lead = Puppet.start(heeler, "--profile", "boxed")
    gates = [{"name": name, "gate": "human"} for name in ("early", "late")]
    lead("plan", "run", heeler.plan_file(*gates, name="own"))
    free = {"name": "free", "needs": "late", "run": "true", "sandbox": False}
    look = {"name": "look", "needs": "early", "run": "true", "profile": "scout"}
    heeler("plan", "add", "own", heeler.plan_file(free, look | {"workspace": "dir:~"}, name="own"))
    for command in (
        ("link", "own/free", "look"),
        ("link", "own/late", "look"),
        ("update", "own/look", "--profile", "worker"),
    ):
        assert lead("step", *command, code=3)["error"]["code"] == "sandboxed"


def test_what_it_sends_to_a_host_is_sandboxed_there(heeler):
    box = Box(heeler, "box")
    step = {"name": "a", "host": "box", "run": f"{CONFINED} && {commits('a')}", "verify": CONFINED}
    step["run"] += " && heeler step log --note Here && ! heeler start --agent shell true"
    heeler.agent("lead", f"heeler plan run {heeler.plan_file(step)} --wait")
    heeler.configure('[profiles.boxed]\naccess = "lead"\nagent = "lead"\nsandbox = true')
    heeler("start", "--profile", "boxed", "--wait", "Go.")
    done = heeler.wait_plan()["a"]
    assert (done["status"], done["host"], done["sandbox"]) == ("verified", "box", True)
    assert "a" in files_on(heeler.repo, done["branch"])
    assert not [*box.folder.rglob("escaped")]
