"""A start checks everything first, and creates nothing if anything is wrong."""

import hashlib
import json

from heeler.supervisor.model.lifecycle import STAGES
from support.stages import Worker, decision


def install(heeler, name, text):
    """Returns its digest."""
    (folder := heeler.folder / "user/.claude/skills" / name).mkdir(parents=True, exist_ok=True)
    (folder / "SKILL.md").write_text(text)
    return hashlib.sha256(f"SKILL.md\0{text}\0".encode()).hexdigest()


def pack(heeler, digest):
    skills = [{"name": "care", "activation": "conditional"}]
    written = {
        "schema_version": 2,
        "name": "careful",
        "source": "somewhere",
        "source_revision": "a" * 40,
        "skills": [{"name": "care", "install": "them/skills/care", "content_digest": digest}],
        "lifecycle": {
            "human_gate_after": "plan",
            "stages": [{"id": s, "skills": skills} for s in STAGES],
        },
    }
    (file := heeler.folder / "pack.yaml").write_text(json.dumps(written))
    return file


def test_each_fault_is_named_and_nothing_is_created(heeler, job):
    digest = install(heeler, "care", "Take care.")
    policy = install(heeler, "policy", "---\nname: policy\n---\nPrefer tabs.\n")
    skill = ["--constraints-skill", "policy", "--constraints-skill-digest"]
    for arguments, code, cause in [
        (["--pack", pack(heeler, "0" * 64)], 3, f"has the digest {digest}"),
        (["--pack", "heelr"], 2, "Did you mean `heeler`?"),
        (["--profile", "nobody"], 2, "no profile `nobody`"),
        (["--profiles", '{"define": "scout"}'], 2, "plan, implement, verify, review, deliver"),
        (["--profiles", '{"reveiw": "scout"}'], 2, "Did you mean `review`?"),
        (skill[:2], 2, "and its digest"),
        ([*skill, "0" * 64], 3, f"has the digest {policy}"),
        ([*skill, policy], 2, "one fenced YAML block"),
        (["--constraints", heeler.repo / "README.md"], 2, "README.md:1: `schema` is missing"),
    ]:
        assert cause in job.start(*arguments, code=code)["error"]["message"]
    (heeler.folder / "user/.claude/skills/care/SKILL.md").unlink()
    assert (
        "them/skills/care" in job.start("--pack", pack(heeler, digest), code=3)["error"]["message"]
    )
    (heeler.repo / "stray").touch()
    assert job.start(code=3)["error"]["code"] == "dirty_baseline"

    assert heeler("plan", "list")["plans"] == heeler("status", "--all")["runs"] == []
    assert not heeler.home.lifecycles.exists() and not list(heeler.home.environments.glob("*"))


def test_the_same_id_resumes_and_another_goal_cannot_take_it(heeler, job):
    first = job.start()
    (heeler.repo / "stray").touch()
    assert job.start()["created"] == first["created"]
    assert (
        heeler.error("lifecycle", "start", "--goal", "Else.", "--id", "job", code=3)["code"]
        == "name_taken"
    )
    assert len(heeler("plan", "list")["plans"]) == 1


def test_a_pack_and_a_policy_skill_are_pinned_at_the_start(heeler, job):
    block = "schema: daidala.workflow-constraints/v1\nglobal:\n  - Keep it small.\n"
    policy = install(heeler, "policy", f"---\nname: policy\n---\n\n```yaml\n{block}```\n")
    file = pack(heeler, digest := install(heeler, "care", "Take care."))
    job.start("--pack", file, "--constraints-skill", "policy", "--constraints-skill-digest", policy)
    file.unlink()
    install(heeler, "care", "Be careless.")

    worker = Worker(heeler, "define")
    shown = worker("step", "show")
    assert (shown["skills"][0]["skill_digest"], shown["constraints"]) == (
        digest,
        ["Keep it small."],
    )
    refusal = worker(*worker.activation(decision("care", rank=1)), code=3)["error"]
    assert "changed since the start" in refusal["message"]


def test_a_parent_starts_one_and_is_told_when_its_plan_awaits_the_user(heeler, job, lead, tools):
    started = tools("lifecycle_start", goal="Improve it.", id="job")
    assert (started["coordinator"], started["pack"]) == (lead.id, "heeler")
    job.through("plan")
    lead.hear("awaits the user")
    assert "How it is done." in tools("lifecycle_status", plan="job")["proposal"]
    assert [(each["name"], each["problems"]) for each in tools("lifecycle_packs")["packs"]] == [
        ("heeler", [])
    ]
