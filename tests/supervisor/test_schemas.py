"""Each schema agrees with the parser of its format."""

import json
import re
import tomllib
from pathlib import Path

import pytest
import yaml
from jsonschema import Draft7Validator

from heeler.recovery.errors import BadInput
from heeler.supervisor import config
from heeler.supervisor.plans import planfile, stepfile
from heeler.supervisor.workflows import templatefile
from heeler.tui.cli.schemas import schema

ROOT = Path(__file__).parents[2]
PLAN, TEMPLATE, CONFIG, REPOSITORY = (
    Draft7Validator(schema(name)) for name in ("plan", "template", "config", "repository")
)


def parses(read, document):
    try:
        return not getattr(read("-", json.dumps(document).encode(), config.Config()), "warnings", 0)
    except BadInput:
        return False


@pytest.mark.parametrize("name", ["plan", "template", "config", "repository"])
def test_the_command_prints_a_valid_schema_without_a_supervisor(heeler, name):
    printed = json.loads(heeler.cli("schema", name).stdout)
    Draft7Validator.check_schema(printed)
    assert printed["properties"].keys() == schema(name)["properties"].keys()
    assert not heeler.supervisor_listens()


@pytest.mark.parametrize(
    "file",
    [*sorted(ROOT.glob("examples/**/*.yaml")), ROOT / "tui/demo/plan.yaml"],
    ids=lambda file: file.name,
)
def test_each_example_fits(file):
    validator = TEMPLATE if file.name.endswith(".workflow.yaml") else PLAN
    validator.validate(yaml.safe_load(file.read_bytes()))


def test_the_manuals_settings_fit():
    pages = "".join(page.read_text(encoding="utf-8") for page in ROOT.glob("docs/**/*.md"))
    sources = re.findall(r"```toml\n(.*?)```", pages, re.DOTALL)
    assert sources
    for source in sources:
        schema = REPOSITORY if source.startswith(("[worktree]", "[land]")) else CONFIG
        schema.validate(tomllib.loads(source))


GOOD = dict.fromkeys(stepfile.KEYS, "text") | {
    "review": "scout",
    "rounds": 2,
    "candidates": 2,
    "pick": "first",
    "needs": ["first"],
    "gate": "human",
    "retries": 2,
    "workspace": "dir:.",
    "on_conflict": "resolve",
    "checkin": True,
    "timeout": "1h30m",
    "profile": "scout",
    "agent": "pi",
    "host": "local",
}


@pytest.mark.parametrize("kind", stepfile.KINDS)
def test_a_step_fits_exactly_when_it_parses(kind):
    slips = [("name", "a/b"), ("retries", -1), ("workspace", "dir:"), ("on_conflict", "merge")]
    slips += [("timeout", "soon"), ("checkin", "maybe"), ("gate", "robot"), ("need", "first")]
    others = [("name", 1.5), ("timeout", 90), ("agent", "shell"), ("verify", ["a", "b"])]
    verdicts = set()
    for key, value in [*GOOD.items(), *slips, *others, *((key, {"a": 1}) for key in GOOD)]:
        step = {"name": "second", kind: GOOD[kind], key: value}
        plan = {"steps": [{"name": "first", "run": ":"}, step]}
        verdicts.add(fits := PLAN.is_valid(plan))
        assert fits == parses(planfile.read, plan), step
    assert verdicts == {True, False}


def test_nodes_and_edges_fit():
    nodes = [{"name": "a", "prompt": "Go."}, {"name": "b", "kind": "subcoord", "goal": "Go."}]
    plan = {"orchestrator": "x", "nodes": nodes, "edges": [{"blocked": "b", "blocker": "a"}]}
    assert parses(planfile.read, plan)
    PLAN.validate(plan)


@pytest.mark.parametrize(
    ("stage", "fits"),
    [
        ({"role": "r", "verify": {"command": ["a"], "retry": 1}, "workspace": "worktree:."}, True),
        ({"role": "r", "expand_out": {"key": "k", "item": {"a": "int"}, "max": 3}}, True),
        ({"gate": "human", "title": "OK?"}, True),
        ({}, False),
        ({"gate": "human", "role": "r"}, False),
        ({"gate": "human", "verify": "true"}, False),
        ({"role": "r", "verify": {"retry": 1}}, False),
        ({"role": "r", "expand": {"over": "nodot", "as": "x"}}, False),
        ({"role": "r", "expand_out": {"max": 3}}, False),
        ({"role": "r", "workspace": "tmp"}, False),
        ({"role": "r", "bodie": "Go."}, False),
    ],
)
def test_a_stage_fits_exactly_when_it_parses_without_a_warning(stage, fits):
    template = {"name": "t", "version": 1, "roles": {"r": None}, "stages": [{"id": "s", **stage}]}
    assert TEMPLATE.is_valid(template) == parses(templatefile.read, template) == fits


@pytest.mark.parametrize(
    "slip",
    ["[limit]", "limits.live_runs = 0", "profiles.a.access = 'all'", "agents.a.send = ['x']"],
)
def test_a_slip_in_the_configuration_does_not_fit(slip, tmp_path):
    assert not CONFIG.is_valid(tomllib.loads(slip))
    (file := tmp_path / "config.toml").write_text(slip)
    with pytest.raises(BadInput):
        config.load(file)


def test_a_setting_is_described_by_its_docstring():
    described = CONFIG.schema["$defs"]["Limits"]["properties"]["depth"]["description"]
    assert described == "Of plans within plans."
