"""Finds a skill by its name and digest. Nothing is ever installed."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from ...recovery.errors import Refused
from . import digests

OWN = Path(__file__).with_name("stage_skills")
_USUAL = (".agents/skills", ".claude/skills")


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
    raise Refused("missing_skill", f"The skill `{name}` is not installed.")
