"""A mend works on the host that had the work, if its agent is there."""

from support.heeler import by_name
from support.hosts import Box
from support.repos import commit, commit_step, commits, git

RARE = f"""#!/bin/sh
[ -z "$HEELER_STEP" ] && {commits("a")} && exec heeler report --result Done
echo both > a; git commit -qam Mend; heeler step done
"""


def box_with_an_agent(heeler):
    box = Box(heeler)
    heeler.configure('[agents.rare]\ncommand = ["rare", "{prompt_file}"]')
    (box.bin / "rare").write_text(RARE)
    (box.bin / "rare").chmod(0o755)


def test_a_plan_is_mended_on_its_host(heeler):
    box_with_an_agent(heeler)
    heeler.run_plan(commit_step("a"), host="box", agent="rare")
    commit(heeler.repo, {"a": "mine\n"})
    heeler("plan", "land", "work", "--mend")
    assert by_name(heeler("plan", "status", "work"))["mend"]["host"] == "box"
    assert git(heeler.repo, "show", "main:a") == "both"


def test_a_lone_run_is_mended_on_a_host_that_a_new_supervisor_has_yet_to_meet(heeler):
    box_with_an_agent(heeler)
    run = heeler("start", "--host", "box", "--agent", "rare", "--wait", "Go.")
    heeler("stop", run["id"])
    heeler.kill_supervisor()
    commit(heeler.repo, {"a": "mine\n"})
    heeler("land", run["id"], "--mend")
    assert git(heeler.repo, "show", "main:a") == "both"
