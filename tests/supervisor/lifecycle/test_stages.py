"""Each stage's checks, and an attempt to get round each."""

import hashlib
import json
from pathlib import Path

import pytest

from support.heeler import by_name, statuses
from support.repos import commit, git, worktrees
from support.stages import Worker, decision
from support.tools import Tools
from support.waiting import until

COMMON = {"schema", "workflow_id", "plan_revision", "policy_revision", "constraints_revision"}
COMMON |= {"constraints_digest", "stage", "pack", "pack_revision", "outcome", "artifact_refs"}
COMMON |= {"skill_activation_digest", "active_skills"}


def test_a_whole_lifecycle_delivers_a_patch_and_touches_nothing_else(heeler, job):
    baseline = git(heeler.repo, "rev-parse", "HEAD")
    job.verify = ["grep better README.md", "touch report.xml; echo >>.gitignore"]
    job.through("verify")
    heeler.kill_supervisor()
    job.through("deliver")

    steps, status = heeler.wait_plan("job"), job.status()
    delivery = status["delivery"]
    assert delivery["changed_paths"] == ["README.md", "logo 犬.bin"]
    assert (delivery["committed"], delivery["pushed"], delivery["baseline_commit"]) == (
        False,
        False,
        baseline,
    )
    assert "heeler lifecycle status job" in heeler.error("plan", "land", "job", code=3)["next"]
    assert set(git(heeler.repo, "rev-list", "--all").split()) == {baseline}
    assert git(heeler.repo, "status", "--porcelain") == ""
    for name, step in steps.items():
        facts = step["handoff"]["metadata"]
        if name != "approval":
            assert facts.keys() >= COMMON and facts["active_skills"] == [f"heeler-{name}"]
            assert (facts["schema"], facts["outcome"]) == ("daidala.handoff/v1", "completed")
            for ref in facts["artifact_refs"]:
                assert hashlib.sha256(Path(ref["path"]).read_bytes()).hexdigest() == ref["digest"]
                assert "/policy-0001/plan-0001/" in ref["path"]
    proofs = steps["verify"]["handoff"]["metadata"]["verification"]
    assert [(p["command"], p["exit_code"]) for p in proofs] == [(each, 0) for each in job.verify]
    assert (
        Path(proofs[0]["output"]["path"]).read_text()
        == steps["verify"]["evidence"][0]["output"]
        == "A better shop.\n"
    )
    heeler.until_run(steps["deliver"]["run"], state="closed")
    assert (worktrees(heeler.repo), heeler.residue()) == ([status["worktree"]], {})
    git(heeler.repo, "apply", "--index", delivery["patch"])
    assert (heeler.repo / "logo 犬.bin").read_bytes() == bytes(range(256))


def test_a_stage_reads_its_step_then_activates_then_gives_evidence_once(heeler, job):
    job.start()
    worker = job.at("define")
    activation, submission = (
        worker.activation(decision("heeler-define", rank=1)),
        worker.submission("One."),
    )
    assert worker.refused(*activation) == "unread"
    worker("step", "show")
    assert worker.refused(*submission) == worker.refused("step", "done") == "no_manifest"
    first = worker(*activation)
    assert worker(*activation) == first
    assert worker.refused("step", "done") == "no_evidence"
    assert (
        worker.refused("lifecycle", "capture")
        == heeler.error(*submission, cwd=worker.folder, code=3)["code"]
        == "wrong_stage"
    )

    second = worker(*worker.activation(decision("heeler-define", "blocked")))
    assert worker.refused(*submission) == "blocked_manifest"
    manifest = json.loads(Path(second["path"]).read_text())
    assert (manifest["sequence"], manifest["supersedes_digest"]) == (2, first["digest"])
    assert (
        worker.refused(*worker.activation(decision("heeler-define", rank=1), plan_revision=7))
        == "invalid_manifest"
    )

    worker.activate()
    assert worker(*submission) == worker(*submission)
    assert worker.refused(*worker.submission("Another.")) == "write_once"
    worker.finish()
    planner = Worker(heeler, "plan")
    planner.puppet.hear("One.")
    planner.activate()
    assert planner.refused(*planner.submission("No commands."), code=2) == "usage"


