"""A real CLI works on a host, where alone it is installed and logged in."""

import pytest

from support.hosts import Box
from support.model import INPUT_TOKENS, OUTPUT_TOKENS, Call, Hold, Say, Shell
from support.real_agents import needs_permission
from support.repos import files_on

pytestmark = pytest.mark.agents


def test_a_step_on_a_host_is_answered_from_home_and_its_commit_comes_back(heeler, user, script):
    bare = heeler.folder / "user"
    heeler.environment |= {"HOME": str(bare), "PATH": f"{heeler.folder}/programs:/usr/bin:/bin"}
    (bare / ".gitconfig").write_text("[user]\nname = Operator\nemail = operator@example.invalid\n")
    path = f"{heeler.folder}/host-box/programs:{user.env['PATH']}"
    Box(heeler, variables=user.env | {"PATH": path})
    asked = heeler.folder / "asked"
    script.on(
        "WORK",
        needs_permission("claude", asked),
        Shell("echo a > a && git add a && git commit -m a"),
        Call("step_done", {"summary": "Made a."}, server="heeler"),
        Say("Finished."),
    )
    checks = {check["name"]: check for check in heeler("doctor", code=None)["checks"]}
    assert "no login" not in checks["host box: claude"]["detail"]

    script.on("LATER", Call("step_done", {"summary": "Seen."}, server="heeler"), Say("Finished."))
    later = {"name": "b", "needs": ["a"], "prompt": "LATER"}
    heeler.start_plan({"name": "a", "prompt": "WORK"}, later, agent="claude", host="box")
    run = heeler.until_step("work/a", phase="running")["run"]
    heeler.until(lambda: heeler("status", run)["permission"], lambda: heeler("peek", run))
    assert heeler("answer", run, "allow")["decision"] == "allow"

    heeler.until_step("work/b", status="done")
    step = heeler("step", "show", "work/a")
    assert (step["host"], step["handoff"]["summary"]) == ("box", "Made a.")
    assert asked.exists()
    assert "a" in files_on(heeler.repo, step["branch"])
    assert heeler.until_run(run, state="closed", result="Finished.")["usage"]["output_tokens"]

    each = INPUT_TOKENS + OUTPUT_TOKENS
    script.on("SPEND", Shell("true"), Shell("true"), Hold(Say("Too dear.")))
    script.on("there is room again", Say("Went on."))
    run = heeler("start", "--agent", "claude", "--host", "box", "--budget-tokens", each, "SPEND")
    assert "budget" in heeler.until_run(run, state="idle", outcome="aborted")["reason"]
    heeler("budget", run["id"], "--tokens", 20 * each)
    heeler.until_run(run, result="Went on.", turn=2)
