"""Packs, constraints, digests and activation decisions."""

import hashlib
from pathlib import Path

import pytest

from heeler.recovery.errors import BadInput, Refused
from heeler.supervisor.lifecycle import constraints, digests, packfile, skills
from heeler.supervisor.model.lifecycle import STAGES, Skill
from support.stages import decision

PACK = Path(packfile.__file__).with_name("pack.yaml").read_text()
POLICY = "schema: daidala.workflow-constraints/v1\nglobal: [Be 犬.]\nphases:\n  plan: [Be brief.]\n"


def test_digests_are_of_canonical_json_and_of_a_depth_first_walk(tmp_path):
    canonical = '{"global":["Be 犬."],"phases":{"plan":["Be brief."]},"schema":"%s"}'
    wanted = hashlib.sha256((canonical % constraints.SCHEMA).encode()).hexdigest()
    for saved in (
        POLICY,
        "\ufeff" + POLICY.replace("\n", "  \r\n"),
        POLICY.replace("[Be 犬.]", "Be 犬."),
    ):
        assert constraints.read("-", saved.encode()).digest == wanted
    (tmp_path / "a").mkdir()
    for name in ("a.md", "a/z", "B"):
        (tmp_path / name).write_text("x")
    assert digests.of_folder(tmp_path) == hashlib.sha256(b"B\0x\0a/z\0x\0a.md\0x\0").hexdigest()


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("[Be 犬.]", "&a [x]", "2: This file cannot have an anchor"),
        ("[Be 犬.]", "[!!str x]", "2: YAML reads"),
        ("[Be 犬.]", "[]", "2: `global` must list 1 to 16"),
        ("[Be 犬.]", f"[{'x,' * 17}]", "2: `global` must list 1 to 16"),
        ("Be 犬.", "犬" * 342, "over 1,024 bytes"),
        ("Be 犬.", ",".join(["x" * 1000] * 5), "over 4,096"),
        ("plan:", "plna:", "4: Unknown key `plna`. Did you mean `plan`?"),
        ("phases:", "global: [y]\nphases:", "3: `global` is already given"),
        ("/v1", "/v2", "1: Unknown schema"),
    ],
)
def test_bad_constraints_are_refused_with_their_line(old, new, cause):
    with pytest.raises(BadInput) as refusal:
        constraints.read("-", POLICY.replace(old, new).encode())
    assert cause in refusal.value.message


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("schema_version: 2", "schema_version: 3", "Unknown schema_version"),
        ("source: built in", "sorce: x", "Did you mean `source`?"),
        ("0" * 40, "main", "40 hexadecimal digits"),
        ("after: plan", "after: define", "Unknown human_gate_after"),
        ("id: review", "id: audit", "The stages are exactly"),
        ("bundled: heeler-plan", "install: x", "either `bundled`, or `install` and"),
        ("bundled: heeler-plan", "bundled: ../plan", "plain name"),
        ("[{ name: heeler-plan,", "[{ name: heeler-plam,", "Did you mean `heeler-plan`?"),
        ("heeler-plan, activation: required", "heeler-plan", "`activation` is missing"),
    ],
)
def test_a_bad_pack_is_refused(old, new, cause):
    with pytest.raises(BadInput) as refusal:
        packfile.read("-", PACK.replace(old, new).encode())
    assert cause in refusal.value.message


def test_schema_1_declares_each_skill_in_its_stage():
    skill = f"{{name: care, activation: conditional, install: x/care, content_digest: {'b' * 64}}}"
    stages = "".join(f"    - {{id: {stage}, skills: [{skill}]}}\n" for stage in STAGES)
    head = f"schema_version: 1\nname: old\nsource: x\nsource_revision: {'a' * 40}\n"
    pack = packfile.read(
        "-", f"{head}lifecycle:\n  human_gate_after: plan\n  stages:\n{stages}".encode()
    )
    assert (pack.providers["care"].digest, pack.stages["deliver"]) == (
        "b" * 64,
        {"care": "conditional"},
    )


SKILLS = [
    Skill(name="must", activation="required", skill_digest="1", path=""),
    Skill(name="may", activation="conditional", skill_digest="2", path=""),
]
MUST = decision("must", rank=1)


@pytest.mark.parametrize(
    "may",
    [
        decision("may", rank=2),
        decision("may", "deferred", condition="If."),
        decision("may", "blocked"),
        decision("may", "not_applicable", rank=None, condition=""),
    ],
)
def test_good_decisions_are_completed_from_the_pack(may):
    checked = skills.checked_decisions([MUST, may], SKILLS, [])
    assert [(each.skill_digest, each.activation_mode) for each in checked] == [
        ("1", "required"),
        ("2", "conditional"),
    ]


@pytest.mark.parametrize(
    ("decisions", "cause"),
    [
        ([MUST], "one decision for each"),
        ([decision("may", rank=2), MUST], "in order"),
        ([MUST, decision("may", rank=2), decision("extra", rank=3)], "one decision for each"),
        ([decision("must", "not_applicable"), decision("may", rank=1)], "applicable or blocked"),
        (
            [decision("must", "deferred", condition="If."), decision("may", rank=1)],
            "applicable or blocked",
        ),
        ([MUST, decision("may", rank=1)], "ranked 1, 2, 3"),
        ([MUST, decision("may", rank=3)], "ranked 1, 2, 3"),
        ([MUST, decision("may")], "ranked 1, 2, 3"),
        ([MUST, decision("may", "blocked", rank=2)], "only an applicable skill has a rank"),
        ([MUST, decision("may", "deferred")], "has a condition"),
        ([MUST, decision("may", rank=2, condition="If.")], "no other does"),
        ([MUST, decision("may", rank=2, evidence=[])], "decisions[1].evidence"),
        ([MUST, decision("may", rank=2, matched_criteria=["x"] * 9)], "matched_criteria"),
        ([MUST, decision("may", rank=2, evidence=["x" * 501])], "evidence[0]"),
        ([MUST, decision("may", rank=2, rationale=" ")], "rationale"),
        ([MUST, decision("may", "pending")], "category"),
        ([MUST, decision("may", rank=2, skill_digest="9")], "its digest is 2"),
        ([MUST, decision("may", rank=2, activation_mode="required")], "its mode is conditional"),
        ([MUST, decision("may", rank=2, note="x")], "unknown field `note`"),
        (None, "Expected `array`"),
    ],
)
def test_each_rule_of_a_manifest_is_kept(decisions, cause):
    with pytest.raises(Refused) as refusal:
        skills.checked_decisions(decisions, SKILLS, [])
    assert cause in refusal.value.message


def test_a_missing_skill_is_reported_with_where_it_comes_from():
    providers = {
        "theirs": packfile.Provider("theirs", "0" * 64, "someone/skills/theirs"),
        "own": packfile.Provider("own", None, None),
    }
    stages = {"define": dict.fromkeys(providers, "required")}
    pack = packfile.Written("mine", "https://example.org/kit", "a" * 40, "", providers, stages)

    assert packfile.lookups(pack, [])[1] == [
        "The skill `theirs` is not installed. It comes from someone/skills/theirs.",
        "The skill `own` is not installed. It comes from the project that made this pack, "
        "https://example.org/kit.",
    ]
