import re
from pathlib import Path

import pytest

from heeler.supervisor.config import Config
from heeler.supervisor.plans import planfile, stepfile

ROOT = Path(__file__).parents[1]
MANUAL = (ROOT / "docs/plans.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("file", sorted(ROOT.glob("examples/*.yaml")), ids=lambda file: file.name)
def test_each_example_is_valid_and_in_the_manual(file):
    assert planfile.read(file.name, file.read_bytes(), Config()).name == file.stem
    assert f"(../examples/{file.name})" in MANUAL


def test_the_manuals_plans_are_valid_and_it_has_every_key():
    sources = re.findall(r"```yaml\n(.*?)```", MANUAL, re.DOTALL)
    assert [planfile.read("-", source.encode(), Config()) for source in sources]
    keys = {*planfile.PlanKeys.declared(), *stepfile.KEYS} - {"$schema"}
    assert {key for key in keys if f"`{key}`" not in MANUAL} == set()
