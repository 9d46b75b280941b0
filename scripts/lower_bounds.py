"""Prints constraints that hold each of Heeler's dependencies to the oldest version it allows."""

import tomllib
from pathlib import Path

with (Path(__file__).parents[1] / "pyproject.toml").open("rb") as file:
    for requirement in tomllib.load(file)["project"]["dependencies"]:
        print(requirement.partition(",")[0].replace(">=", "=="))
