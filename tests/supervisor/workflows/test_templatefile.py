"""A template is read whole, or refused with each fault's line."""

import re
from pathlib import Path

import pytest

from heeler.recovery.errors import BadInput
from heeler.supervisor.agents.adapter import SKILLS
from heeler.supervisor.config import Config
from heeler.supervisor.workflows import stagefile, templatefile

ROOT = Path(__file__).parents[3]
MANUAL = (ROOT / "docs/workflows.md").read_text(encoding="utf-8")

CLEAN = """\
name: mend
version: 1.10
params: {repo: {type: string, required: true}, n: {type: integer, default: 3}}
roles: {doer: {lane: codex}}
stages:
  - {id: scan, role: doer, expand_out: {key: found, item: {file: string}}}
  - id: fix
    role: doer
    expand: {over: scan.found, as: it}
    body: Mend ${it.file}.
    workspace: worktree:${params.repo}
    verify: {command: make, retry: 2}
  - {id: ok, needs: [fix], gate: human}
"""


def read(source):
    return templatefile.read("t.yaml", source.encode(), Config())


def test_a_fan_out_needs_its_source_and_defaults_apply():
    template, warnings = read(CLEAN)
    scan, fix, _ = template.stages.values()
    assert (template.version, warnings) == ("1.10", ())
    assert (scan.workspace, scan.shape.most) == ("scratch", 50)
    assert (fix.needs, fix.verify, fix.retries) == (("scan",), ("make",), 2)


@pytest.mark.parametrize(
    ("was", "now"),
    [
        ("\n", "\r\n"),
        ("name: mend", "\ufeffname: mend"),
        ("[fix]", "fix"),
        ("human", "Human"),
        ("required: true", "required: yes"),
        ("{command: make, retry: 2}", "make\n    retry: 2"),
    ],
)
def test_other_spellings_mean_the_same(was, now):
    assert read(CLEAN.replace(was, now)) == read(CLEAN)


@pytest.mark.parametrize("name", ["1", "no"])
def test_a_name_is_never_taken_for_a_number_or_a_truth_value(name):
    template = read(CLEAN.replace("mend", name).replace("fix", name)).template
    assert (template.name, template.stages["ok"].needs) == (name, (name,))


@pytest.mark.parametrize(
    ("was", "now", "line", "cause"),
    [
        ("version: 1.10", "", 1, "`version` is missing"),
        ("name: mend", "```yaml", 1, "Markdown fence"),
        ("name: mend", "name:\xa0mend", 1, "no-break space"),
        ("default: 3", "default: many", 3, 'must be an integer, not "many"'),
        ("lane: codex", "lane: codx", 4, "Did you mean `codex`?"),
        ("{lane: codex}", "codex", 4, "`doer` must be a mapping"),
        ("id: ok", "id: scan", 13, "duplicate of the stage on line 6"),
        ("id: ok", "id: fix-49", 13, "a step of the fan-out `fix`"),
        ("id: ok", "id: a/b", 13, "without `/`"),
        ("[fix]", "[fixx]", 13, "Did you mean `fix`?"),
        ("id: scan,", "id: scan, needs: [ok],", 6, "scan -> ok -> fix -> scan"),
        ("gate: human", "gate: robot", 13, "Unknown gate `robot`"),
        ("gate: human", "gate: human, role: doer", 13, "has no `role`"),
        ("gate: human", "gate: human, verify: make", 13, "has no `verify`"),
        ("    role: doer", "    role: door", 8, "Did you mean `doer`?"),
        ("    role: doer", "    rol: doer", 8, "Did you mean `role`?"),
        ("scan.found", "scan", 9, "with a dot"),
        ("scan.found", "scan.lost", 9, "is `found`, not `lost`"),
        ("scan.found", "ghost.found", 9, "no stage `ghost`"),
        ("as: it", "as: params", 9, "other than `params`"),
        ("body:", "expand_out: {key: k}\n    body:", 10, "do not nest"),
        ("${it.file}", "${it.fil}", 10, "Did you mean `file`?"),
        ("${it.file}", "${item.file}", 10, "neither a param nor"),
        ("${it.file}", "${params.rep}", 10, "Did you mean `repo`?"),
        ("${it.file}", "${it}", 10, "needs a name"),
        ("${it.file}", "${it.file", 10, "no closing brace"),
        ("worktree:${params.repo}", "scratch", 11, "cannot work in `scratch`"),
        ("${params.repo}", "${it.file}", 11, "cannot be used in a workspace"),
        ("${params.repo}", "${HOME}", 11, "Only `${params.NAME}`"),
        ("command: make, ", "", 12, "needs a `command`"),
        ("command: make", "command: '${it.file}'", 12, "cannot be run"),
    ],
)
def test_a_fault_is_refused_with_its_line(was, now, line, cause):
    with pytest.raises(BadInput) as refusal:
        read(CLEAN.replace(was, now))
    assert any(at == line and cause in problem for at, problem in refusal.value.problems)


def test_an_unknown_key_or_type_is_a_warning():
    first, second = read(CLEAN.replace("body", "boddy").replace("integer", "days")).warnings
    assert first.startswith("t.yaml:3: The type `days` is not checked.")
    assert second == "t.yaml:10: Unknown key `boddy`. Did you mean `body`?"


def test_a_source_that_declares_no_fields_owes_those_that_are_used():
    source = CLEAN.replace(", item: {file: string}", "").replace("Mend", "${it.line}")
    assert read(source).template.stages["scan"].shape.fields == {"line": "any", "file": "any"}


def test_the_examples_and_the_skill_are_valid_and_the_manual_is_complete():
    files = list(ROOT.glob("examples/workflows/*"))
    skill = re.findall(
        r"```yaml\n(.*?)```", (SKILLS / "heeler-workflows/SKILL.md").read_text(), re.S
    )
    assert not any(read(each).warnings for each in [*skill, *map(Path.read_text, files)])
    assert files and all(f"(../examples/workflows/{file.name})" in MANUAL for file in files)
    declared = templatefile.TemplateKeys.declared() | stagefile.StageKeys.declared()
    keys = {*declared, *templatefile.LANES} - {"$schema"}
    assert {key for key in keys if f"`{key}`" not in MANUAL} == set()
