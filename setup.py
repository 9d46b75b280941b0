"""pyproject.toml describes the package. This only gives each build a clean start."""

import shutil

from setuptools import setup

# setuptools packs whatever an earlier build has left here, and an old package hides a new module.
shutil.rmtree("build/lib", ignore_errors=True)
setup()
