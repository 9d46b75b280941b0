"""Users get ranges, so that Heeler can share an environment. CI gets exact versions."""

import re
import tomllib
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[2]
PYPROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
REQUIREMENTS = [
    Requirement(line)
    for group in (
        PYPROJECT["build-system"]["requires"],
        PYPROJECT["project"]["dependencies"],
        *PYPROJECT["project"]["optional-dependencies"].values(),
    )
    for line in group
]


def test_every_requirement_but_textual_is_a_range_with_a_lower_bound():
    def is_range(requirement):
        return ">=" in {bound.operator for bound in requirement.specifier}

    assert [each.name for each in REQUIREMENTS if not is_range(each)] == ["textual"]


def test_the_constraints_pin_every_requirement_within_its_range_and_name_no_url():
    lines = (ROOT / ".ci/constraints.txt").read_text(encoding="utf-8").splitlines()
    pins = [line for line in lines if not line.startswith("#")]
    assert [pin for pin in pins if not re.fullmatch(r"[\w.-]+==[\w.]+", pin)] == []
    pinned = {canonicalize_name(name): to for name, to in (pin.split("==") for pin in pins)}

    def is_pinned(requirement):
        version = pinned.get(canonicalize_name(requirement.name))
        return version and version in requirement.specifier

    unpinned = [each.name for each in REQUIREMENTS if not is_pinned(each)]
    assert unpinned == [], "Run `make constraints`."
