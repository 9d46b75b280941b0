"""Only the operator approves, and only one exact plan with its commands and constraints."""

from pathlib import Path

from support.heeler import by_name, statuses
from support.repos import worktrees
from support.stages import Worker

POLICY = """\
schema: daidala.workflow-constraints/v1
global: [Add no dependency.]
phases:
  define: [Ask about money.]
  review: [Be strict.]
"""


def file(heeler, content):
    (path := heeler.folder / "given").write_text(content)
    return path


def test_nothing_but_the_operators_approval_of_the_digest_opens_the_gate(heeler, job, lead):
    job.through("plan")
    assert statuses(heeler.wait_plan("job", code=5)) == {
        "define": "done",
        "plan": "done",
        "approval": "ready",
    }
    digest = job.status()["plan_digest"]
    shown = heeler.cli("lifecycle", "approve", "job", code=3)
    assert (
        "How it is done." in shown.stdout
        and "$ grep better" in shown.stdout
        and digest in shown.stderr
    )

    lead("lifecycle", "approve", "job", "--digest", digest, code=3)
    for attempt in (
        ["lifecycle", "approve", "job", "--digest", digest[:-1]],
        ["approve", "job/approval"],
        ["step", "unblock", "job/approval"],
        ["step", "set", "job/approval", "done"],
        ["step", "cancel", "job/approval"],
        ["step", "unlink", "job/approval", "plan"],
        ["message", "send", "job/plan", "Change it."],
        ["plan", "add", "job", heeler.plan_file({"name": "implement", "run": "true"})],
    ):
        heeler(*attempt, code=3)
    assert (job.status()["worktree"], len(job.status()["steps"])) == (None, 3)
    heeler.until_run(by_name(job.status())["plan"]["run"], state="closed")
    assert worktrees(heeler.repo) == []

    approved = job.approve()
    assert Path(approved["worktree"], "README.md").exists() and len(approved["steps"]) == 7
    assert job.approve()["approved"] == approved["approved"]


def test_a_plan_that_was_changed_on_disk_is_not_approved(heeler, job):
    job.through("plan")
    next(Path(job.status()["artifacts"]).glob("*/*/plan.md")).write_text("Something else.")
    refusal = heeler.error(
        "lifecycle", "approve", "job", "--digest", job.status()["plan_digest"], code=3
    )
    assert refusal["code"] == "tampered"


def test_a_new_plan_voids_the_approval_keeps_the_worktree_and_refuses_the_old_worker(heeler, job):
    (old := job.at("verify")).activate()
    before = job.status()
    same = file(heeler, "How it is done.")
    assert heeler("lifecycle", "replace-plan", "job", same)["approved"] == before["approved"]

    after = heeler("lifecycle", "replace-plan", "job", same, "--verify", "true")

    assert (after["plan_revision"], after["approved"], after["worktree"]) == (2, None, None)
    assert list(statuses(by_name(after)).values()) == ["done", "done", "ready", *["dropped"] * 4]
    assert old.refused("lifecycle", "verify") == "superseded"
    heeler("lifecycle", "approve", "job", "--digest", before["plan_digest"], code=3)
    job.approve()
    new = Worker(heeler, "implement")
    assert (new.folder / "README.md").read_text() == "A shop.\n"
    assert (old.folder / "README.md").read_text() == "A better shop.\n"
    new("step", "show")
    assert new.refused("lifecycle", "capture") == "no_manifest"
    old.refused("step", "done", "job/implement")
    assert heeler.residue() == {}


def test_each_stage_sees_its_constraints_and_new_ones_begin_again_at_define(heeler, job):
    job.start("--constraints", file(heeler, POLICY))
    first = job.at("define")
    first.puppet.hear("Ask about money.")
    assert "Be strict" not in first.puppet.heard()
    assert first("step", "show")["constraints"] == ["Add no dependency.", "Ask about money."]
    job.at("implement")
    before = job.status()
    assert "in review: Be strict." in before["proposal"]

    after = heeler(
        "lifecycle", "replace-constraints", "job", file(heeler, POLICY.replace("money", "time"))
    )

    assert (after["policy_revision"], after["plan_digest"], after["approved"]) == (2, None, None)
    assert after["constraints_digest"] != before["constraints_digest"]
    for stage in ("define", "plan"):
        worker = Worker(heeler, stage)
        worker.activate()
        assert "/policy-0002/" in worker.evidence(job.verify)["path"]
        worker.finish()
    assert job.status()["plan_digest"] != before["plan_digest"]
    assert by_name(job.approve())["implement"]["status"] == "working"
