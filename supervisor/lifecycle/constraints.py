"""Reads the operator's constraints, from a file or from a policy skill."""

import re
from collections.abc import Sequence
from pathlib import Path

from ...recovery.errors import BadInput
from .. import text
from ..formats.fields import Fields
from ..formats.yaml import Problems, parse
from ..model.lifecycle import STAGES, Constraints
from . import digests, packfile, skills

SCHEMA = "daidala.workflow-constraints/v1"

_MOST, _LONGEST, _LONGEST_IN_ALL, _LARGEST_FILE = 16, 1024, 4096, 2**16
_POLICY_SKILL = re.compile(
    r"(---[ \t]*\n(?:(?!---).*\n)*---[ \t]*\n\s*```ya?ml[ \t]*\n)((?:(?!```).*\n)*)```\s*"
)


def read(file: str, data: bytes) -> Constraints:
    if len(data) > _LARGEST_FILE:
        raise BadInput("invalid_file", f"{file} is over the limit of {_LARGEST_FILE:,} bytes.")
    problems = Problems(file)
    top = Fields(parse(file, data, problems, anchors=False), problems)
    top.allow_only(("schema", "global", "phases"))
    top.require("schema")
    top.one_of("schema", [SCHEMA])
    everywhere, listed = _rules(top, "global"), top.mapping("phases")
    listed.allow_only(STAGES)
    phases = {stage: _rules(listed, stage) for stage in listed.nodes}
    size = sum(len(rule.encode()) for rules in (everywhere, *phases.values()) for rule in rules)
    if size > _LONGEST_IN_ALL:
        top.problem("global", f"The constraints have {size:,} bytes, over {_LONGEST_IN_ALL:,}.")
    if problems:
        raise problems.error()
    content = {"schema": SCHEMA, "global": everywhere} | ({"phases": phases} if phases else {})
    return Constraints(digest=digests.of_value(content), everywhere=everywhere, phases=phases)


def _rules(fields: Fields, key: str) -> tuple[str, ...]:
    rules = tuple(rule for _, rule in fields.texts(key))
    if not 1 <= len(rules) <= _MOST:
        fields.problem(key, f"`{key}` must list 1 to {_MOST} constraints.")
    if any(len(rule.encode()) > _LONGEST for rule in rules):
        fields.problem(key, f"A constraint in `{key}` is over {_LONGEST:,} bytes.")
    return rules


def of_skill(name: str, digest: str, among: Sequence[Path]) -> Constraints:
    if not packfile.is_skill_name(name):
        raise BadInput("bad_name", f"`{name}` is not the plain name of a skill's folder.")
    file = skills.find(name, digest.strip().lower(), among)[0] / "SKILL.md"
    if not (found := _POLICY_SKILL.fullmatch(text.decode(str(file), file.read_bytes()))):
        shape = "front matter and one fenced YAML block, with nothing else"
        raise BadInput("invalid_file", f"{file}: a policy skill is {shape}.")
    # Blank lines in place of what goes before, so that a problem's line is the file's.
    return read(str(file), ("\n" * found[1].count("\n") + found[2]).encode())
