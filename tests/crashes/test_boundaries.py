"""The supervisor is killed at every boundary between recording and doing. See `tripwire`."""

from contextlib import closing
from pathlib import Path

import pytest

from support.github import Authors, GitHub, authored
from support.repos import commit, commit_step, files_on, git, worktrees
from support.waiting import until
from support.workload import Workload

pytestmark = pytest.mark.long


@pytest.fixture
def work(heeler):
    heeler.environment["PYTHONPATH"] = str(Path(__file__).with_name("tripwire"))
    (heeler.folder / "boundaries").touch()
    work = Workload(heeler)
    yield work
    work.end_owners()


def finish(work, events, effects):
    work.finish(seconds=900)
    work.check_finally()
    boundaries = (work.heeler.folder / "boundaries").read_text().splitlines()
    wanted = [(when, f" {event}(") for event in events for when in ("before", "after")]
    for start, text in [*wanted, *(("", effect) for effect in effects)]:
        assert any(line.startswith(start) and text in line for line in boundaries), (start, text)


def test_a_plan_with_a_merge_and_a_gate(work):
    steps = {"a": ([], "verified"), "b": ([], "prompt"), "ok": (["b"], "gate")}
    work.add_plan("work", steps | {"join": (["a", "ok"], "run")})
    events = ["plan.created", "step.working", "step.started", "run.launched", "turn.closed"]
    events += ["turn.archived", "step.done", "step.verified", "run.ended", "run.closed"]
    finish(work, events, ["merging.merge_all", "trash.move", "worktrees.remove"])


def test_a_parent_with_a_subagent_and_an_orphan(work):
    work.add_lead("lead")
    work.add_owned_run("orphan")
    events = ["run.starting", "turn.closed", "turn.archived", "parent.gone", "run.stopping"]
    events += ["delivery.queued", "delivery.sent", "delivery.delivered", "run.closed"]
    finish(work, events, ["configured.send", "artifacts.write", "archive.drop_locator"])


def test_a_refresh_with_a_moved_base(work):
    heeler, repo = work.heeler, work.heeler.repo
    # Those of an ordinary start are left to the first test.
    only = r"\b(plan\.(based|refreshed)|refresh\.ask|_check_again|_conclude|step\.verified\(b)\b"
    (heeler.folder / "boundaries.only").write_text(only)
    steps = {"a": ([], "run"), "b": (["a"], "checked"), "ok": (["b"], "gate")}
    work.add_plan("work", steps)
    work.insist("plan", "wait", "work")
    own = work.insist("step", "show", "work/b")["commits"]
    commit(repo, {"theirs": "x"})

    work.insist("plan", "refresh", "work", "--base")

    plan = work.insist("plan", "wait", "work")
    a, b, gate = plan["steps"]
    assert (b["status"], b["commits"], gate["status"]) == ("verified", own, "ready")
    assert not plan["refreshing"] and not worktrees(repo)
    assert files_on(repo, b["commit"]) >= {"theirs", a["run"], b["run"]}
    names = {run["id"]: run["name"] for run in work.runs()}
    assert sorted(names[run] for run, _ in work.noted("began")) == ["a", "a", "b"]
    boundaries = (heeler.folder / "boundaries").read_text()
    for each in ("plan.based(", "plan.refreshed(", "step.refreshed(b)", "merging._conclude"):
        assert each in boundaries


def test_a_landing_that_is_tested_and_mended(work):
    heeler, repo, tested = work.heeler, work.heeler.repo, work.heeler.folder / "tested"
    # Every trial has the same boundaries, so those of the background test stand for the rest.
    only = r" (together|trials\.clear|mending\.add|land\._advance)\b"
    (heeler.folder / "boundaries.only").write_text(only)
    mends = "git rm -q a; git commit -qm Mend; until heeler step done; do :; done"
    heeler.agent("mender", mends)
    check = f"! ls a b && git rev-parse HEAD^{{tree}} >> {tested}"
    commit(repo, {".heeler.toml": "[worktree]\nsetup = 'true'\nteardown = 'true'"})
    work.insist("trust")
    work.insist("plan", "run", heeler.plan_file(commit_step("a"), verify=check))
    work.insist("plan", "wait", "work")
    heeler.until(lambda: (work.insist("plan", "status", "work")["together"] or {}).get("commit"))
    base = commit(repo, {"b": "x"})

    for _ in range(200):
        landed = work.ask("plan", "land", "work", "--mend", "--agent", "mender")
        tip, tree = git(repo, "rev-parse", "main", "main^{tree}").split()
        assert tip == base or tree in tested.read_text()
        if landed:
            break
    assert files_on(repo, "main") & {"a", "b"} == {"b"}
    assert [step["name"] for step in work.insist("plan", "status", "work")["steps"]] == [
        "a",
        "mend",
    ]
    assert git(repo, "status", "--porcelain") == ""
    until(
        lambda: work.insist("info") and not (worktrees(repo) or any(heeler.home.trials.glob("*"))),
        "the worktrees to go",
    )
    assert not git(repo, "branch", "--list", "heeler/trial-*")
    boundaries = (heeler.folder / "boundaries").read_text()
    for each in ("plan.together(", "step.mend(", "plan.landed(", "checks.execute", "heeler-land"):
        assert each in boundaries


def test_a_pull_request_that_is_followed_and_merged(work):
    heeler, settings = work.heeler, work.heeler.home.config_file
    events = ("opened", "handed_on", "round_ended", "replied", "merged")
    only = rf"pull_request\.({'|'.join(events)})|land\._propose|rounds\._reply"
    (heeler.folder / "boundaries.only").write_text(only)
    settings.write_text("")
    authors = Authors(heeler)
    heeler.configure("[limits]\npoll_seconds = 0.1")

    def pull_request():
        return work.insist("plan", "status", "work")["pull_request"]

    with closing(GitHub(heeler)) as github:
        work.insist("plan", "run", heeler.plan_file(authored("a")), "--wait")
        work.insist("plan", "land", "work", "--pr", "--follow")
        thread = github.comment("a.txt", 1, "Say more.")
        until(lambda: (now := pull_request())["rounds"] and not now["answering"], timeout=300)
        github.state = "MERGED"
        until(lambda: pull_request()["state"] == "merged")
        assert (len(github.created), len(github.replies(thread))) == (1, 1)
        assert len(github.show("a.txt").splitlines()) == len(authors.prompts("a")) == 2
    assert authors.prompts("a")[1].count("> Say more.") == 1
    landings = work.insist("plan", "status", "work")["landings"]
    assert [each["merged"] for each in landings] == [False, False, True]
    boundaries = (heeler.folder / "boundaries").read_text()
    for each in (*(f"pull_request.{event}(" for event in events), "git push", "gh pr", "gh api"):
        assert each in boundaries
