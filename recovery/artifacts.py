"""Artifacts: each run's prompts and full results, as Markdown."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from .files import refuse_link, write_whole
from .home import Home


class Section(NamedTuple):
    number: int
    prompt: str
    result: str | None
    outcome: str | None


def path(home: Home, owner: str, run: str) -> Path:
    return home.artifacts / owner / f"{run}.md"


def fenced(text: str) -> str:
    """A code block that nothing in the text can close."""
    longest = max((len(ticks) for ticks in re.findall("`+", text)), default=0)
    fence = "`" * max(3, longest + 1)
    return f"{fence}text\n{text}\n{fence}"


def render(run: str, facts: Mapping[str, str | None], sections: Sequence[Section]) -> str:
    listed = [f"- {name}: {' '.join(fact.splitlines())}" for name, fact in facts.items() if fact]
    parts = [f"# Run {run}", "\n".join(listed)]
    for section in sections:
        parts += [f"## Turn {section.number}", "### Prompt", fenced(section.prompt)]
        if section.outcome:
            parts += [f"### Result: {section.outcome}", fenced(section.result or "")]
    return "\n\n".join(parts) + "\n"


def write(file: Path, run: str, facts: Mapping[str, str | None], turns: Sequence[Section]) -> None:
    refuse_link(file.parent)
    write_whole(file, render(run, facts, turns).encode())
