"""Reads a pack, and pins its skills."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ...recovery.errors import BadInput, Refused
from ...recovery.home import Home
from .. import text
from ..formats.fields import Fields, suggestion
from ..formats.yaml import Problems, parse
from ..model.lifecycle import STAGES, Activation, Pack, Skill
from . import digests, skills

BUILT_IN = "heeler"

_KEYS = ("schema_version", "name", "source", "source_revision", "hermes_version_constraint")
_PROVIDER_KEYS = ("bundled", "install", "content_digest")
_MOST_SKILLS = 32
_LARGEST = 2**20


class Provider(NamedTuple):
    folder_name: str
    digest: str | None
    """None for a bundled skill."""
    install: str | None


class Written(NamedTuple):
    name: str
    source: str
    source_revision: str
    digest: str
    providers: dict[str, Provider]
    stages: dict[str, dict[str, Activation]]


def known(home: Home) -> dict[str, Path]:
    own = Path(__file__).with_name("pack.yaml")
    users = sorted(home.config_file.with_name("packs").glob("*.y*ml"))
    return {file.stem: file for file in users} | {BUILT_IN: own}


def load(home: Home, cwd: Path, name: str) -> Written:
    packs = known(home)
    if not (file := packs.get(name, cwd / name)).is_file():
        raise BadInput(
            "unknown_pack",
            f"There is no pack or file `{name}`.{text.nearest(name, packs)}",
            "`heeler lifecycle packs` lists them.",
        )
    if file.stat().st_size > _LARGEST:
        raise Refused("limit", f"{file} is over the limit of {_LARGEST:,} bytes for a pack.")
    return read(str(file) if name in packs else name, file.read_bytes())


def read(file: str, data: bytes) -> Written:
    problems = Problems(file)
    top = Fields(parse(file, data, problems), problems)
    version = top.one_of("schema_version", ["1", "2"])
    top.allow_only((*_KEYS, "lifecycle", *(["skills"] if version != "1" else [])))
    top.require(*_KEYS[:4], "lifecycle")
    providers: dict[str, Provider] = {}
    for skill in top.mappings("skills", "A skill is a mapping with a `name`."):
        skill.allow_only(("name", *_PROVIDER_KEYS))
        if (name := _skill_name(skill, "name")) in providers:
            skill.problem("name", f"The skill `{name}` is listed twice.")
        providers[name] = _provider(skill, name)
    cycle = top.mapping("lifecycle")
    cycle.allow_only(("human_gate_after", "stages"))
    cycle.require("human_gate_after")
    cycle.one_of("human_gate_after", ["plan"])
    listed = cycle.mappings("stages", "A stage is a mapping with an `id` and `skills`.")
    if tuple((stage.word("id") or "").lower() for stage in listed) != STAGES:
        cycle.problem("stages", f"The stages are exactly these, in order: {', '.join(STAGES)}.")
    stages = {
        name: _stage(stage, providers, problems, declares=version == "1")
        for name, stage in zip(STAGES, listed, strict=False)
    }
    revision = _hex(top, "source_revision", 40)
    name, source = top.word("name") or "", top.word("source") or ""
    if problems:
        raise problems.error()
    return Written(name, source, revision or "", digests.of_bytes(data), providers, stages)


def _stage(
    stage: Fields, providers: dict[str, Provider], problems: Problems, *, declares: bool
) -> dict[str, Activation]:
    """In schema 1, each stage `declares` where its skills come from."""
    stage.allow_only(("id", "skills"))
    listed = stage.mappings("skills", "A stage's skill is a mapping of `name` and `activation`.")
    if not 1 <= len(listed) <= _MOST_SKILLS:
        stage.problem("skills", f"A stage has 1 to {_MOST_SKILLS} skills.")
    found: dict[str, Activation] = {}
    for skill in listed:
        skill.allow_only(("name", "activation", *(_PROVIDER_KEYS if declares else ())))
        skill.require("activation")
        name = _skill_name(skill, "name")
        if name in found:
            skill.problem("name", f"The skill `{name}` is listed twice in this stage.")
        elif declares and providers.setdefault(name, own := _provider(skill, name)) != own:
            skill.problem("name", f"The skill `{name}` has another source in an earlier stage.")
        elif name not in providers:
            hint = suggestion(name, providers, problems)
            skill.problem("name", f"`{name}` is not among the pack's `skills`.{hint}")
        required = skill.one_of("activation", ["required", "conditional"]) == "required"
        found[name] = "required" if required else "conditional"
    return found


def _provider(skill: Fields, name: str) -> Provider:
    given = [bool(skill.word(key)) for key in _PROVIDER_KEYS]
    if given not in ([True, False, False], [False, True, True]):
        skill.problem("name", "A skill has either `bundled`, or `install` and `content_digest`.")
    folder_name = _skill_name(skill, "bundled") if given[0] else name
    return Provider(folder_name, _hex(skill, "content_digest", 64), skill.word("install"))


def is_skill_name(name: str) -> bool:
    return bool(re.fullmatch(r"\w[\w.:-]{0,127}", name))


def _skill_name(skill: Fields, key: str) -> str:
    if not is_skill_name(name := skill.word(key) or ""):
        skill.problem(key, f"`{key}` must be the plain name of a skill's folder.")
    return name


def _hex(fields: Fields, key: str, length: int) -> str | None:
    word = fields.word(key)
    if word and not re.fullmatch(f"[0-9a-fA-F]{{{length}}}", word):
        fields.problem(key, f"`{key}` must be {length} hexadecimal digits.")
    return word and word.lower()


def lookups(pack: Written, among: Sequence[Path]) -> tuple[dict[str, tuple[Path, str]], list[str]]:
    """The skills of its stages that are there, and what is wrong with each of the others."""
    found, faults = {}, []
    for name in dict.fromkeys(name for stage in pack.stages.values() for name in stage):
        provider = pack.providers[name]
        try:
            found[name] = skills.find(provider.folder_name, provider.digest, among)
        except Refused as error:
            source = provider.install or f"the project that made this pack, {pack.source}"
            if provider.folder_name != name:
                source += f", and the pack calls it `{name}`"
            faults.append(f"{error.message} It comes from {source}.")
    return found, faults


def pinned(pack: Written, among: Sequence[Path]) -> Pack:
    found, faults = lookups(pack, among)
    if faults:
        raise Refused(
            "skills",
            "\n".join(faults),
            f"Put each, as of {pack.source_revision[:12]}, in .agents/skills or .claude/skills, "
            "in the repository or your home.",
        )
    stages = {
        stage: tuple(
            Skill(name=name, activation=mode, skill_digest=found[name][1], path=str(found[name][0]))
            for name, mode in listed.items()
        )
        for stage, listed in pack.stages.items()
    }
    return Pack(
        name=pack.name, source_revision=pack.source_revision, digest=pack.digest, stages=stages
    )