def test_a_stage_is_offered_only_its_own_tools_and_can_launch_nothing(heeler, job):
    worker = job.at("implement")
    with Tools(heeler, worker.puppet.run) as tools:
        own = {
            name for name in tools.offered() if name.startswith(("lifecycle", "subagent", "plan"))
        }
        assert own == {"lifecycle_activate", "lifecycle_capture"}
    worker.refused("lifecycle", "start", "--goal", "More.")
    worker.refused("start", "More.")


def test_capture_needs_a_change_in_the_worktree_and_no_commit(heeler, job):
    worker = job.at("implement")
    worker.activate()
    (heeler.repo / "misplaced").touch()
    assert worker.refused("lifecycle", "capture") == "empty_diff"
    commit(worker.folder, {"new": "x"})
    assert worker.refused("lifecycle", "capture") == "committed"
    git(worker.folder, "reset", "--soft", "HEAD^")
    assert worker("lifecycle", "capture")["changed_paths"] == ["new"]


@pytest.mark.parametrize(
    ("stage", "path"),
    [
        ("implement", "README.md"),
        ("verify", "conftest.py"),
        ("review", ".gitignore"),
        ("deliver", "README.md"),
    ],
)
def test_an_edit_after_the_capture_blocks(stage, path, heeler, job):
    worker = job.at(stage)
    worker.activate()
    if stage == "implement":
        worker.evidence([])
    (worker.folder / path).write_text("Sneaked in.")

    review = worker.submission("Fine.", "--decision", "accepted") if stage == "review" else None
    attempt = review or (("step", "done") if stage == "implement" else ("lifecycle", stage))
    assert worker.refused(*attempt) == "edited_after_capture"

    step = heeler("step", "show", f"job/{stage}")
    assert (step["status"], job.status()["delivery"]) == ("blocked", None) and path in step[
        "reason"
    ]


def test_every_command_is_run_and_a_failure_blocks_until_it_is_unblocked(heeler, job):
    flag = heeler.folder / "flag"
    job.verify = [f"cat {flag}", "echo the last passes"]
    worker = job.at("verify")
    worker.activate()
    assert worker.refused("step", "done", "--summary", "All tests pass.") == "no_evidence"

    ran = worker("lifecycle", "verify", code=1)

    assert [proof["exit_code"] for proof in ran["verification"]] == [1, 0]
    assert ran["blocked"].startswith("verification-failed:")
    flag.touch()
    heeler("step", "unblock", "job/verify", "--note", "The flag is there now.")
    again = Worker(heeler, "verify", after=worker)
    again.puppet.hear("The flag is there now.")
    assert (again.folder, again.refused("lifecycle", "verify")) == (worker.folder, "unread")
    again("step", "show")
    again("lifecycle", "verify")
    assert again.finish()["status"] == "done"


def test_a_command_that_rewrites_captured_files_blocks(heeler, job):
    job.verify = ["echo formatted >>README.md"]
    (worker := job.at("verify")).activate()
    assert worker.refused("lifecycle", "verify") == "edited_after_capture"


def test_a_rejected_review_blocks_and_nothing_is_delivered(heeler, job):
    (worker := job.at("review")).activate()
    assert worker(*worker.submission("No.", "--decision", "rejected"))["blocked"].startswith(
        "review-required:"
    )
    worker.refused("step", "done")
    worker.puppet.answer()
    assert statuses(heeler.wait_plan("job", code=5))["deliver"] == "waiting"


def test_a_block_needs_a_note_and_an_agent_that_just_exits_fails(heeler, job):
    job.start()
    worker = job.at("define")
    assert worker.refused("step", "block", "--kind", "capability") == "governed"
    assert heeler.error("plan", "refresh", "job", "--base", code=3)["code"] == "governed"
    heeler.press(worker.puppet.run, "C-c")
    assert "without saying done" in heeler.wait_plan("job", code=1)["define"]["reason"]


def test_a_silent_stage_raises_an_alert_that_a_heartbeat_ends(heeler, job):
    heeler.configure("[limits]\nheartbeat_seconds = 1")
    job.start()
    worker = job.at("define")
    heeler.until_step("job/define", alert="Its agent has sent no heartbeat for 1 s.")
    worker("step", "heartbeat")
    until(lambda: len(heeler.events("step.silent")) == 2, "it to fall silent again")
    assert by_name(job.status())["define"]["status"] == "working"
