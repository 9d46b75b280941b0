"""Views as plain text for people. Importing a module registers the text of its views."""

from . import compiled, general, plans, runs
from .layout import render

__all__ = ["compiled", "general", "plans", "render", "runs"]
