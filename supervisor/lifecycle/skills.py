"""Finds skills by name and digest, installing none, and checks a stage's decisions on them."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from ...recovery.errors import Refused
from ..model.lifecycle import Activation, Skill
from . import digests

OWN = Path(__file__).with_name("stage_skills")
_USUAL = (".agents/skills", ".claude/skills")

MANIFEST_SCHEMA = "daidala.skill-activation/v1"

_Line = Annotated[str, Meta(max_length=500, pattern=r"\S")]
_Lines = Annotated[list[_Line], Meta(min_length=1, max_length=8)]


def folders(checkout: str, environment: Mapping[str, str]) -> list[Path]:
    roots = filter(None, (checkout, environment.get("HOME")))
    return [OWN, *(Path(root, folder) for root in roots for folder in _USUAL)]


def find(name: str, digest: str | None, among: Sequence[Path]) -> tuple[Path, str]:
    """Its folder and digest. With no digest to match, the first of that name."""
    named = [folder / name for folder in among if (folder / name / "SKILL.md").is_file()]
    found = [(folder, digests.of_folder(folder)) for folder in named]
    for folder, actual in found:
        if digest in (None, actual):
            return folder, actual
    if found:
        folder, actual = found[0]
        raise Refused(
            "wrong_skill", f"The skill at {folder} has the digest {actual}, not {digest}."
        )
    raise Refused(
        "missing_skill",
        f"The skill `{name}` is not installed.",
        f"Put its folder in {' or '.join(_USUAL)}, in the repository or your home.",
    )


class Decision(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    name: str
    category: Literal["applicable", "deferred", "not_applicable", "blocked"]
    matched_criteria: _Lines
    evidence: _Lines
    rationale: Annotated[str, Meta(max_length=1000, pattern=r"\S")]
    rank: int | None = None
    condition: Annotated[str, Meta(max_length=500)] | None = None
    skill_digest: str | None = None
    activation_mode: Activation | None = None


def checked_decisions(
    written: Any, skills: Sequence[Skill], changed: Sequence[str]
) -> list[Decision]:
    """Complete with the pack's facts. `changed` are the skills that no longer match their pins."""
    try:
        decisions = msgspec.convert(written, list[Decision])
    except msgspec.ValidationError as error:
        raise _invalid([f"{error}.".replace("`$", "`decisions")]) from None
    if [each.name for each in decisions] != (names := [skill.name for skill in skills]):
        raise _invalid([f"There is one decision for each of these, in order: {', '.join(names)}."])
    pairs = list(zip(decisions, skills, strict=True))
    faults = [
        f"{skill.name}: {fault}" for one, skill in pairs for fault in _faults(one, skill, changed)
    ]
    ranks = sorted(each.rank or 0 for each in decisions if each.category == "applicable")
    if ranks != list(range(1, len(ranks) + 1)):
        faults.append("The applicable skills are ranked 1, 2, 3 and so on, each rank once.")
    if faults:
        raise _invalid(faults)
    return [
        replace(
            one,
            skill_digest=skill.skill_digest,
            activation_mode=skill.activation,
            condition=one.condition or None,
        )
        for one, skill in pairs
    ]


def _faults(one: Decision, skill: Skill, changed: Sequence[str]) -> Iterator[str]:
    applicable = one.category == "applicable"
    if skill.activation == "required" and not (applicable or one.category == "blocked"):
        yield "a required skill is applicable or blocked."
    if one.rank is not None and not applicable:
        yield "only an applicable skill has a rank."
    if bool((one.condition or "").strip()) != (one.category == "deferred"):
        yield "a deferred skill has a condition, and no other does."
    if one.skill_digest not in (None, skill.skill_digest):
        yield f"its digest is {skill.skill_digest}."
    if one.activation_mode not in (None, skill.activation):
        yield f"its mode is {skill.activation}."
    if applicable and skill.name in changed:
        yield "it has changed since the start, so it cannot be applied. Record it as blocked."


def _invalid(faults: list[str]) -> Refused:
    return Refused(
        "invalid_manifest", " ".join(faults), "Mend the decisions, and record them again."
    )
