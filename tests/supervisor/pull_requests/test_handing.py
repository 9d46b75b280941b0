"""Feedback reaches the agent that it is for, also when it comes at an awkward moment."""

from support.github import authored, until_pull_request
from support.repos import hook


def test_neither_a_gate_nor_a_dropped_candidate_is_taken_for_the_author(heeler, github):
    heeler.agent("rival", "echo $HEELER_STEP >f; git add f; git commit -qm f; heeler step done")
    heeler.run_plan(authored("a", agent="rival", candidates=2), code=5)
    heeler("pick", "work/a-2")
    heeler("plan", "land", "work", "--pr", "--follow")
    github.comment("f", None, "Rename this file.")
    assert heeler.until_event("pull_request.handed_on")["detail"]["to"] == "work/a-2"


def test_a_comment_that_a_push_outdates_before_it_was_read_is_handed_on(heeler, github, authors):
    heeler.run_plan(authored("a"))
    heeler("plan", "land", "work", "--pr", "--follow")
    hook(heeler.repo, "pre-push", (push := heeler.latch("push")).script)
    github.comment("a.txt", 1, "Early.")
    push.reached()
    late = github.comment("a.txt", None, "Late.", isOutdated=True)
    push.open()
    until_pull_request(heeler, rounds=2)
    github.until_reply(late)
    assert "> Late." in authors.prompts("a")[2]


def test_feedback_waits_for_a_lone_workers_budget(heeler, github):
    heeler.agent("spender", "echo x >>a; git add a; git commit -qm a; heeler report --tokens 60")
    run = heeler("start", "--agent", "spender", "--wait", "Write a.")
    heeler.until_run(run, state="closed")
    heeler("land", run["id"], "--pr", "--follow")
    heeler("budget", run["id"], "--tokens", 50)
    thread = github.comment("a", 1, "Say more.")
    assert "heeler budget" in heeler.until_event("pull_request.alert")["detail"]["summary"]

    heeler("budget", run["id"], "--tokens", 500)
    assert until_pull_request(heeler, "status", run["id"], rounds=1)["alert"] is None
    assert github.until_reply(thread).startswith("Pushed")


def test_a_goals_reply_tells_of_what_its_sub_plan_changed(heeler, github, authors):
    parts = heeler.plan_file(authored("a", agent="author"), name="parts")
    parts = parts.rename(heeler.folder / "parts.json")
    again = "heeler message send parts/a More. && heeler plan wait parts"
    work = f"if [ -e a.txt ]; then {again}; else heeler plan run {parts} --wait; fi"
    heeler.agent("boss", f"{work}; heeler step done")
    heeler.run_plan({"name": "team", "goal": "Build it.", "agent": "boss"})
    heeler("plan", "land", "work", "--pr", "--follow")
    thread = github.comment("a.txt", 1, "Say more.")
    assert github.until_reply(thread).startswith(f"Pushed {github.head}")
    assert len(github.show("a.txt").splitlines()) == 2
