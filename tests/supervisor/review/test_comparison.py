"""Candidates are compared and never merged, and conflicts and landed work are named as such."""

from contextlib import closing

from heeler.supervisor.api import operations
from heeler.supervisor.api.client import Client
from support.heeler import by_name
from support.puppets import Puppet
from support.repos import commit, commit_step, commits, git


def ask(heeler, operation):
    return Client(heeler.home, heeler.repo).call(operation)


def test_candidates_are_compared_before_and_after_the_pick(heeler):
    latch = heeler.latch("third")
    third = f"test $HEELER_STEP != try-3 || {{ echo more > unsaved; {latch.script}; }}"
    step = {"name": "try", "run": f"{commits('same', '$HEELER_STEP')}; {third}", "candidates": 3}
    heeler.start_plan(step | {"verify": "true"}, commit_step("other"))
    latch.reached()
    for name in ("try-1", "try-2"):
        heeler.until_step(f"work/{name}", status="verified")
    heeler.until_step("work/other", status="done")

    compared = heeler("compare", "work/try", "1", "work/try-3")
    sizes = [(c["passed"], c["checks"], c["files"], c["added"]) for c in compared["candidates"]]
    assert sizes == [(1, 1, 1, 1), (1, 1, 1, 1), (0, 1, 2, 2)]
    assert [each["path"] for each in compared["changes"]] == ["same", "unsaved"]
    assert ask(heeler, operations.Changes(step="work/try")).files == []
    assert [each.path for each in ask(heeler, operations.Changes(plan="work")).files] == ["other"]
    assert heeler.error("open", "work/try", "--", "true", code=3)["code"] == "pick"
    assert heeler.error("compare", "work/try", "1", "9", code=2)["code"] == "not_a_candidate"
    assert heeler.error("compare", "work/other", code=3)["code"] == "no_candidates"

    heeler("pick", "work/try-2")
    heeler.wait_plan()
    after = heeler("compare", "work/try-1")
    assert after["picked"] == "try-2"
    assert after["candidates"][0] == compared["candidates"][0] | {"status": "dropped"}
    assert after["candidates"][0]["seconds"] > 0
    assert "-try-1\n+try-2\n" in heeler.cli("compare", "work/try", "try-1", "2").stdout


def test_conflict_markers_name_the_steps(heeler):
    git(heeler.repo, "config", "merge.conflictStyle", "merge")
    steps = [{"name": name, "run": commits("same", name)} for name in ("api", "web")]
    heeler.start_plan(commit_step("docs"), *steps)
    heeler.wait_plan()
    files = {each.path: each.patch for each in ask(heeler, operations.Changes(plan="work")).files}
    markers = [line for line in files["same"].splitlines() if line.startswith(("+<", "+>"))]
    assert markers == ["+<<<<<<< docs, api", "+>>>>>>> web"]


def test_steps_say_whether_they_have_landed(heeler):
    def landings():
        steps = by_name(heeler("plan", "status", "work"))
        return [steps[name].get("landing") for name in "abc"]

    idle = {"name": "c", "run": "true", "needs": "b"}
    heeler.start_plan(commit_step("a"), commit_step("b") | {"needs": "a"}, idle)
    heeler.wait_plan()
    assert landings() == ["unlanded", "unlanded", None]
    heeler("plan", "land", "work")
    assert landings() == ["landed", "landed", None]


def test_a_closed_worker_is_landed_and_then_continued_with_a_message(heeler, puppets):
    worker = Puppet.start(heeler)
    commit(worker.run["worktree"], {"fix": "x"})
    worker.answer()
    worker.until(state="idle")
    assert heeler("stop", worker.run["id"])["landing"] == "unlanded"
    heeler("land", worker.run["id"])
    assert worker.status()["landing"] == "landed"
    assert heeler.error("revive", worker.run["id"], "--message", " ", code=2)["code"] == "usage"
    again = heeler("revive", worker.run["id"], "--message", "Now test it.")
    assert (again["task"], again.get("landing")) == ("Now test it.", None)
    assert git(again["worktree"], "show", "HEAD:fix") == "x"


def test_a_watcher_learns_of_a_subagents_unlanded_work_from_its_lead(heeler, lead, delegate):
    def until_lead_has(wanted):
        views = (run for update in updates for run in update.runs if run.id == lead.id)
        next(run for run in views if run.unlanded_subagents == wanted)

    child = delegate(profile="worker")
    with closing(Client(heeler.home, heeler.repo).stream(operations.Watch())) as updates:
        until_lead_has(())
        commit(child.run["worktree"], {"fix": "x"})
        child.answer()
        child.until(delivery="delivered")
        heeler("stop", child.id)
        until_lead_has((child.id,))
        heeler("land", child.id)
        until_lead_has(())


def test_the_form_for_a_new_run_can_ask_for_only_a_review(heeler, puppets):
    asked = operations.StartCandidates(operations.Start(task="Fix it."), "scout", 2)
    [step] = ask(heeler, asked).steps
    assert (step.kind, step.review, step.rounds) == ("prompt", "scout", 2)
